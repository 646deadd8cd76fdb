//! Events, and the kinds that are built in.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Json;

/// The name of a kind, a step, a component or a run.
pub type Name = Arc<str>;

/// The built-in kinds.
pub mod kinds {
    /// Starts a run.
    pub const START: &str = "StartEvent";
    /// Ends a run with its `result` field.
    pub const STOP: &str = "StopEvent";
    /// A question for a person.
    pub const INPUT_REQUIRED: &str = "InputRequiredEvent";
    /// A person's answer.
    pub const HUMAN_RESPONSE: &str = "HumanResponseEvent";
    /// Goes to an error handler.
    pub const STEP_FAILED: &str = "StepFailedEvent";
}

/// A kind and a JSON object.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    /// The name that the engine routes by.
    pub kind: Name,
    /// The fields.
    pub payload: Json,
}

impl Event {
    /// What holding it costs, with the call or the buffer entry that holds it.
    pub(crate) fn weight(&self) -> u64 {
        self.payload.size() + self.kind.len() as u64 + 200
    }
}

/// What a kind means to the world outside a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// It stays inside.
    Plain,
    /// It starts the run.
    Start,
    /// It ends the run.
    Stop,
    /// It leaves the run as a question.
    Request,
    /// It may enter the run as an answer.
    Response,
}

impl Role {
    /// The role that a built-in name gives.
    pub(crate) fn of_builtin(kind: &str) -> Option<Self> {
        match kind {
            kinds::START => Some(Self::Start),
            kinds::STOP => Some(Self::Stop),
            kinds::INPUT_REQUIRED => Some(Self::Request),
            kinds::HUMAN_RESPONSE => Some(Self::Response),
            kinds::STEP_FAILED => Some(Self::Plain),
            _ => None,
        }
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
