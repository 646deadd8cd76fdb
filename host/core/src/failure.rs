//! Why a call or a run failed.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Event, Json, Limit, Name, Usage};

/// The class of a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Cause {
    /// The step returned an error, or its state changes did not fit the state.
    StepError,
    /// The step panicked, exited, or trapped in a way that no other cause names.
    Panic,
    /// The step passed `fuel`.
    OutOfFuel,
    /// The step passed `memory`.
    OutOfMemory,
    /// The step recursed too deeply.
    StackOverflow,
    /// The step passed `timeout`, or the run passed `run_timeout`.
    Timeout,
    /// Another limit was passed.
    Limit,
    /// The step emitted an event that it did not declare, or one that does not fit its schema.
    BadEvent,
    /// Settling a write conflict would have repeated or changed a resource call.
    Conflict,
    /// Nothing is left to do, and nothing has ended the run.
    Stalled,
    /// An execution departed from its record.
    Diverged,
    /// The host is at fault, not the workflow.
    Host,
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// A failed call or run, with all that it takes to repair it. Its texts may hold a guest's own words.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct Failure {
    /// Its class.
    pub cause: Cause,
    /// The step at fault, unless the run as a whole is.
    pub step: Option<Name>,
    /// The subject, the numbers and the remedy.
    pub message: String,
    /// The limit that was passed.
    pub limit: Option<Limit>,
    /// The kind of a step's own error.
    pub kind: Option<String>,
    /// Whether the step thought that another attempt could succeed.
    pub retryable: bool,
    /// What the step attached to its error.
    pub details: Option<Json>,
    /// The events that the step was called with.
    pub input: Vec<Event>,
    /// How often it was tried.
    pub attempts: u32,
    /// What its last execution used.
    pub usage: Usage,
    /// What that execution was allowed.
    pub allowed: Option<Allowed>,
    /// The head and tail of what it wrote to stdout and stderr.
    pub logs: String,
    /// Its own frames, innermost first.
    pub backtrace: Vec<String>,
}

/// The limits that an execution ran under.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Allowed {
    /// `fuel`.
    pub fuel: u64,
    /// `memory`, in bytes.
    pub memory: u64,
    /// `timeout`.
    pub timeout_ms: u64,
}

impl Failure {
    /// A failure with nothing but a cause and a message.
    #[doc(hidden)]
    pub fn new(cause: Cause, message: impl Into<String>) -> Box<Self> {
        Box::new(Self {
            cause,
            step: None,
            message: message.into(),
            limit: None,
            kind: None,
            retryable: false,
            details: None,
            input: Vec::new(),
            attempts: 0,
            usage: Usage::default(),
            allowed: None,
            logs: String::new(),
            backtrace: Vec::new(),
        })
    }

    /// `what` passed `limit`, whose value is `value`.
    pub(crate) fn of_limit(limit: Limit, value: u64, what: impl fmt::Display, remedy: &str) -> Box<Self> {
        let cause = match limit {
            Limit::Fuel => Cause::OutOfFuel,
            Limit::Memory => Cause::OutOfMemory,
            Limit::Timeout | Limit::RunTimeout => Cause::Timeout,
            _ => Cause::Limit,
        };
        let mut failure = Self::new(cause, format!("{what}; the limit `{limit}` is {}. {remedy}", limit.show(value)));
        failure.limit = Some(limit);
        failure
    }

    /// `what` passed a limit that the operator can raise.
    #[doc(hidden)]
    pub fn past(limit: Limit, value: u64, what: impl fmt::Display) -> Box<Self> {
        Self::of_limit(limit, value, what, &limit.remedy(value))
    }

    pub(crate) fn of_step(step: &str, error: StepError) -> Box<Self> {
        let mut failure = Self::new(Cause::StepError, format!("step `{step}` failed: {}", error.message));
        (failure.kind, failure.retryable, failure.details) = (Some(error.kind), error.retryable, error.details);
        failure
    }
}

/// An error that a step can see and handle: its own, a resource's, or the host's refusal of a request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct StepError {
    /// A short word that retry policies and error handlers match on.
    pub kind: String,
    /// What went wrong.
    pub message: String,
    /// Whether another attempt could succeed.
    pub retryable: bool,
    /// Anything else that a handler may want.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "crate::json::present")]
    pub details: Option<Json>,
}

impl StepError {
    /// An error that another attempt would meet again.
    pub fn permanent(kind: impl Into<String>, message: impl Into<String>) -> Self {
        Self { kind: kind.into(), message: message.into(), retryable: false, details: None }
    }

    /// An error that another attempt might not meet.
    pub fn retryable(kind: impl Into<String>, message: impl Into<String>) -> Self {
        Self { retryable: true, ..Self::permanent(kind, message) }
    }
}
