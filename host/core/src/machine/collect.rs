//! `collect`: buffers that a step fills one call at a time, across scopes.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::pairing::Shelf;
use super::{Chain, Scope, Turn};
use crate::graph::StepId;
use crate::text::excerpt;
use crate::{CallId, Event, Name};

pub(super) type Buffers = BTreeMap<StepId, BTreeMap<String, Buffer>>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Buffer {
    shelf: Shelf<Buffered>,
    /// What it lacked when it was last asked.
    lacks: Vec<(Name, usize)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Buffered {
    event: Event,
    /// Its scope and those around it, innermost first. They may have closed since.
    lineage: Vec<Scope>,
    chain: Chain,
}

impl Buffered {
    fn weight(&self, buffer: &str) -> u64 {
        self.event.weight() + self.lineage.len() as u64 * 8 + buffer.len() as u64
    }
}

impl Turn<'_> {
    pub(super) fn collect(&mut self, id: CallId, name: String, kinds: &[Name]) {
        let call = &self.run.calls[&id];
        let lineage: Vec<_> = self.run.lineage(call.output_scope).collect();
        let (step, mut chain) = (call.step, call.chain.clone());
        let own = Buffered { event: call.input[0].clone(), lineage: lineage.clone(), chain: chain.clone() };
        self.run.weight += own.weight(&name);

        let buffers = self.run.buffers.entry(step).or_default();
        let buffer = buffers.entry(name.clone()).or_default();
        buffer.shelf.put(own.event.kind.clone(), own);
        let set = buffer.shelf.take(kinds);
        buffer.lacks = buffer.shelf.lacks(kinds);
        if buffer.shelf.is_empty() {
            buffers.remove(&name);
        }

        let mut shared = lineage.len();
        for buffered in set.iter().flatten() {
            self.run.weight -= buffered.weight(&name);
            chain.merge(&buffered.chain);
            let common = lineage.iter().rev().zip(buffered.lineage.iter().rev()).take_while(|(a, b)| a == b);
            shared = shared.min(common.count());
        }
        let call = self.call(id);
        (call.output_scope, call.chain) = (lineage[lineage.len() - shared], chain);
        let events: Option<Vec<_>> = set.map(|set| set.into_iter().map(|buffered| buffered.event).collect());
        self.record(id, |recording| {
            recording.weight += events.iter().flatten().map(Event::weight).sum::<u64>() + name.len() as u64 + 100;
            recording.collected.insert(name, events);
        });
        self.execute(id);
    }

    pub(super) fn half_filled_buffers(&self) -> impl Iterator<Item = String> {
        self.run.buffers.iter().flat_map(move |(&step, buffers)| {
            buffers.iter().map(move |(name, Buffer { shelf, lacks })| {
                format!(
                    "the buffer `{}` of step `{}` {}",
                    excerpt(name, 100),
                    self.graph[step].name,
                    shelf.describe(lacks)
                )
            })
        })
    }
}
