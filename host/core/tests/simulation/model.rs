//! What a run should do with its calls, worked out naively from their plans. It never looks inside the machine.

use std::collections::{BTreeMap, BTreeSet};

use stepwell_core::{CallId, Cause, Event, Json, Name, Output, Verdict, Wait, Work, kinds};

use crate::guest::Op;
use crate::routing::{Batch, Parcel, Place};
use crate::workflows::Workflow;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Phase {
    #[default]
    Ready,
    Working,
    Backoff(u64),
    Waiting(Wait, Option<u64>),
}

#[derive(Debug, Default)]
pub struct Call {
    /// Known once it has begun.
    pub id: Option<CallId>,
    pub step: usize,
    pub input: Vec<Event>,
    pub place: Place,
    /// Where its events go.
    pub out: Place,
    pub phase: Phase,
    pub plan: Vec<Op>,
    /// How much of its plan has been committed.
    pub committed: usize,
    pub failures: u32,
    /// The number of its last wait, among all of the run.
    pub waiting_since: u64,
    /// Why its last execution failed.
    pub failing: Option<Cause>,
    pub conflicted: bool,
    /// These three are by place in the plan.
    pub results: BTreeMap<usize, Json>,
    pub answers: BTreeMap<usize, Option<Event>>,
    pub published: BTreeSet<usize>,
    pub collected: Option<Option<Vec<Event>>>,
}

#[derive(Debug, PartialEq)]
pub enum Outcome {
    Completed(Event),
    Failed(Cause),
    Cancelled,
}

#[derive(Default)]
pub struct Model {
    pub flow: Workflow,
    pub now: u64,
    /// Oldest first, as are all the lists here.
    pub calls: Vec<Call>,
    pub batches: Vec<Batch>,
    pub last_batch: u64,
    pub waits: u64,
    pub early_answers: u64,
    /// What `all` steps and `collect` keep, by step.
    pub shelved: Vec<(usize, Parcel)>,
    pub buffered: Vec<(usize, Parcel)>,
    /// Events that came before their wait.
    pub held: Vec<Parcel>,
    pub questions: Vec<Parcel>,
    pub counters: BTreeMap<&'static str, u64>,
    pub warnings: usize,
    /// Calls at work that the machine must now stop.
    pub doomed: BTreeSet<CallId>,
    pub outcome: Option<Outcome>,
    /// What kinds of thing have happened.
    pub seen: BTreeSet<&'static str>,
}

impl Model {
    pub fn find(&self, id: CallId) -> usize {
        self.calls.iter().position(|call| call.id == Some(id)).unwrap_or_else(|| panic!("call {id} is over"))
    }

    pub fn call(&mut self, id: CallId) -> &mut Call {
        let at = self.find(id);
        &mut self.calls[at]
    }

    pub fn expect_call(&mut self, step: usize, input: Vec<Event>, place: Place) {
        self.calls.push(Call { step, input, out: place.clone(), place, ..Call::default() });
    }

    /// A new call must be the oldest that its step is owed.
    pub fn executing(&mut self, work: &Work) -> &mut Call {
        let (id, step) = (work.ticket.0, work.step.0 as usize);
        if self.calls.iter().all(|call| call.id != Some(id)) {
            let owed = self.calls.iter_mut().find(|call| call.id.is_none() && call.step == step);
            let call = owed.unwrap_or_else(|| panic!("nothing called for {work:?}"));
            let mut input = work.input.to_vec();
            if input.first().is_some_and(|event| &*event.kind == kinds::STEP_FAILED) {
                #[derive(serde::Deserialize)]
                struct Failed {
                    input: Vec<Event>,
                }
                assert_eq!(input[0].payload.parse::<Failed>().unwrap().input, call.input);
                call.input = std::mem::take(&mut input);
            } else {
                assert_eq!(input, call.input, "the input of step {step}");
            }
            call.id = Some(id);
        }
        let call = self.call(id);
        assert!(matches!(call.phase, Phase::Ready | Phase::Working), "it ran too early: {call:?}");
        call.phase = Phase::Working;
        call
    }

    pub fn settled(&mut self, id: CallId, verdict: Verdict) {
        if verdict == Verdict::Cancelled {
            return assert!(self.doomed.remove(&id) || self.outcome.is_some(), "call {id} was still wanted");
        }
        let at = self.find(id);
        assert_eq!(self.calls[at].phase, Phase::Working);
        match verdict {
            Verdict::Committed | Verdict::Waiting => self.commit(at),
            Verdict::Conflicted => {
                assert!(!self.flow.steps[self.calls[at].step].exclusive, "an exclusive call met a conflict");
                assert!(self.uncommitted(at).iter().any(|op| matches!(op, Op::Set(..))));
                self.calls[at].conflicted = true;
                self.seen.insert("conflicted");
            }
            Verdict::Retrying(cause) | Verdict::Failed(cause) => assert_eq!(verdict, self.fail(at, cause)),
            _ => panic!("the model does not know {verdict:?}"),
        }
        self.close_batches();
    }

    /// The plan from its last commit to its next.
    fn uncommitted(&self, at: usize) -> Vec<Op> {
        let rest = &self.calls[at].plan[self.calls[at].committed..];
        rest[..=rest.iter().position(|op| matches!(op, Op::Wait(_) | Op::Return(_))).unwrap()].to_vec()
    }

    /// Whether it would emit an event that only a join takes, outside that join's batch.
    fn is_astray(&self, at: usize) -> bool {
        self.uncommitted(at).iter().any(|op| match op {
            Op::Send(event, None) | Op::Return(Output::One(event)) => self.is_lost(&event.kind, &self.calls[at].out),
            _ => false,
        })
    }

    fn commit(&mut self, at: usize) {
        assert!(self.calls[at].failing.is_none() && !self.is_astray(at), "it should have failed");
        let (ops, step, out) = (self.uncommitted(at), self.calls[at].step, self.calls[at].out.clone());
        let holder = self.working().find(|call| self.flow.steps[call.step].exclusive).map(|call| call.id);
        let may_write = holder.is_none_or(|holder| holder == self.calls[at].id);
        self.calls[at].committed += ops.len();
        self.calls[at].conflicted = false;
        for op in ops {
            match op {
                Op::Set(_, key) | Op::Add(key) => {
                    assert!(may_write, "the state changed under an exclusive call");
                    *self.counters.entry(key).or_default() += 1;
                }
                Op::Send(event, target) => self.route(Parcel { event, place: out.clone() }, target),
                Op::Wait(wait) => self.begin_wait(at, wait),
                Op::Return(output) => {
                    match output {
                        Output::Nothing => {}
                        Output::One(event) => self.route(Parcel { event, place: out.clone() }, None),
                        Output::Batch(events) => self.fan_out(step, events, &out),
                    }
                    self.calls.remove(at);
                }
                _ => {}
            }
        }
    }

    fn fail(&mut self, at: usize, cause: Cause) -> Verdict {
        let astray = self.is_astray(at).then_some(Cause::BadEvent);
        let call = &mut self.calls[at];
        assert_eq!(Some(cause), call.failing.take().or(astray));
        assert!(cause != Cause::Conflict || call.conflicted);
        self.seen.extend(
            [(Cause::BadEvent, "bad-event"), (Cause::Conflict, "conflict")]
                .iter()
                .filter(|c| c.0 == cause)
                .map(|c| c.1),
        );
        let (spec, committed) = (&self.flow.steps[call.step], call.committed);
        call.results.retain(|&op, _| op < committed);
        call.published.retain(|&op| op < committed);
        (call.failures, call.phase, call.conflicted) = (call.failures + 1, Phase::Ready, false);
        if cause == Cause::StepError && call.failures < spec.attempts {
            if spec.delay > 0 {
                call.phase = Phase::Backoff(self.now + (spec.delay << (call.failures - 1)));
            }
            self.seen.insert("retried");
            return Verdict::Retrying(cause);
        }
        let mut place = Place { scope: call.place.scope.clone(), ..call.out.clone() };
        let has_room =
            |handler: &usize| place.recoveries.get(handler).unwrap_or(&0) < &self.flow.steps[*handler].recoveries;
        match spec.handler.filter(has_room) {
            Some(handler) => {
                *place.recoveries.entry(handler).or_default() += 1;
                let input = self.calls.remove(at).input;
                self.expect_call(handler, input, place);
                self.seen.insert("recovered");
            }
            None => (call.failures, self.outcome) = (0, Some(Outcome::Failed(cause))),
        }
        Verdict::Failed(cause)
    }

    pub fn working(&self) -> impl Iterator<Item = &Call> {
        self.calls.iter().filter(|call| call.phase == Phase::Working)
    }

    /// No step has more calls at work than it may, or fewer than it could.
    pub fn check_workers(&self) {
        let exclusive = self.working().filter(|call| self.flow.steps[call.step].exclusive).count();
        assert!(exclusive <= 1, "two exclusive calls are at work");
        for call in &self.calls {
            let (spec, busy) = (&self.flow.steps[call.step], self.working().filter(|c| c.step == call.step).count());
            assert!(busy <= spec.workers);
            let is_blocked = busy == spec.workers || spec.exclusive && exclusive == 1;
            assert!(call.phase != Phase::Ready || is_blocked, "this call never began: {call:?}");
        }
    }

    pub fn answer_of(&self, request: &Name) -> Option<Name> {
        self.flow.questions.iter().find(|(kind, _)| kind == request).map(|(_, answer)| answer.clone())
    }
}
