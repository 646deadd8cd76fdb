//! What a run shows to its readers.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{CallId, Event, Failure, Json, Name, Timestamp, Usage, Verdict, kinds};

/// One entry of a run's stream.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Entry {
    /// Its place in the stream, from 0. A preview or a traced entry has no place of its own, and has that of the next.
    pub number: u64,
    /// When it happened.
    pub at: Timestamp,
    /// What happened.
    pub item: Item,
}

impl Entry {
    #[doc(hidden)]
    pub fn new(number: u64, at: Timestamp, item: Item) -> Self {
        Self { number, at, item }
    }
}

/// What an entry of the stream says.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Item {
    /// A step published an event. Its attempt may still fail.
    #[non_exhaustive]
    Published {
        /// The step.
        step: Name,
        /// Its call.
        call: CallId,
        /// The attempt, from 1.
        attempt: u32,
        /// What it published.
        event: Event,
    },
    /// The run asks a question.
    Request(Request),
    /// Something was dropped that the workflow's author may have wanted.
    Warning(String),
    /// The run ended. Nothing follows, unless it is resumed.
    Ended(Ending),
    /// A piece of what a resource is producing, such as a model's tokens. It is live only, and its call may still fail.
    Preview(Trace, String),
    /// Only in a traced run: a call took a worker.
    Began(Trace),
    /// Only in a traced run: what came of a call's work, and what its last execution used.
    Settled(Trace, Verdict, Usage),
}

/// Which call a preview or a traced entry is about.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Trace {
    /// The step.
    pub step: Name,
    /// Its call.
    pub call: CallId,
    /// The attempt, from 1.
    pub attempt: u32,
}

impl Trace {
    #[doc(hidden)]
    pub fn new(step: Name, call: CallId, attempt: u32) -> Self {
        Self { step, call, attempt }
    }
}

/// A question that a run has open.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Request {
    /// What an answer names it by.
    pub id: String,
    /// The step that asks.
    pub step: Name,
    /// The kind of its prompt, if it has one.
    pub kind: Option<Name>,
    /// The fields of its prompt.
    pub payload: Option<Json>,
    /// The kinds that answer it.
    pub answers: Vec<Name>,
    /// Fields that the answer must equal.
    pub matching: Option<Json>,
    /// Whether the answer must name its id.
    pub by_id: bool,
    /// When the step stops waiting.
    pub deadline: Option<Timestamp>,
    /// For a child run's question, the schemas of the kinds that answer it: this workflow does not have them.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub schemas: BTreeMap<Name, Value>,
}

/// How a run ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Ending {
    /// With this stop event.
    Completed(Event),
    /// With a failure that nothing handled.
    Failed(Box<Failure>),
    /// Someone cancelled it.
    Cancelled,
}

impl Ending {
    /// The stop event's payload; for the plain `StopEvent`, its `result` field.
    pub fn result(&self) -> Option<Json> {
        #[derive(Deserialize)]
        struct Stop {
            result: Option<Json>,
        }
        match self {
            Self::Completed(event) if &*event.kind == kinds::STOP => {
                let result = event.payload.parse::<Stop>().ok().and_then(|stop| stop.result);
                Some(result.unwrap_or_else(|| Value::Null.into()))
            }
            Self::Completed(event) => Some(event.payload.clone()),
            Self::Failed(_) | Self::Cancelled => None,
        }
    }
}
