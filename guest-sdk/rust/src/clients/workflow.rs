//! The client of another workflow.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Line;
use crate::private::Result;

/// Another workflow. See [`Context::workflow`](crate::Context::workflow).
#[derive(Debug)]
pub struct Workflow<'a>(pub(super) Line<'a>);

impl Workflow<'_> {
    /// Runs it as a child of this run, from the fields of its start event to its result.
    pub fn run<T: DeserializeOwned>(&mut self, input: impl Serialize) -> Result<T> {
        self.0.call("run", input)
    }
}
