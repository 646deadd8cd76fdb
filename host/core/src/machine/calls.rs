//! Calls, from their step's queue to their end.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::batch::{Member, Scope};
use super::commit::Then;
use super::{Chain, Turn};
use crate::graph::StepId;
use crate::{
    CallId, Command, Commit, Ending, Event, Failure, Limit, Name, Recording, RequestId, ResourceCall, Ticket,
    Timestamp, Usage, Verdict,
};

/// One step on one input.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Call {
    pub step: StepId,
    pub input: Arc<[Event]>,
    /// The scope that it keeps open.
    pub scope: Scope,
    /// The scope of what it emits: its own, unless `collect` has moved it out.
    pub output_scope: Scope,
    pub chain: Chain,
    pub phase: Phase,
    /// From 1.
    pub attempt: u32,
    /// Whether the present attempt has been counted against the run's budget.
    pub counted: bool,
    /// The attempt that its retry policy counts from, and when that began.
    pub first: Option<(u32, Timestamp)>,
    /// How many commands have been given for it.
    pub commands: u32,
    /// The run's working time when the last was.
    pub worked_before: u64,
    pub recording: Option<Arc<Recording>>,
    /// What its present execution has published, by kind. That shares the recording, so adding to it would copy it.
    pub published: BTreeMap<Name, u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Phase {
    Queued,
    Executing,
    Invoking(Box<ResourceCall>),
    /// Its commit waits for an `exclusive` call.
    HeldBack(Box<(Commit, Then)>),
    Waiting(RequestId),
    Backoff(Timestamp),
    /// Its child run waits, perhaps until then.
    Suspended(Option<Timestamp>),
}

/// One step's share of a run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Lane {
    /// May name calls that have been cancelled.
    pub queue: VecDeque<CallId>,
    pub active: u32,
    pub usage: Usage,
}

impl Call {
    pub fn is_executing(&self) -> bool {
        matches!(self.phase, Phase::Executing)
    }

    pub fn holds_worker(&self) -> bool {
        matches!(self.phase, Phase::Executing | Phase::Invoking(_) | Phase::HeldBack(_))
    }

    fn weight(&self) -> u64 {
        self.input.iter().map(Event::weight).sum::<u64>() + self.recording.as_ref().map_or(0, |record| record.weight)
    }
}

impl Turn<'_> {
    pub(super) fn call(&mut self, id: CallId) -> &mut Call {
        self.run.calls.get_mut(&id).expect("the call is live")
    }

    /// The call of `ticket`, unless a later command or a cancellation has overtaken it.
    pub(super) fn current(&self, Ticket(id, commands): Ticket) -> Option<&Call> {
        self.run.calls.get(&id).map(|call| &**call).filter(|call| call.commands == commands)
    }

    fn lane(&mut self, step: StepId) -> &mut Lane {
        self.run.lanes[step.0 as usize].get_or_insert_default()
    }

    pub(super) fn add_call(&mut self, step: StepId, input: Arc<[Event]>, scope: Scope, chain: Chain) {
        self.run.last_call += 1;
        let id = CallId(self.run.last_call);
        let call = Call {
            step,
            input,
            scope,
            output_scope: scope,
            chain,
            phase: Phase::Queued,
            attempt: 1,
            counted: false,
            first: None,
            commands: 0,
            worked_before: 0,
            recording: None,
            published: BTreeMap::new(),
        };
        self.run.weight += call.weight();
        self.run.calls.insert(id, Box::new(call));
        self.hold(scope, Some(Member::Call(id)));
        self.enqueue(id);
    }

    pub(super) fn enqueue(&mut self, id: CallId) {
        let call = self.call(id);
        call.phase = Phase::Queued;
        let step = call.step;
        self.lane(step).queue.push_back(id);
        self.wake(step);
    }

    pub(super) fn wake(&mut self, step: StepId) {
        if self.ready.back() != Some(&step) {
            self.ready.push_back(step);
        }
    }

    /// Begins every call that has a free worker.
    pub(super) fn schedule(&mut self) {
        while let Some(step) = self.ready.pop_front() {
            let options = &self.graph[step].options;
            while !self.is_over() && self.lane(step).active < options.workers() {
                let Some(&id) = self.lane(step).queue.front() else { break };
                if self.run.calls.contains_key(&id) {
                    if options.is_exclusive() && self.run.exclusive.is_some() {
                        if !self.run.next_exclusive.contains(&step) {
                            self.run.next_exclusive.push_back(step);
                        }
                        break;
                    }
                    if !self.begin(id, step) {
                        break;
                    }
                }
                self.lane(step).queue.pop_front();
            }
        }
    }

    /// False if the run has no attempts left.
    fn begin(&mut self, id: CallId, step: StepId) -> bool {
        if !self.call(id).counted {
            if self.run.usage.calls >= self.run.budget.calls {
                let what = format!("the run would make too many calls, the next to step `{}`", self.graph[step].name);
                let mut failure = Failure::past(Limit::RunCalls, self.run.budget.calls, what);
                failure.step = Some(self.graph[step].name.clone());
                self.end(Ending::Failed(failure));
                return false;
            }
            self.count(step, Usage { calls: 1, ..Usage::default() });
        }
        self.lane(step).active += 1;
        self.run.active += 1;
        if self.graph[step].options.is_exclusive() {
            self.run.exclusive = Some(id);
        }
        let now = self.run.now;
        let call = self.call(id);
        let attempt = call.attempt;
        call.counted = true;
        call.first.get_or_insert((attempt, now));
        self.commands.push(Command::Began { call: id, step, attempt });
        self.execute(id);
        true
    }

    pub(super) fn execute(&mut self, id: CallId) {
        self.record_published(id);
        let budget = self.run.budget;
        let work = self.next_command(id, Phase::Executing).work(id, budget);
        self.commands.push(Command::Execute(work));
    }

    /// Readies a call for a new command, which overtakes any before it.
    pub(super) fn next_command(&mut self, id: CallId, phase: Phase) -> &Call {
        let worked = self.run.worked;
        let call = self.call(id);
        (call.phase, call.worked_before, call.commands) = (phase, worked, call.commands.wrapping_add(1));
        call
    }

    pub(super) fn count(&mut self, step: StepId, usage: Usage) {
        self.run.usage += usage;
        self.lane(step).usage += usage;
    }

    /// The call's last command took `micros`.
    pub(super) fn worked(&mut self, id: CallId, micros: u64) {
        self.run.worked = self.call(id).worked_before.saturating_add(micros).max(self.run.worked);
    }

    pub(super) fn record(&mut self, id: CallId, change: impl FnOnce(&mut Recording)) {
        let recording = Arc::make_mut(self.call(id).recording.get_or_insert_default());
        let before = recording.weight;
        change(recording);
        let after = recording.weight;
        self.run.weight = self.run.weight + after - before;
    }

    pub(super) fn record_published(&mut self, id: CallId) {
        for (kind, count) in std::mem::take(&mut self.call(id).published) {
            self.record(id, |recording| *recording.open.published.entry(kind).or_default() += count);
        }
    }

    pub(super) fn settled(&mut self, id: CallId, verdict: Verdict) {
        let &mut Call { step, attempt, .. } = self.call(id);
        self.commands.push(Command::Settled { call: id, step, attempt, verdict });
    }

    /// Gives back the call's worker. The caller then puts it in another phase, or removes it.
    pub(super) fn free_worker(&mut self, id: CallId, verdict: Verdict) {
        self.settled(id, verdict);
        let step = self.call(id).step;
        self.lane(step).active -= 1;
        self.run.active -= 1;
        if self.run.exclusive == Some(id) {
            self.run.exclusive = None;
            self.ready.extend(self.run.next_exclusive.drain(..));
        }
        self.wake(step);
    }

    /// Forgets a call, but does not release its scope.
    pub(super) fn forget_call(&mut self, id: CallId) -> Box<Call> {
        self.forget_child(id, true);
        let call = self.run.calls.remove(&id).expect("the call is live");
        self.run.weight -= call.weight();
        call
    }

    pub(super) fn remove_call(&mut self, id: CallId) {
        let scope = self.forget_call(id).scope;
        self.release(scope, Some(Member::Call(id)));
    }

    /// Stops and forgets a call whose batch is being taken down.
    pub(super) fn cancel_call(&mut self, id: CallId) {
        if self.call(id).holds_worker() {
            self.commands.push(Command::Abort(id));
            self.free_worker(id, Verdict::Cancelled);
        }
        match self.forget_call(id).phase {
            Phase::Waiting(request) => drop(self.close_request(request)),
            Phase::Backoff(until) | Phase::Suspended(Some(until)) => drop(self.run.timers.remove(&(until, id))),
            _ => {}
        }
    }

    pub(super) fn fire_timers(&mut self) {
        while let Some(&(at, id)) = self.run.timers.first().filter(|(at, _)| *at <= self.run.now) {
            self.run.timers.remove(&(at, id));
            match self.call(id).phase {
                Phase::Waiting(request) => self.end_wait(request, None),
                _ => self.enqueue(id),
            }
        }
    }
}
