//! Events that came before their wait.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::answers::{Pattern, fields};
use super::in_line::{ByScope, FEW};
use super::{Scope, Turn};
use crate::{Event, Name, Wait};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Held {
    piles: BTreeMap<Name, Pile>,
    last: u64,
}

/// The events of one kind.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Pile {
    /// By order of arrival.
    events: BTreeMap<u64, Early>,
    /// The fields that a wait last matched on. Waits for a kind mostly use the same, and one index bounds the memory.
    fields: Vec<String>,
    by_values: BTreeSet<(String, u64)>,
    /// Those that came from a step.
    #[serde(skip)]
    by_scope: ByScope,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Early {
    event: Event,
    /// Its scope and those around it, innermost first; empty if it came from outside.
    lineage: Vec<Scope>,
}

impl Early {
    fn weight(&self) -> u64 {
        self.event.weight() + self.lineage.len() as u64 * 8
    }

    fn entry(&self, names: &[String], number: u64) -> Option<(String, u64)> {
        let payload = if names.is_empty() { None } else { fields(&self.event.payload) };
        Some((Pattern::values_of(names, &payload?)?, number))
    }
}

impl Pile {
    fn index_by(&mut self, names: &[String]) {
        if self.fields != names {
            self.fields = names.into();
            self.by_values = self.events.iter().filter_map(|(&number, early)| early.entry(names, number)).collect();
        }
    }
}

impl Turn<'_> {
    pub(super) fn hold_event(&mut self, event: Event, lineage: Vec<Scope>) {
        let (held, early) = (&mut self.run.requests.held, Early { event, lineage });
        self.run.weight += early.weight();
        held.last += 1;
        let pile = held.piles.entry(early.event.kind.clone()).or_default();
        pile.by_values.extend(early.entry(&pile.fields, held.last));
        early.lineage.iter().take(1).for_each(|&scope| pile.by_scope.insert(scope, held.last));
        pile.events.insert(held.last, early);
    }

    /// The oldest event that `wait` may take.
    pub(super) fn take_held(&mut self, wait: &Wait, scope: Scope) -> Option<Event> {
        let pattern = Pattern::new(wait.matching.as_ref());
        let oldest = wait.kinds.iter().filter_map(|kind| Some((self.oldest_held(kind, wait, &pattern, scope)?, kind)));
        let (number, kind) = oldest.min()?;
        let piles = &mut self.run.requests.held.piles;
        let pile = piles.get_mut(kind)?;
        let early = pile.events.remove(&number)?;
        if let Some(entry) = early.entry(&pile.fields, number) {
            pile.by_values.remove(&entry);
        }
        early.lineage.iter().take(1).for_each(|&scope| pile.by_scope.remove(scope, number));
        if pile.events.is_empty() {
            piles.remove(kind);
        }
        self.run.weight -= early.weight();
        Some(early.event)
    }

    // An early answer from outside cannot have named a request, nor be meant for whichever comes next.
    fn oldest_held(&mut self, kind: &Name, wait: &Wait, pattern: &Pattern, scope: Scope) -> Option<u64> {
        let pile = self.run.requests.held.piles.get_mut(kind)?;
        if pattern.is_empty() {
            if pile.events.len() > FEW {
                let entries = pile.events.iter().filter_map(|(&number, early)| Some((*early.lineage.first()?, number)));
                pile.by_scope.make(entries);
            }
            let Pile { events, by_scope, .. } = &self.run.requests.held.piles[kind];
            let fits = |number| {
                let lineage = &events[&number].lineage;
                !lineage.is_empty() && self.run.is_in_line(lineage, scope)
            };
            let among_first = events.keys().copied().take(FEW).find(|&number| fits(number));
            return among_first.or_else(|| self.run.oldest_in_line(by_scope, scope, fits));
        }
        pile.index_by(&pattern.fields);
        let fitting = pile.by_values.range((pattern.values.clone(), 0)..=(pattern.values.clone(), u64::MAX));
        fitting.map(|&(_, number)| number).find(|number| !(wait.by_id && pile.events[number].lineage.is_empty()))
    }
}
