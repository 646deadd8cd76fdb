//! Single runs, played by hand, for what random ones cannot see: cost, and what a run keeps.

use std::collections::VecDeque;
use std::sync::Arc;

use rand::prelude::*;
use serde_json::{Value, json};
use stepwell_core::graph::{StepDescription, Trigger};
use stepwell_core::{
    Budget, Command, Execution, Graph, Happening, Limit, Machine, Output, Record, Reply, Stop, Timestamp, Usage, Wait,
};

use crate::descriptions::step;
use crate::workflows::blueprint;
use crate::world::start;

/// By default a workflow of one step, which may loop, signal to itself, and wait for that or for a person.
struct Run {
    graph: Arc<Graph>,
    machine: Machine,
    commands: VecDeque<Command>,
}

impl Run {
    fn new() -> Self {
        let only =
            step("only", &["StartEvent"], &["StartEvent", "Signal", "StopEvent"], &["Signal", "HumanResponseEvent"]);
        Self::of(vec![only])
    }

    fn of(steps: Vec<StepDescription>) -> Self {
        let (graph, mut commands) = (Arc::new(Graph::new(blueprint(steps, vec![])).unwrap()), Vec::new());
        let machine = start(&graph, Budget::new(Limit::default_value), &mut commands).0;
        Self { graph, machine, commands: commands.into() }
    }

    fn apply(&mut self, what: Happening) {
        let mut commands = Vec::new();
        self.machine.apply(&self.graph, Record { at: Timestamp(0), what }, &mut commands);
        self.commands.extend(commands);
    }

    /// The next execution. Resource calls on the way to it are answered.
    fn next(&mut self) -> Execution {
        loop {
            match self.commands.pop_front().expect("there is work") {
                Command::Execute(work) => return Execution::new(self.graph.clone(), None, work),
                Command::Invoke(call) => {
                    self.apply(Happening::returned(call.ticket, Ok(json!(1).into()), 0, Usage::default()));
                }
                _ => {}
            }
        }
    }

    /// Plays the next execution, which returns `output` unless it halts.
    fn play(&mut self, output: Option<&str>, body: impl FnOnce(&mut Execution, &mut Self) -> Reply<()>) {
        let mut execution = self.next();
        let end = match body(&mut execution, self) {
            Ok(()) => {
                execution.returned(Ok(output.map_or(Output::Nothing, |kind| Output::One(event(kind, json!({}))))))
            }
            Err(Stop::Halted(halt)) => halt.into(),
            Err(Stop::Refused(error)) => panic!("{error}"),
        };
        self.apply(execution.report(end, Usage::default()));
    }
}

fn event(kind: &str, payload: Value) -> (String, String) {
    (kind.into(), payload.to_string())
}

fn wait(kinds: &[&str], matching: Value, timeout_ms: Option<u64>) -> Wait<(String, String), String> {
    let kinds = kinds.iter().map(|&kind| kind.into()).collect();
    Wait { kinds, matching: Some(matching.to_string()), prompt: None, timeout_ms, by_id: false }
}

#[test]
fn a_loop_of_keyed_waits_between_steps_keeps_nothing_of_those_that_are_over() {
    let mut run = Run::new();
    let before = run.machine.memory();
    for round in 0..50 {
        let fields = json!({ format!("field{round}"): round });
        for _ in 0..2 {
            run.play(Some("StartEvent"), |execution, _| {
                execution.send(event("Signal", fields.clone()), None)?;
                execution.wait(wait(&["Signal"], fields.clone(), None)).map(drop)
            });
        }
        assert_eq!(run.machine.memory(), before);
    }
    assert!(!serde_json::to_string(&run.machine).unwrap().contains("field"));
}

#[test]
fn the_names_that_a_closed_request_matched_on_count_as_memory() {
    let (mut run, request) = (Run::new(), wait(&["HumanResponseEvent"], json!({ "x".repeat(100_000): 1 }), Some(0)));
    for _ in 0..2 {
        run.play(Some("StartEvent"), |execution, _| execution.wait(request.clone()).map(drop));
        run.apply(Happening::Ticked);
    }
    // Once for the stream's entry, and once for refusing late answers.
    assert!(run.machine.memory() > 200_000);
}

#[test]
fn a_kind_that_a_wait_names_many_times_is_kept_once() {
    let mut run = Run::new();
    run.play(None, |execution, _| execution.wait(wait(&["HumanResponseEvent"; 1000], json!({}), None)).map(drop));
    assert_eq!(run.machine.requests(&run.graph)[0].answers.len(), 1);
}

#[test]
fn publishing_does_not_copy_the_recording() {
    let (mut run, mut places) = (Run::new(), Vec::new());
    for _ in 0..4 {
        run.play(None, |execution, run| {
            places.extend(execution.work().recording.as_ref().map(Arc::as_ptr));
            loop {
                execution.publish(event("Note", json!({})))?.into_iter().for_each(|record| run.apply(record));
                let call = execution.prepare_call("tool", "think", "{}")?;
                execution.call(&call, u64::MAX, false)?;
            }
        });
    }
    assert_eq!(places, [places[0]; 3]);
}

#[test]
fn held_events_are_taken_oldest_first_whichever_fields_each_wait_matches_on() {
    let (mut run, mut taken) = (Run::new(), Vec::new());
    let patterns = [json!({ "a": 1 }), json!({ "b": 1.0 }), json!({}), json!({ "a": 1 }), json!({ "a": 1 })];
    for _ in 0..=patterns.len() {
        run.play(Some("StopEvent"), |execution, _| {
            taken.clear();
            for (n, (a, b)) in [(0, 0), (1, 1), (1, 1), (1, 0)].into_iter().enumerate() {
                execution.send(event("Signal", json!({ "n": n, "a": a, "b": b })), None)?;
            }
            for (n, pattern) in patterns.iter().enumerate() {
                if n == 4 {
                    execution.send(event("Signal", json!({ "n": 4, "a": 1 })), None)?;
                }
                let signal = execution.wait(wait(&["Signal"], pattern.clone(), None))?.unwrap();
                taken.push(signal.payload.parse::<Value>().unwrap()["n"].take());
            }
            Ok(())
        });
    }
    assert_eq!(taken, [1, 2, 0, 3, 4]);
}

#[test]
fn in_a_wide_batch_each_unkeyed_wait_takes_the_oldest_event_of_its_own_item() {
    crate::seeds::each(20, |mut dice| {
        let wide = |step| StepDescription { options: json!({ "workers": 100 }).to_string(), ..step };
        let mut run = Run::of(vec![
            StepDescription { fans_out: vec!["Item".into()], ..step("split", &["StartEvent"], &[], &[]) },
            wide(step("signals", &["Item"], &["Signal"], &[])),
            wide(step("waits", &["Item"], &["Done"], &["Signal"])),
            StepDescription { trigger: Trigger::Batch(vec!["Done".into()]), ..step("join", &[], &["StopEvent"], &[]) },
        ]);
        let mut split = run.next();
        let end = split.returned(Ok(Output::Batch((0..60).map(|n| event("Item", json!({ "n": n }))).collect())));
        run.apply(split.report(end, Usage::default()));
        while run.machine.ending().is_none() {
            run.commands.retain(|command| matches!(command, Command::Execute(_)));
            run.commands.make_contiguous().shuffle(&mut dice);
            let Some(Command::Execute(work)) = run.commands.front() else { unreachable!() };
            let n = work.input[0].payload.parse::<Value>().unwrap()["n"].take();
            let signal = |turn| event("Signal", json!({ "n": n, "turn": turn }));
            match &*run.graph[work.step].name.clone() {
                "signals" => run.play(None, |execution, _| (0..3).try_for_each(|at| execution.send(signal(at), None))),
                "waits" => run.play(Some("Done"), |execution, _| {
                    for turn in 0..2 {
                        let taken = execution.wait(wait(&["Signal"], json!({}), None))?.unwrap();
                        assert_eq!(taken.payload.as_str(), signal(turn).1);
                    }
                    Ok(())
                }),
                _ => run.play(Some("StopEvent"), |_, _| Ok(())),
            }
        }
        assert_eq!(run.machine.status(), stepwell_core::Status::Completed);
    });
}

#[test]
fn a_response_from_a_step_ends_a_question_or_a_wait_but_never_both() {
    const QUESTION: &str = "InputRequiredEvent";
    const RESPONSE: &str = "HumanResponseEvent";
    for (order, matching, goes_on) in [
        (["asks", "waits", "answers"], json!({}), "takes"),
        (["waits", "asks", "answers"], json!({}), "waits"),
        (["asks", "waits", "answers"], json!({ "key": 1 }), "waits"),
        (["asks", "answers", "waits"], json!({}), "takes"),
    ] {
        let first = order.map(|name| match name {
            "asks" => step(name, &["StartEvent"], &[QUESTION], &[]),
            "waits" => step(name, &["StartEvent"], &["StopEvent"], &[RESPONSE]),
            _ => step(name, &["StartEvent"], &[RESPONSE], &[]),
        });
        let mut run = Run::of([&first[..], &[step("takes", &[RESPONSE], &["StopEvent"], &[])]].concat());
        for name in order {
            run.play(None, |execution, _| match name {
                "asks" => execution.send(event(QUESTION, json!({})), None),
                "waits" => execution.wait(wait(&[RESPONSE], matching.clone(), None)).map(drop),
                _ => execution.send(event(RESPONSE, json!({ "key": 1 })), None),
            });
        }
        assert_eq!((&*run.next().step().name, run.machine.requests(&run.graph).len()), (goes_on, 1), "{order:?}");
        assert!(!run.commands.iter().any(|command| matches!(command, Command::Execute(_))), "{order:?}");
    }
}

#[test]
fn a_step_cannot_write_a_whole_number_that_the_state_would_round() {
    let refused = Run::new().next().update(vec!["n".into()], stepwell_core::Change::Set(u128::MAX.to_string()));
    assert!(matches!(refused, Err(Stop::Refused(error)) if error.kind == "bad-value"));
}
