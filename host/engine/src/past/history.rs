//! A run's calls, read back from its journal.

use std::collections::{HashMap, VecDeque};

use serde::Serialize;
use stepwell_core::{Change, Command, End, Happening, Need};

use crate::journal::Fold;
use crate::{CallId, Error, Event, Failure, Json, Name, Run, StepError, Timestamp, Usage, Verdict, Workflow};

/// One stretch of a call's work: until it committed, began a wait, failed, conflicted or was cancelled.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct CallRecord {
    /// The point just after it, for [`Run::at`] and [`Run::fork`].
    pub at: u64,
    /// When it began.
    pub began: Timestamp,
    /// When it ended.
    pub time: Timestamp,
    /// The call.
    pub call: CallId,
    /// Its step.
    pub step: Name,
    /// The attempt, from 1.
    pub attempt: u32,
    /// What came of it.
    pub verdict: Verdict,
    /// The events that it was called with.
    pub input: Vec<Event>,
    /// The events that it committed: sent, returned, or as a prompt.
    pub output: Vec<Event>,
    /// The state changes that it committed.
    pub changes: Vec<StateChange>,
    /// The resource calls that it made.
    pub resources: Vec<ResourceUse>,
    /// Why the step failed, if it did before it could try to commit.
    pub failure: Option<Box<Failure>>,
    /// The head and tail of what it printed. A step that goes on after a wait prints again what it had printed.
    pub logs: String,
    /// Its fuel, memory and time.
    pub usage: Usage,
}

/// One change to the state.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct StateChange {
    /// `set`, `delete`, `add`, `append` or `merge`.
    pub change: &'static str,
    /// The keys from the root.
    pub path: Vec<String>,
    /// What it was done with.
    pub value: Option<Json>,
}

/// One resource call.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ResourceUse {
    /// The resource.
    pub resource: Name,
    /// Its method.
    pub method: String,
    /// What the step passed.
    pub arguments: Json,
    /// Its idempotency key.
    pub key: String,
    /// What it gave. With no `error` either, it was cut off.
    pub result: Option<Json>,
    /// How it failed.
    pub error: Option<StepError>,
}

/// A reader of a run's calls, in the order in which they ended.
pub struct History {
    fold: Fold,
    workflow: Workflow,
    open: HashMap<CallId, (u32, CallRecord)>,
    ready: VecDeque<CallRecord>,
}

impl Run {
    /// Each of its calls so far. This needs a store.
    pub async fn history(&self) -> Result<History, Error> {
        let (fold, workflow) = (self.driver.fold()?, self.driver.workflow.clone());
        self.driver.flush().await?;
        Ok(History { fold, workflow, open: HashMap::new(), ready: VecDeque::new() })
    }
}

impl History {
    /// The next call, or `None` after the last so far. Asking again gives those that have been stored since.
    pub async fn next(&mut self) -> Result<Option<CallRecord>, Error> {
        while self.ready.is_empty() {
            let Some(record) = self.fold.next().await? else {
                self.fold.look_again();
                break;
            };
            let time = record.at;
            self.note(&record.what);
            for command in self.fold.apply(record) {
                self.follow(command, time);
            }
        }
        Ok(self.ready.pop_front())
    }

    fn note(&mut self, what: &Happening) {
        let (Happening::Executed { ticket, .. } | Happening::Returned { ticket, .. }) = what else { return };
        let Some((_, call)) = self.open.get_mut(&ticket.0).filter(|(commands, _)| *commands == ticket.1) else {
            return;
        };
        match what {
            Happening::Returned { result, tokens, fuel, .. } => {
                call.usage.fuel = call.usage.fuel.saturating_add(*fuel);
                call.usage.tokens += *tokens;
                if let Some(last) = call.resources.last_mut() {
                    (last.result, last.error) = (result.clone().ok(), result.clone().err());
                }
            }
            Happening::Executed { usage, end, logs, .. } => {
                call.logs = if let End::Failed(failure) = end { &failure.logs } else { logs }.clone();
                call.usage += *usage;
                call.failure = if let End::Failed(failure) = end { Some(failure.clone()) } else { None };
                (call.output, call.changes) = effects(end);
            }
            _ => {}
        }
    }

    fn follow(&mut self, command: Command, time: Timestamp) {
        match command {
            Command::Execute(work) => {
                let call = || CallRecord {
                    at: 0,
                    began: time,
                    logs: String::new(),
                    time,
                    call: work.ticket.0,
                    step: self.workflow.0.graph[work.step].name.clone(),
                    attempt: work.attempt,
                    verdict: Verdict::Cancelled,
                    input: work.input.to_vec(),
                    output: Vec::new(),
                    changes: Vec::new(),
                    resources: Vec::new(),
                    failure: None,
                    usage: Usage::default(),
                };
                self.open.entry(work.ticket.0).or_insert_with(|| (0, call())).0 = work.ticket.1;
            }
            Command::Invoke(invocation) => {
                let Some((commands, call)) = self.open.get_mut(&invocation.ticket.0) else { return };
                let stepwell_core::ResourceCall { resource, method, arguments } = invocation.call;
                let key = invocation.idempotency_key;
                call.resources.push(ResourceUse { resource, method, arguments, key, result: None, error: None });
                *commands = invocation.ticket.1;
            }
            Command::Settled { call: id, verdict, .. } => {
                let Some((commands, mut call)) = self.open.remove(&id) else { return };
                (call.at, call.time, call.verdict) = (self.fold.records, time, verdict);
                // A call that was cancelled goes on from where it was if its run is resumed.
                if verdict == Verdict::Cancelled {
                    self.open.insert(
                        id,
                        (commands, CallRecord { resources: vec![], usage: Usage::default(), ..call.clone() }),
                    );
                }
                if !matches!(verdict, Verdict::Committed | Verdict::Waiting) {
                    (call.output, call.changes) = (Vec::new(), Vec::new());
                }
                self.ready.push_back(call);
            }
            _ => {}
        }
    }
}

/// The events and the changes that an execution asks to commit.
pub(super) fn effects(end: &End) -> (Vec<Event>, Vec<StateChange>) {
    let (commit, last) = match end {
        End::Done { commit, output } => (commit, output.events()),
        End::Needs(need) if let Need::Wait { commit, wait } = &**need => (commit, wait.prompt.as_slice()),
        End::Needs(_) | End::Failed(_) => return Default::default(),
    };
    let changes = commit.changes.iter().map(|(path, change)| {
        let (change, value) = match change {
            Change::Set(value) => ("set", Some(value)),
            Change::Delete => ("delete", None),
            Change::Add(value) => ("add", Some(value)),
            Change::Append(value) => ("append", Some(value)),
            Change::Merge(value) => ("merge", Some(value)),
        };
        StateChange { change, path: path.clone(), value: value.cloned() }
    });
    (commit.sent.iter().map(|(event, _)| event).chain(last).cloned().collect(), changes.collect())
}

impl std::fmt::Debug for History {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("History").field("at", &self.fold.records).finish_non_exhaustive()
    }
}
