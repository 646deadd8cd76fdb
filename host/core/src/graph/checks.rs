//! Checks that events can flow from the start, through every step, to an ending.

use std::collections::BTreeSet;

use super::{Fault, Graph, StepId, WiringCheck};
use crate::text::{did_you_mean, list};
use crate::{Name, Role, kinds};

/// Also settles the start and stop kinds, and each step's error handler.
pub fn check(graph: &mut Graph, faults: &mut Vec<Fault>) {
    let start = only_kind(graph, Role::Start, faults);
    let stop = only_kind(graph, Role::Stop, faults);
    assign_handlers(graph, faults);
    loose_ends(graph, faults);
    // Without a start or a stop every step would be at fault, which says nothing new.
    if let Some(start) = start {
        graph.start = start;
        unreachable_steps(graph, faults);
    }
    if let Some(stop) = stop {
        graph.stop = stop;
        dead_ends(graph, faults);
    }
}

fn only_kind(graph: &Graph, role: Role, faults: &mut Vec<Fault>) -> Option<Name> {
    let found: Vec<_> = graph.kinds.iter().filter(|(_, kind)| kind.role == role).map(|(name, _)| name).collect();
    let (check, verb, builtin) =
        if role == Role::Start { ("start", "take", kinds::START) } else { ("stop", "return", kinds::STOP) };
    let (message, remedy) = match found[..] {
        [only] => return Some(only.clone()),
        [] => (
            format!("the workflow has no {role} kind"),
            format!("Have a step {verb} `{builtin}`, or an event with the role {role}"),
        ),
        _ => (format!("the workflow has several {role} kinds: {}", list(found)), "Keep that role on one".into()),
    };
    faults.push(Fault::new(check, message, remedy));
    None
}

fn assign_handlers(graph: &mut Graph, faults: &mut Vec<Fault>) {
    let mut fallback: Option<StepId> = None;
    for handler in graph.ids().filter(|&id| graph[id].is_handler()).collect::<Vec<_>>() {
        let (name, catches) = (graph[handler].name.clone(), graph[handler].options.catches.clone().unwrap_or_default());
        let mut clash = |graph: &Graph, other: StepId, caught: &str| {
            let message = format!("the handlers `{}` and `{name}` both catch {caught}", graph[other].name);
            faults.push(Fault::new("handlers", message, "Give each its own steps in `catches`"));
        };
        if catches.is_empty()
            && let Some(other) = fallback.replace(handler)
        {
            clash(graph, other, "every step");
        }
        let (known, unknown): (Vec<_>, Vec<_>) = catches.iter().partition(|step| graph.by_name.contains_key(*step));
        for step in known {
            let id = graph.by_name[step];
            if let Some(other) = graph.step_mut(id).handler.replace(handler).filter(|&other| other != handler) {
                clash(graph, other, &format!("`{step}`"));
            }
        }
        if let Some(step) = unknown.first() {
            let hint = did_you_mean(step, graph.by_name.keys());
            let message = format!("the handler `{name}` catches `{step}`, which is no step{hint}");
            faults.push(Fault::new("handlers", message, "Name a step in `catches`"));
        }
    }
    for step in graph.steps.iter_mut().filter(|step| !step.is_handler()) {
        step.handler = step.handler.or(fallback);
    }
}

fn loose_ends(graph: &Graph, faults: &mut Vec<Fault>) {
    let produced: BTreeSet<_> = graph.steps.iter().flat_map(|step| step.gives()).collect();
    // A name is compared with every other, which only a workflow of ordinary size can afford.
    let hint = |kind: &Name, among: &mut dyn Iterator<Item = &Name>| {
        if graph.kinds.len() < 500 { did_you_mean(kind, among) } else { String::new() }
    };
    for step in &graph.steps {
        let name = &step.name;
        for kind in step.receives().collect::<BTreeSet<_>>() {
            match graph.kinds[kind].role {
                Role::Stop => faults.push(Fault::new(
                    "takes_stop",
                    format!("step `{name}` takes `{kind}`, but that ends the run"),
                    "Put an event of another kind between the two steps",
                )),
                Role::Plain | Role::Request if !produced.contains(kind) && &**kind != kinds::STEP_FAILED => {
                    let hint = hint(kind, &mut produced.iter().copied());
                    let message = format!("step `{name}` takes `{kind}`, which no step gives{hint}");
                    faults.push(Fault::new(
                        "unproduced",
                        message,
                        "Have a step return it, or declare that one sends it",
                    ));
                }
                _ => {}
            }
        }
        for kind in step.gives().collect::<BTreeSet<_>>() {
            let info = &graph.kinds[kind];
            let (check, reason, remedy) = match info.role {
                _ if &**kind == kinds::STEP_FAILED => {
                    ("forged_failure", "which only the engine may give".into(), "Return an error instead")
                }
                Role::Plain | Role::Start | Role::Response if info.receivers.is_empty() => {
                    let mut taken =
                        graph.kinds.iter().filter(|(_, kind)| !kind.receivers.is_empty()).map(|kind| kind.0);
                    let reason = format!("which no step takes{}", hint(kind, &mut taken));
                    ("unconsumed", reason, "Add a step that takes it, or `publish` it if it is for the run's readers")
                }
                Role::Request if info.answers.is_empty() && step.awaits.is_empty() => (
                    "unanswerable",
                    "a request that no response can answer".into(),
                    "Add a step that takes its response, such as `HumanResponseEvent`, or wait for one",
                ),
                _ => continue,
            };
            faults.push(Fault::new(check, format!("step `{name}` gives `{kind}`, {reason}"), remedy));
        }
    }
}

/// The kinds that can follow from `kind` with no step between: itself, and for a request its answers.
fn with_answers<'a>(graph: &'a Graph, kind: &'a Name) -> impl Iterator<Item = &'a Name> {
    [kind].into_iter().chain(&graph.kinds[kind].answers)
}

fn unreachable_steps(graph: &Graph, faults: &mut Vec<Fault>) {
    let mut seen = BTreeSet::from([&graph.start]);
    let mut handlers = BTreeSet::new();
    let unreached = exhaust(graph, |id| {
        let step = &graph[id];
        let reached = handlers.contains(&id) || step.trigger.kinds().iter().any(|kind| seen.contains(kind));
        if reached {
            seen.extend(step.gives().flat_map(|kind| with_answers(graph, kind)));
            handlers.extend(step.handler);
        }
        reached
    });
    for step in unreached.into_iter().map(|id| &graph[id]).filter(|step| !step.options.skips(WiringCheck::Reachability))
    {
        let message = format!("step `{}` cannot be reached from `{}`", step.name, graph.start);
        let remedy = "Connect it, remove it, or give it `skip_checks` with `reachability`";
        faults.push(Fault::new("reachability", message, remedy));
    }
}

fn dead_ends(graph: &Graph, faults: &mut Vec<Fault>) {
    let mut leads_on = BTreeSet::from([&graph.stop]);
    let stuck = exhaust(graph, |id| {
        let step = &graph[id];
        // A handler that gives nothing drops the failed item, and the run goes on without it.
        let ends = step.options.skips(WiringCheck::DeadEnd)
            || step.is_handler() && step.gives().next().is_none()
            || step.gives().flat_map(|kind| with_answers(graph, kind)).any(|kind| leads_on.contains(kind));
        if ends {
            leads_on.extend(step.receives());
        }
        ends
    });
    for id in stuck {
        let message = format!("no path leads from step `{}` to `{}`", graph[id].name, graph.stop);
        let remedy = "Have it give an event that leads there, or give it `skip_checks` with `dead_end`";
        faults.push(Fault::new("dead_end", message, remedy));
    }
}

/// Offers steps to `accept` until it takes no more, and gives those that are left.
fn exhaust(graph: &Graph, mut accept: impl FnMut(StepId) -> bool) -> Vec<StepId> {
    let mut left: Vec<_> = graph.ids().collect();
    loop {
        let before = left.len();
        left.retain(|&id| !accept(id));
        if left.len() == before {
            left.sort();
            return left;
        }
        // A chain is settled in one pass if it is met in the order of its flow, whichever way that is.
        left.reverse();
    }
}
