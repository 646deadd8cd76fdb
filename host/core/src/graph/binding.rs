//! Binds each batch join to the fan-out that it closes.
//!
//! For each kind this finds the fan-outs whose batch may be the innermost one open around its events. A fan-out puts
//! its items inside itself, and a join goes back to where its fan-out stands.

use std::collections::{BTreeMap, BTreeSet};

use super::{Fault, Graph, StepId, Trigger};
use crate::Name;
use crate::text::list;

/// A step's candidates: more than this many are a fault either way, and to stop there keeps the search short.
const ENOUGH: usize = 8;

type FanOuts = BTreeSet<StepId>;

/// Whether to follow links that are only possible: from every step to a handler that names none, and from a request to
/// each of several responses.
#[derive(Clone, Copy, PartialEq)]
enum Links {
    Certain,
    Possible,
}

pub fn bind(graph: &mut Graph, faults: &mut Vec<Fault>) {
    let (certain, possible) = (around_inputs(graph, Links::Certain), around_inputs(graph, Links::Possible));
    for (id, (certain, possible)) in graph.ids().zip(certain.into_iter().zip(possible)) {
        let candidates: Vec<_> = if certain.is_empty() { possible } else { certain }.into_iter().collect();
        let name = &graph[id].name;
        match (&graph[id].trigger, &candidates[..]) {
            (Trigger::Any(_), _) => continue,
            (Trigger::All(_), _) => {}
            (Trigger::Batch(_), &[fan_out]) => {
                graph.step_mut(id).closes = Some(fan_out);
                graph.step_mut(fan_out).joins.push(id);
            }
            (Trigger::Batch(_), []) => faults.push(Fault::new(
                "join",
                format!("step `{name}` joins a batch, but no open fan-out leads to it"),
                "Have an earlier step return a list, or use `collect` for events that are sent one by one",
            )),
            (Trigger::Batch(_), several) => faults.push(Fault::new(
                "join",
                format!(
                    "step `{name}` joins a batch, but several fan-outs lead to it: {}",
                    list(several.iter().map(|&id| &graph[id].name))
                ),
                "Give each fan-out a join of its own, or have one step fan out for both",
            )),
        }
        for fan_out in candidates {
            graph.step_mut(fan_out).opens_scopes = true;
        }
    }
}

/// For each step, the fan-outs that may be innermost around its input.
fn around_inputs(graph: &Graph, links: Links) -> Vec<FanOuts> {
    let mut inputs = vec![FanOuts::new(); graph.steps.len()];
    // Where each step's output stands: as its input does, or one level out for a join.
    let mut outputs = inputs.clone();
    let mut kinds = BTreeMap::<&Name, FanOuts>::new();
    let mut grew = true;
    while std::mem::take(&mut grew) {
        let mut add = |to: &mut FanOuts, from: &FanOuts| {
            for &id in from {
                grew |= to.len() < ENOUGH && to.insert(id);
            }
        };
        for id in graph.ids().chain(graph.ids().collect::<Vec<_>>().into_iter().rev()) {
            let (step, place) = (&graph[id], id.0 as usize);
            for around in step.trigger.kinds().iter().filter_map(|kind| kinds.get(kind)) {
                add(&mut inputs[place], around);
            }
            let level = match step.trigger {
                Trigger::Batch(_) => inputs[place].iter().flat_map(|id| &outputs[id.0 as usize]).copied().collect(),
                _ => inputs[place].clone(),
            };
            add(&mut outputs[place], &level);
            let own = FanOuts::from([id]);
            let given =
                step.emits.iter().map(|kind| (kind, &level)).chain(step.fans_out.iter().map(|kind| (kind, &own)));
            for (kind, around) in given {
                let answers = &graph.kinds[kind].answers;
                for kind in answers.iter().filter(|_| answers.len() == 1 || links == Links::Possible).chain([kind]) {
                    add(kinds.entry(kind).or_default(), around);
                }
            }
            let named =
                |handler: &StepId| graph[*handler].options.catches.as_ref().is_some_and(|list| !list.is_empty());
            if let Some(handler) = step.handler.filter(|handler| named(handler) || links == Links::Possible) {
                add(&mut inputs[handler.0 as usize], &level);
            }
        }
    }
    inputs
}
