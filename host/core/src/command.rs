//! What the machine asks of whoever drives it.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::graph::StepId;
use crate::{CallId, Cause, ChildOrders, Entry, Event, Name, Recording, ResourceCall};

#[derive(Clone, Debug, PartialEq)]
pub enum Command {
    /// Run the step from the top, and journal `Executed`. A driver that kept the instance of the execution before
    /// may let that one go on instead.
    Execute(Work),
    /// Call a resource, and journal `Returned`.
    Invoke(Box<Invocation>),
    /// Stop whatever is being done for this call.
    Abort(CallId),
    /// Cancel the child run of this call, whose resource call has this idempotency key.
    Abandon { call: CallId, resource: Name, key: String },
    /// Add to the run's stream.
    Show(Box<Entry>),
    /// For tracing only: a call has taken a worker.
    Began { call: CallId, step: StepId, attempt: u32 },
    /// For tracing only: what came of a call's work.
    Settled { call: CallId, step: StepId, attempt: u32, verdict: Verdict },
}

/// Names one command, so that the answer to one that has been overtaken is ignored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Ticket(pub CallId, pub u32);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Work {
    pub ticket: Ticket,
    pub step: StepId,
    pub attempt: u32,
    pub input: Arc<[Event]>,
    pub recording: Option<Arc<Recording>>,
    /// What is left of `run_timeout`.
    pub time_left: Duration,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Invocation {
    pub ticket: Ticket,
    pub step: StepId,
    pub call: ResourceCall,
    /// The same whenever this resource call is made again, on any attempt.
    pub idempotency_key: String,
    /// It was asked for before, and nobody knows whether it happened.
    pub repeated: bool,
    /// What is left of `run_timeout`.
    pub time_left: Duration,
    pub attempt: u32,
    /// If the resource is another workflow. The driver then journals `Followed` as the child goes on.
    pub child: Option<ChildOrders>,
}

/// What came of a call's work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Verdict {
    /// It returned, and its changes and events took effect.
    Committed,
    /// It committed, and waits.
    Waiting,
    /// Another call changed what it read, so it runs again.
    Conflicted,
    /// It failed, and will be tried again.
    Retrying(Cause),
    /// It failed for good.
    Failed(Cause),
    /// Its batch or its run no longer needs it.
    Cancelled,
}
