//! Everything around one machine: it carries out commands in a random order, and has the model judge each.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rand::prelude::*;
use serde_json::{Value, json};
use stepwell_core::{
    Budget, CallId, Cause, Command, End, Event, Execution, Failure, Graph, Halt, Happening, Invocation, Item, Limit,
    Machine, Need, Record, Refusal, Request, State, StepError, Stop, Ticket, Timestamp, Usage, kinds,
};

use crate::audit::Audit;
use crate::guest::{Guest, Mint, Moved, Op, plan};
use crate::model::{Model, Outcome, Phase};
use crate::routing::{Parcel, Place};
use crate::seeds::{Dice, pick};
use crate::workflows::{REPLY, Workflow};

pub struct World {
    dice: Dice,
    /// Five in this many of a step's moves fail.
    calm: u32,
    mint: Mint,
    graph: Arc<Graph>,
    machine: Machine,
    model: Model,
    audit: Audit,
    /// Work that was aborted or overtaken stays in these two, and reports late.
    guests: Vec<Guest>,
    invocations: Vec<Invocation>,
    parked: BTreeMap<CallId, Guest>,
    /// The command that each call's next record must answer.
    tickets: BTreeMap<CallId, Ticket>,
    /// The idempotency key of each resource call that was made.
    keys: BTreeMap<(CallId, String, String), String>,
}

pub fn start(graph: &Graph, budget: Budget, commands: &mut Vec<Command>) -> (Machine, Record) {
    let event = Event { kind: kinds::START.into(), payload: json!({}).into() };
    let what = Happening::Started { run: "run".into(), event, state: State::default(), budget };
    let record = Record { at: Timestamp(0), what };
    (Machine::start(graph, record.clone(), commands).unwrap(), record)
}

impl World {
    /// Takes one random workflow to its end, and gives the kinds of thing that happened.
    pub fn run(mut dice: Dice) -> BTreeSet<&'static str> {
        let flow = Workflow::random(&mut dice);
        let graph = Arc::new(Graph::new(flow.blueprint()).unwrap());
        let (mut model, mut commands) = (Model { flow, ..Model::default() }, Vec::new());
        let (machine, record) = start(&graph, Budget::new(Limit::default_value), &mut commands);
        let event = Event { kind: kinds::START.into(), payload: json!({}).into() };
        model.route(Parcel { event, place: Place::default() }, None);
        let (mint, audit, guests, invocations, parked, tickets, keys) = Default::default();
        let calm = pick(&mut dice, &[25, 150, 600]);
        let mut world =
            Self { dice, calm, mint, graph, machine, model, audit, guests, invocations, parked, tickets, keys };
        world.carry_out(record, commands);
        assert!((0..1_000_000).any(|_| !world.turn()), "the run does not end");
        world.audit.fold_again(&world.graph, &world.machine, &mut world.dice);
        world.model.seen
    }

    /// False once the run is over for good.
    fn turn(&mut self) -> bool {
        self.model.now += self.dice.random_range(0..2);
        let is_over = self.model.outcome.is_some();
        match self.dice.random_range(0..400) {
            0..100 if matches!(self.model.outcome, Some(Outcome::Completed(_) | Outcome::Failed(Cause::Stalled))) => {
                return false;
            }
            // A step that emits a stray event does so again, however often it is resumed.
            0..20 if self.model.outcome == Some(Outcome::Failed(Cause::BadEvent)) => return false,
            0..100 if is_over => self.resume(),
            0 => self.resume(),
            1 if !is_over => {
                self.model.outcome = Some(Outcome::Cancelled);
                self.submit(Happening::Cancelled);
            }
            2..8 => {
                let old = pick(&mut self.dice, &self.audit.records().collect::<Vec<_>>()).what.clone();
                if matches!(old, Happening::Executed { .. } | Happening::Returned { .. }) {
                    self.submit_stale(old);
                }
            }
            8..14 if !is_over => self.answer_early(),
            14..44 if !is_over => self.answer(),
            44..74 if !is_over => {
                if self.tickets.is_empty() {
                    self.model.now = self.model.next_timer().unwrap_or(0).max(self.model.now);
                }
                self.model.fire_timers();
                self.submit(Happening::Ticked);
            }
            74..130 if !self.invocations.is_empty() => self.finish_invocation(),
            _ if !self.guests.is_empty() => self.advance_guest(),
            _ => {}
        }
        true
    }

    fn resume(&mut self) {
        self.model.outcome = None;
        self.model.seen.insert("resumed");
        self.model.fire_timers();
        self.parked.clear();
        self.submit(Happening::Resumed { budget: Budget::new(Limit::default_value) });
    }

    fn is_current(&self, ticket: Ticket) -> bool {
        self.tickets.get(&ticket.0) == Some(&ticket)
    }

    fn advance_guest(&mut self) {
        let mut guest = self.guests.swap_remove(self.dice.random_range(0..self.guests.len()));
        let (ticket @ Ticket(id, _), at) = (guest.execution.ticket(), guest.at);
        let call = self.is_current(ticket).then(|| &self.model.calls[self.model.find(id)]);
        let moved = match self.dice.random_range(0..self.calm) {
            0 => Ok(Moved::Ended(End::Failed(Failure::new(Cause::Panic, "it panicked")))),
            1..5 => Ok(Moved::Ended(guest.execution.returned(Err((StepError::retryable("busy", "busy"), None))))),
            _ => guest.advance(self.machine.state(), self.model.now, call),
        };
        let end = match moved {
            Ok(Moved::On) => return self.guests.push(guest),
            Ok(Moved::Published(record)) => {
                self.guests.push(guest);
                if !self.is_current(ticket) {
                    return self.submit_stale(record);
                }
                self.model.call(id).published.insert(at);
                self.audit.notes += 1;
                return self.submit(record);
            }
            Ok(Moved::Ended(end)) => end,
            Err(Stop::Halted(Halt::Failed(failure))) if failure.cause != Cause::Conflict => panic!("{failure}"),
            Err(Stop::Halted(halt)) => halt.into(),
            Err(Stop::Refused(error)) => panic!("{error}"),
        };
        let record = guest.execution.report(end.clone(), Usage::default());
        if !self.is_current(ticket) {
            return self.submit_stale(record);
        }
        self.tickets.remove(&id);
        match end {
            End::Failed(failure) => self.model.call(id).failing = Some(failure.cause),
            End::Needs(need) => {
                if let Need::Collect { kinds, .. } = &*need {
                    self.model.collect(id, kinds);
                }
                if self.dice.random() {
                    self.parked.insert(id, guest);
                }
            }
            End::Done { .. } => {}
        }
        self.submit(record);
    }

    fn finish_invocation(&mut self) {
        let at = self.dice.random_range(0..self.invocations.len());
        let Invocation { ticket, call, .. } = self.invocations.swap_remove(at);
        let result = self.mint.event("Result").payload;
        let record = Happening::returned(ticket, Ok(result.clone()), 1, Default::default());
        if !self.is_current(ticket) {
            return self.submit_stale(record);
        }
        self.model.call(ticket.0).results.insert(call.method.parse().unwrap(), result);
        self.submit(record);
    }

    /// Answers a request that was once shown. It may have closed since.
    fn answer(&mut self) {
        let (open, is_late) = (self.model.prompts(), self.dice.random_bool(0.2));
        let shown: Vec<_> = self.audit.requests.iter().filter(|(prompt, _)| open.contains(prompt) != is_late).collect();
        let Some((prompt, Request { id, matching, by_id, .. })) = shown.choose(&mut self.dice).copied().cloned() else {
            return;
        };
        let mut event = self.mint.event(&self.model.answer_of(&prompt.kind).unwrap_or(REPLY.into()));
        event.payload = matching.clone().unwrap_or(event.payload);
        let named = matching.is_none() || self.dice.random();
        match self.machine.admit(&self.graph, event.clone(), named.then_some(&*id)) {
            Err(Refusal::NotOpen(_)) if is_late => {}
            Err(Refusal::NeedsId(_)) if !is_late && by_id && !named => {}
            Ok(record) if !is_late && (named || !by_id) => {
                self.model.answer(&prompt, event);
                self.submit(record);
            }
            other => panic!("the answer to {id} gave {other:?}"),
        }
    }

    fn answer_early(&mut self) {
        let Some(call) = self.model.calls.choose(&mut self.dice) else { return };
        let Some(Op::Wait(wait)) = call.plan[call.committed..].choose(&mut self.dice) else { return };
        let Some(payload) = wait.matching.clone().filter(|_| wait.prompt.is_some()) else { return };
        let event = Event { kind: REPLY.into(), payload };
        let record = self.machine.admit(&self.graph, event.clone(), None).unwrap();
        self.model.held.push(Parcel { event, place: Place::default() });
        self.model.early_answers += 1;
        self.submit(record);
    }

    fn submit_stale(&mut self, what: Happening) {
        self.model.seen.insert("stale");
        self.submit(what);
        assert_eq!(self.audit.last_commands(), [], "a stale record had an effect");
    }

    fn submit(&mut self, what: Happening) {
        let (record, mut commands) = (Record { at: Timestamp(self.model.now), what }, Vec::new());
        self.machine.apply(&self.graph, record.clone(), &mut commands);
        self.carry_out(record, commands);
    }

    fn carry_out(&mut self, record: Record, commands: Vec<Command>) {
        self.audit.journal(record, &commands);
        for command in commands {
            match command {
                Command::Execute(work) => self.execute(work),
                Command::Invoke(invocation) => self.invoke(*invocation),
                Command::Abort(call) => drop(self.tickets.remove(&call)),
                Command::Show(entry) => {
                    if let Item::Ended(_) = entry.item {
                        assert!(self.tickets.is_empty(), "calls go on after the end");
                    }
                    self.audit.shown(*entry, &mut self.model);
                }
                Command::Abandon { .. } => panic!("no workflow here has a child"),
                Command::Began { .. } => {}
                Command::Settled { call, verdict, .. } => {
                    self.parked.remove(&call);
                    self.model.settled(call, verdict);
                }
            }
        }
        self.audit.compare(&self.graph, &self.machine, &mut self.model);
        // Only an exclusive call, which must itself be at work, may keep another's commit waiting.
        for call in self.model.calls.iter().filter(|call| call.phase == Phase::Working && self.model.outcome.is_none())
        {
            let holds_back =
                |other: &crate::model::Call| self.model.flow.steps[other.step].exclusive && other.id != call.id;
            assert!(
                self.tickets.contains_key(&call.id.unwrap()) || self.model.working().any(holds_back),
                "{call:?} hangs"
            );
        }
    }

    fn execute(&mut self, work: stepwell_core::Work) {
        let (id, spec) = (work.ticket.0, self.model.flow.steps[work.step.0 as usize].clone());
        let call = self.model.executing(&work);
        if call.plan.is_empty() {
            call.plan = plan(&mut self.dice, &mut self.mint, &spec, id.0);
        }
        self.tickets.insert(id, work.ticket);
        let guest = match self.parked.remove(&id) {
            Some(mut guest) => {
                guest.execution.resume(work);
                self.model.seen.insert("in place");
                guest
            }
            None => {
                let execution = Execution::new(self.graph.clone(), None, work);
                Guest { execution, plan: call.plan.clone(), at: 0, read: Value::Null }
            }
        };
        self.guests.push(guest);
    }

    fn invoke(&mut self, invocation: Invocation) {
        let Invocation { ticket, call, idempotency_key, .. } = &invocation;
        let done = &self.model.call(ticket.0).results;
        assert!(!done.contains_key(&call.method.parse().unwrap()), "a resource call was doubled");
        let name = (ticket.0, call.method.clone(), call.arguments.to_string());
        let is_known = self.keys.values().any(|key| key == idempotency_key);
        assert_eq!(self.keys.insert(name, idempotency_key.clone()).as_ref(), is_known.then_some(idempotency_key));
        let is_resumed = matches!(self.audit.records().last().unwrap().what, Happening::Resumed { .. });
        assert_eq!(invocation.repeated, is_resumed);
        self.tickets.insert(ticket.0, *ticket);
        self.invocations.push(invocation);
    }
}
