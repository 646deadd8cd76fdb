//! The journal: everything that happens to a run, as data.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::graph::StepId;
use crate::state::Observed;
use crate::{
    Budget, Change, ChildNews, Event, Failure, Graph, Json, Name, Path, Segment, State, StepError, Ticket, Tokens,
    Usage,
};

/// Milliseconds since the Unix epoch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Timestamp(pub u64);

/// A call's number in its run, from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct CallId(pub u64);

/// A request's number in its run, from 1. Outside the run it is written `q1`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RequestId(pub u64);

impl fmt::Display for CallId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Display for RequestId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "q{}", self.0)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub at: Timestamp,
    pub what: Happening,
}

impl Record {
    /// Whether `graph` has every kind and step that it names. A machine may be given only records that fit.
    pub fn fits(&self, graph: &Graph) -> bool {
        let has = |kind: &Name| graph.kinds.contains_key(kind);
        let commits = |commit: &Commit| {
            let takes = |step: StepId, kind| {
                graph.steps.get(step.0 as usize).is_some_and(|step| step.trigger.kinds().contains(kind))
            };
            commit
                .sent
                .iter()
                .all(|(event, target)| has(&event.kind) && target.is_none_or(|step| takes(step, &event.kind)))
        };
        match &self.what {
            Happening::Started { event, .. } | Happening::Answered { event, .. } => has(&event.kind),
            Happening::Executed { end: End::Done { commit, output }, .. } => {
                commits(commit) && output.events().iter().all(|event| has(&event.kind))
            }
            Happening::Executed { end: End::Needs(need), .. } if let Need::Wait { commit, wait } = &**need => {
                commits(commit) && wait.kinds.iter().chain(wait.prompt.iter().map(|prompt| &prompt.kind)).all(has)
            }
            _ => true,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Happening {
    Started {
        run: Name,
        event: Event,
        state: State,
        budget: Budget,
    },
    /// An execution reached an end. `learned` is what it added to the attempt's recording.
    Executed {
        ticket: Ticket,
        learned: Option<Box<Segment>>,
        usage: Usage,
        end: End,
        /// What it printed, unless it failed: a failure has its own.
        #[serde(default, skip_serializing_if = "String::is_empty")]
        logs: String,
    },
    Published {
        ticket: Ticket,
        event: Event,
    },
    /// A resource call ended.
    Returned {
        ticket: Ticket,
        result: Result<Json, StepError>,
        micros: u64,
        #[serde(default, skip_serializing_if = "Tokens::is_zero")]
        tokens: Tokens,
        /// What guests of the resource's own burnt.
        #[serde(default, skip_serializing_if = "is_zero")]
        fuel: u64,
    },
    /// The child run of a resource call has done something.
    Followed {
        ticket: Ticket,
        news: Box<ChildNews>,
    },
    /// An answer came from outside, for a child run's question.
    AnsweredChild {
        event: Event,
        request: RequestId,
    },
    /// An answer came from outside, for this request or to be held.
    Answered {
        event: Event,
        request: Option<RequestId>,
    },
    /// Time has passed, so timers may be due.
    Ticked,
    Cancelled,
    /// Something outside any call ended the run.
    Failed(Box<Failure>),
    /// The records before this are another run's. This one goes on under its own id, perhaps with another state.
    Forked {
        run: Name,
        state: Option<State>,
    },
    /// A host took the run up again: after a failure, a cancellation or the loss of its last host.
    Resumed {
        budget: Budget,
    },
}

impl Happening {
    /// A resource call ended after `micros`, and has counted the tokens and the fuel in `used`.
    pub fn returned(ticket: Ticket, result: Result<Json, StepError>, micros: u64, used: Usage) -> Self {
        Self::Returned { ticket, result, micros, tokens: used.tokens, fuel: used.fuel }
    }
}

fn is_zero(fuel: &u64) -> bool {
    *fuel == 0
}

/// How an execution ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum End {
    Done {
        #[serde(default, skip_serializing_if = "Commit::is_empty")]
        commit: Commit,
        output: Output,
    },
    Failed(Box<Failure>),
    Needs(Box<Need>),
}

/// What an execution cannot go on without.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Need {
    Resource {
        call: ResourceCall,
        max_calls: u64,
        /// The resource is another workflow, so the call has a child run.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        is_child: bool,
    },
    Collect {
        buffer: String,
        kinds: Vec<Name>,
    },
    Wait {
        commit: Commit,
        wait: Wait,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ResourceCall {
    pub resource: Name,
    pub method: String,
    pub arguments: Json,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Wait<E = Event, J = Json> {
    /// Empty for a plain timer.
    pub kinds: Vec<Name>,
    pub matching: Option<J>,
    pub prompt: Option<E>,
    pub timeout_ms: Option<u64>,
    pub by_id: bool,
}

/// What takes effect together, or not at all.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Commit {
    pub changes: Vec<(Path, Change)>,
    pub guards: Vec<Observed>,
    /// Guards on reads from before a wait. Those are committed, so the call cannot execute again on a new value.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stale: Vec<Observed>,
    /// Each event, and the one step that it is for.
    pub sent: Vec<(Event, Option<StepId>)>,
}

impl Commit {
    fn is_empty(&self) -> bool {
        self.changes.is_empty() && self.sent.is_empty()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Output<E = Event> {
    Nothing,
    One(E),
    Batch(Vec<E>),
}

impl Output {
    pub fn events(&self) -> &[Event] {
        match self {
            Self::Nothing => &[],
            Self::One(event) => std::slice::from_ref(event),
            Self::Batch(events) => events,
        }
    }
}
