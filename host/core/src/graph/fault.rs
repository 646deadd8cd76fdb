//! A reason why a workflow cannot run.

use serde::Serialize;

/// A reason why a workflow cannot run, and what to do about it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[error("{message}{} {remedy}", if .message.ends_with('?') { "" } else { "." })]
#[non_exhaustive]
pub struct Fault {
    /// The check that found it, such as `unconsumed` or `dead_end`.
    pub check: &'static str,
    /// What is wrong.
    pub message: String,
    /// How to mend it.
    pub remedy: String,
}

impl Fault {
    #[doc(hidden)]
    pub fn new(check: &'static str, message: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { check, message: message.into(), remedy: remedy.into() }
    }
}
