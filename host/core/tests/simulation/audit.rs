//! Holds what a machine shows of itself against the model, and against a second fold of its journal.

use rand::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;
use stepwell_core::{Cause, Command, Ending, Entry, Event, Graph, Item, Machine, Record, Request, Status, Timestamp};

use crate::guest::COUNTERS;
use crate::model::{Model, Outcome};
use crate::seeds::Dice;

#[derive(Default)]
pub struct Audit {
    journal: Vec<(Record, Vec<Command>)>,
    /// Each request that was shown, with its prompt.
    pub requests: Vec<(Event, Request)>,
    /// Events that were published and have yet to be shown.
    pub notes: u64,
    entries: u64,
    warnings: usize,
    /// What published events and warnings cost, which the run keeps for its readers.
    stream: u64,
}

pub fn through_json<T: Serialize + DeserializeOwned + PartialEq + std::fmt::Debug>(value: &T) -> T {
    let copy = serde_json::from_str(&serde_json::to_string(value).unwrap()).unwrap();
    assert_eq!(*value, copy);
    copy
}

/// What a run holds besides its state.
pub fn held_by(machine: &Machine) -> u64 {
    let mut bare = machine.clone();
    bare.discard_work();
    machine.memory() - bare.memory()
}

impl Audit {
    pub fn journal(&mut self, record: Record, commands: &[Command]) {
        self.journal.push((record, commands.to_vec()));
    }

    pub fn records(&self) -> impl Iterator<Item = &Record> {
        self.journal.iter().map(|(record, _)| record)
    }

    pub fn last_commands(&self) -> &[Command] {
        &self.journal.last().unwrap().1
    }

    pub fn shown(&mut self, entry: Entry, model: &mut Model) {
        assert_eq!(entry.number, self.entries);
        self.entries += 1;
        match entry.item {
            Item::Published { event, .. } => {
                self.notes = self.notes.checked_sub(1).expect("nobody published it");
                self.stream += (event.payload.as_str().len() + event.kind.len() + 200) as u64;
            }
            Item::Request(request) => {
                let prompt = Event { kind: request.kind.clone().unwrap(), payload: request.payload.clone().unwrap() };
                assert!(self.requests.iter().all(|(other, _)| *other != prompt), "a question was put twice");
                self.requests.push((prompt, request));
            }
            Item::Warning(text) => {
                (self.warnings, self.stream) = (self.warnings + 1, self.stream + text.len() as u64 + 100)
            }
            Item::Ended(ending) => {
                if model.outcome.is_none() && model.is_stalled() {
                    model.outcome = Some(Outcome::Failed(Cause::Stalled));
                }
                let (outcome, name) = match ending {
                    Ending::Completed(event) => (Outcome::Completed(event), "completed"),
                    Ending::Failed(failure) if failure.cause == Cause::Stalled => {
                        (Outcome::Failed(failure.cause), "stalled")
                    }
                    Ending::Failed(failure) => (Outcome::Failed(failure.cause), "failed"),
                    Ending::Cancelled => (Outcome::Cancelled, "cancelled"),
                    other => panic!("the model knows no ending {other:?}"),
                };
                assert_eq!(model.outcome, Some(outcome));
                model.seen.insert(name);
            }
            item => panic!("the model does not know {item:?}"),
        }
    }

    /// After each record.
    pub fn compare(&self, graph: &Graph, machine: &Machine, model: &mut Model) {
        for key in COUNTERS {
            let counter = machine.state().value()["n"][key].as_u64();
            assert_eq!(counter, model.counters.get(key).copied(), "an update was lost or doubled");
        }
        assert!(model.doomed.is_empty(), "calls go on that their batch no longer needs");
        assert_eq!(self.notes, 0, "a published event was not shown");
        assert!(machine.memory() < 1 << 24);
        assert_eq!(machine.ending().is_some(), model.outcome.is_some());
        match model.outcome {
            None => self.compare_live(graph, machine, model),
            Some(Outcome::Completed(_)) => assert_eq!(held_by(machine), 0),
            Some(Outcome::Failed(Cause::Stalled)) => {
                if model.calls.len() + model.shelved.len() + model.buffered.len() + model.held.len() == 0 {
                    // Of a request that is closed, its entry in the stream and its pattern are kept.
                    let most = self.stream + 500 * (model.early_answers + self.requests.len() as u64);
                    assert!((self.stream..=most).contains(&held_by(machine)), "{} bytes are left", held_by(machine));
                    model.seen.insert("drained");
                }
            }
            Some(_) => {}
        }
    }

    fn compare_live(&self, graph: &Graph, machine: &Machine, model: &Model) {
        model.check_workers();
        assert!(!model.is_stalled(), "it waits for nothing");
        assert_eq!(machine.status(), if model.working().count() > 0 { Status::Running } else { Status::Waiting });
        assert_eq!(machine.next_timer(), model.next_timer().map(Timestamp));
        assert_eq!(self.warnings, model.warnings);
        let prompts = model.prompts();
        let open = self.requests.iter().filter(|(prompt, _)| prompts.contains(prompt));
        let open: Vec<_> = open.map(|(_, request)| request.clone()).collect();
        assert_eq!((open.len(), open), (prompts.len(), machine.requests(graph)));
    }

    /// Folds the journal from its JSON, and at one point goes on from the machine's JSON.
    pub fn fold_again(&self, graph: &Graph, machine: &Machine, dice: &mut Dice) {
        let (mut again, snapshot) = (None::<Machine>, dice.random_range(0..self.journal.len()));
        for (at, (record, expected)) in self.journal.iter().enumerate() {
            let (record, mut commands) = (through_json(record), Vec::new());
            match &mut again {
                None => again = Machine::start(graph, record, &mut commands),
                Some(again) => again.apply(graph, record, &mut commands),
            }
            assert_eq!(commands, *expected);
            if at == snapshot {
                again = through_json(&again);
            }
        }
        assert_eq!(again.as_ref(), Some(machine));
    }
}
