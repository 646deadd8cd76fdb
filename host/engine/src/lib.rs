//! Event-driven workflows whose steps are WebAssembly components that nobody has to trust.
//!
//! Each call of a step gets a fresh instance, a fuel budget and only what the operator granted. The engine owns the
//! state, the routing and every contact with the outside.
//!
//! ```no_run
//! use serde_json::json;
//! use stepwell::{Engine, Methods};
//!
//! # async fn example() -> Result<(), stepwell::Error> {
//! let tickets = Methods::new().on("title", async |id: u32| Ok::<_, String>(format!("ticket {id}")));
//! let engine = Engine::builder().resource("tickets", tickets).build()?;
//! let workflow = engine.load("steps/terraform-check").await?;
//! let run = workflow.start(json!({})).await?;
//! while let Some(entry) = run.events().next().await {
//!     println!("{:?}", entry.item);
//! }
//! let report = run.finish().await?;
//! println!("{} after {} calls", report.status, report.usage.calls);
//! # Ok(())
//! # }
//! ```
//!
//! | Type | Lives for | Is made by |
//! |---|---|---|
//! | [`Engine`] | the process | [`Engine::builder`] |
//! | [`Workflow`] | as long as it or a run of it is held | [`Engine::load`], from a folder, a [`Manifest`] or a [`Component`] |
//! | [`Run`] | as long as it is held, or has work | [`Workflow::start`] or [`Workflow::open`] |
//!
//! A step acts on the world only through a [`Resource`], and an [`Observer`] is told of all work.
//!
//! Runs are kept in memory, unless the engine is given a [`store`].
//!
//! Calls run on the tokio runtime that started their run, which needs its timers enabled, and all cores only if it has
//! several threads. A busy step yields to the runtime every few milliseconds.
//!
//! The one feature, `sqlite`, is on by default and gives `store::Sqlite`.

#![warn(missing_docs, missing_debug_implementations)]

mod engine;
mod error;
mod journal;
mod manifest;
mod memory;
mod observer;
mod past;
mod resource;
mod run;
mod script;
pub mod store;
mod workflow;

pub use engine::{Engine, EngineBuilder};
pub use error::Error;
pub use manifest::{Component, Manifest, Mount, Source};
pub use observer::{
    Detail, ObservedCall, ObservedResourceCall, ObservedRun, Observer, ResourceOutcome, WorkflowObserver,
};
pub use past::{CallRecord, Difference, Fork, History, Moment, Replay, ResourceUse, StateChange};
pub use resource::{Lent, Methods, OpenError, Resource, ResourceCall, Secrets, Setting, Site};
#[doc(hidden)]
pub use run::detached;
pub use run::{Answer, Events, Open, Report, Run, Start};
pub use script::Language;
pub use stepwell_core::graph::{CheckOptions, Fault, Retry, StateAccess, StepOptions, Trigger, WiringCheck};
pub use stepwell_core::{
    Allowed, BatchProgress, CallId, Cause, Ending, Entry, Event, Failure, Item, Json, Limit, LimitError, Limits, Name,
    Progress, Refusal, Request, Role, Schema, SchemaError, Status, StepError, StepProgress, Timestamp, Tokens, Trace,
    Usage, Verdict, kinds, text,
};
pub use stepwell_sandbox::CompilerProcess;
pub use workflow::{ComponentOutline, KindOutline, Outline, StepOutline, Workflow};
