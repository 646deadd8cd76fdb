//! Guests that do anything at all, and something else when they run again, under budgets that run out.

use std::sync::Arc;
use std::time::Duration;

use rand::prelude::*;
use serde_json::json;
use stepwell_core::{
    Budget, Change, Command, End, Event, Execution, Graph, Happening, Machine, Name, Output, Record, Reply, Status,
    StepError, Stop, Timestamp, Usage, Wait,
};

use crate::audit::{held_by, through_json};
use crate::descriptions::{mangled, value};
use crate::seeds::{self, Dice, pick};
use crate::world::start;

fn text(dice: &mut Dice) -> String {
    let deep = |levels| format!("{{\"a\":{}{}}}", "[".repeat(levels), "]".repeat(levels));
    match dice.random_range(0..60) {
        0 => {
            pick(dice, &["", "{", "1e999", "{\"a\":1e999}", "{\"\\ud800\":1}", " {\"a\":1,\n\"a\":2} ", "-0.0"]).into()
        }
        1 => deep(pick(dice, &[98, 99, 100, 1000])),
        2..8 => value(dice, "a b", 3).to_string(),
        8..30 => json!({ "a": value(dice, "a b request_id", 1) }).to_string(),
        _ => "{}".into(),
    }
}

fn kind(dice: &mut Dice, among: &[Name]) -> String {
    let usual = among.choose(dice).filter(|_| dice.random_bool(0.99));
    usual.map_or_else(|| pick(dice, &["", "StopEvent", "StepFailedEvent", "Note"]).into(), ToString::to_string)
}

fn event(dice: &mut Dice, among: &[Name]) -> (String, String) {
    (kind(dice, among), text(dice))
}

fn act(dice: &mut Dice, execution: &mut Execution, machine: &Machine) -> Reply<Option<Happening>> {
    let step = execution.step();
    let (emits, awaits, takes) = (step.emits.clone(), step.awaits.clone(), step.trigger.kinds().to_vec());
    let length = pick(dice, &[0, 1, 1, 1, 1, 2, 2, 2, 3, 100]);
    let path = (0..length).map(|_| pick(dice, &["a", "b", ""]).into()).collect();
    let count = dice.random_range(0..3);
    match dice.random_range(0..14) {
        0 | 1 => drop(execution.get(path, |path| machine.state().get(path))?),
        2..5 => {
            let change =
                pick(dice, &[Change::Set, Change::Set, Change::Add, Change::Append, Change::Merge, |_| Change::Delete]);
            execution.update(path, change(text(dice)))?;
        }
        5 | 6 => execution.send(event(dice, &emits), pick(dice, &[None, None, None, Some("s1"), Some("")]))?,
        7 => return execution.publish(event(dice, &emits)),
        8 | 9 => {
            let kinds: Vec<_> = (0..=count).map(|_| kind(dice, &takes)).collect();
            execution.collect(&kinds, pick(dice, &["", "x"]))?;
        }
        10 | 11 => drop(execution.wait(Wait {
            kinds: (0..count).map(|_| kind(dice, &awaits).into()).collect(),
            matching: dice.random_bool(0.5).then(|| text(dice)),
            prompt: dice.random_bool(0.5).then(|| event(dice, &emits)),
            timeout_ms: pick(dice, &[None, Some(0), Some(5), Some(u64::MAX)]),
            by_id: dice.random(),
        })?),
        12 => {
            let call = execution.prepare_call(pick(dice, &["tool", "tool", "other"]), "", &text(dice))?;
            execution.call(&call, 20, false)?;
        }
        _ => {
            execution.clock(|| Timestamp(dice.random()))?;
            execution.seed(|| dice.random())?;
            execution.info(machine.id())?;
            execution.saw_file("file", "digest")?;
        }
    }
    Ok(None)
}

fn finish(dice: &mut Dice, execution: &mut Execution) -> End {
    let (emits, fans_out) = (execution.step().emits.clone(), execution.step().fans_out.clone());
    execution.returned(match dice.random_range(0..20) {
        0 => Err((StepError::retryable(text(dice), text(dice)), Some(text(dice)))),
        1 => Ok(Output::Nothing),
        2 => Ok(Output::Batch(vec![])),
        _ if fans_out.is_empty() => Ok(Output::One(event(dice, &emits[usize::from(emits.len() > 1)..]))),
        _ => Ok(Output::Batch((0..dice.random_range(0..4)).map(|_| event(dice, &fans_out)).collect())),
    })
}

fn budget(dice: &mut Dice) -> Budget {
    let [calls, fuel, memory, millis] =
        [20, 50, 9000, 20].map(|tight| if dice.random_bool(0.1) { tight } else { 1 << 40 });
    Budget { calls, fuel, memory, millis }
}

/// The records that come of one command.
fn carry_out(dice: &mut Dice, graph: &Arc<Graph>, machine: &Machine, command: Command, seed: u64) -> Vec<Happening> {
    match command {
        Command::Execute(work) => {
            // Most executions repeat the last of their attempt, so that some get past their waits.
            let habit = seed ^ work.ticket.0.0 << 32 ^ u64::from(work.attempt) << 16;
            let dice = &mut Dice::seed_from_u64(if dice.random_bool(0.9) { habit } else { dice.random() });
            let (mut execution, mut records) = (Execution::new(graph.clone(), None, work), Vec::new());
            let halted = (0..dice.random_range(0..6)).find_map(|_| {
                match act(dice, &mut execution, machine) {
                    Ok(record) => records.extend(record),
                    Err(Stop::Refused(_)) => {}
                    Err(Stop::Halted(halt)) => return Some(halt.into()),
                }
                None
            });
            let end = halted.unwrap_or_else(|| finish(dice, &mut execution));
            records.push(execution.report(end, Usage::new(1, 1, Duration::from_millis(1))));
            records
        }
        Command::Invoke(invocation) => {
            let result = text(dice).parse().map_err(|_| StepError::retryable("down", "down"));
            vec![Happening::returned(invocation.ticket, result, 1000, Default::default())]
        }
        _ => vec![],
    }
}

fn from_outside(dice: &mut Dice, graph: &Graph, machine: &Machine) -> Option<Happening> {
    match dice.random_range(0..30) {
        0 => Some(Happening::Cancelled),
        1..10 => Some(Happening::Ticked),
        _ if machine.ending().is_some() => Some(Happening::Resumed { budget: budget(dice) }),
        _ => {
            let request = machine.requests(graph).choose(dice).cloned();
            let (kind, payload) = event(dice, &request.as_ref().map_or(vec!["Reply".into()], |r| r.answers.clone()));
            let payload = request.as_ref().and_then(|request| request.matching.clone()).or(payload.parse().ok())?;
            let named = request.map(|request| request.id).filter(|_| dice.random());
            machine.admit(graph, Event { kind: kind.into(), payload }, named.as_deref()).ok()
        }
    }
}

#[test]
fn nothing_that_a_guest_does_breaks_the_machine() {
    seeds::each(300, |mut dice| {
        let dice = &mut dice;
        let graph = Arc::new(std::iter::repeat_with(|| Graph::new(mangled(dice, 5))).find_map(Result::ok).unwrap());
        let (seed, mut commands, mut records) = (dice.random(), Vec::new(), Vec::<Vec<Happening>>::new());
        let mut machine = start(&graph, budget(dice), &mut commands).0;
        for now in 0..400 {
            let started = commands.drain(..).map(|command| carry_out(dice, &graph, &machine, command, seed));
            records.extend(started.filter(|records| !records.is_empty()));
            assert!(machine.status() != Status::Running || !records.is_empty(), "it works, but asked for nothing");
            let next = if records.is_empty() || machine.ending().is_some() || dice.random_bool(0.1) {
                from_outside(dice, &graph, &machine).into_iter().collect()
            } else {
                records.swap_remove(dice.random_range(0..records.len()))
            };
            for what in next {
                machine.apply(&graph, through_json(&Record { at: Timestamp(now), what }), &mut commands);
            }
            assert!(machine.memory() < 1 << 30 && held_by(&machine) < 1 << 30);
            assert!(machine.progress(&graph).batches.iter().all(|batch| batch.done < batch.size));
            assert!(
                !machine.is_idle(&graph, stepwell_core::Timestamp(u64::MAX))
                    || machine.next_timer().is_some()
                    || !machine.requests(&graph).is_empty()
            );
        }
        through_json(&machine);
    });
}
