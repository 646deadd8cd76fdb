//! The semantics of a Stepwell run, with no I/O, clock or randomness of its own.
//!
//! This is plumbing: depend on `stepwell`, which re-exports all of it that is stable. The rest may change in any release.
//!
//! - A [`Graph`] is a workflow's checked wiring.
//! - A [`Machine`] is one run. It takes a [`Record`] and gives [`Command`]s, so a run is a fold over its journal.
//! - An [`Execution`] is one pass of a step over its input. Everything that the step learns from outside goes through
//!   it and into the attempt's [`Recording`], so the step can run again from the top and reach the same point.

mod command;
mod derived;
mod event;
mod execution;
mod failure;
pub mod graph;
mod json;
mod limits;
mod machine;
mod record;
mod recording;
mod schema;
mod state;
mod stream;
pub mod text;
mod usage;

pub use command::{Command, Invocation, Ticket, Verdict, Work};
pub use event::{Event, Name, Role, kinds};
pub use execution::{Execution, Halt, Reply, Stop};
pub use failure::{Allowed, Cause, Failure, StepError};
pub use graph::Graph;
pub use json::Json;
pub use limits::{Budget, Limit, LimitError, Limits};
pub use machine::{
    BatchProgress, ChildNews, ChildOrders, Driven, Machine, Order, Progress, Refusal, Standing, Status, StepProgress,
    Tally,
};
pub use record::{CallId, Commit, End, Happening, Need, Output, Record, RequestId, ResourceCall, Timestamp, Wait};
pub use recording::{Recording, Segment};
pub use schema::{Schema, SchemaError};
pub use state::{Change, Path, State, check_exact};
pub use stream::{Ending, Entry, Item, Request, Trace};
pub use usage::{Tokens, Usage};
