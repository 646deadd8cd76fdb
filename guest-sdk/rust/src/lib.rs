//! Write Stepwell steps in Rust.
//!
//! A step is a function, and its signature is its wiring. Build the crate as a `cdylib` for `wasm32-wasip2`.
//!
//! ```
//! use stepwell_sdk::prelude::*;
//!
//! #[event(start)] struct Count { paths: Vec<String> }
//! #[event]        struct File { path: String }
//! #[event]        struct Counted { lines: usize }
//! #[event(stop)]  struct Total { lines: usize }
//!
//! #[step]
//! fn split(count: Count) -> Vec<File> {
//!     count.paths.into_iter().map(|path| File { path }).collect()
//! }
//!
//! #[step(workers = 8, retry(attempts = 3), mounts("input"))]
//! fn count(ctx: &mut Context, file: File) -> Result<Counted> {
//!     ctx.add("files", 1)?;
//!     Ok(Counted { lines: std::fs::read_to_string(format!("/input/{}", file.path))?.lines().count() })
//! }
//!
//! #[step]
//! fn total(all: Vec<Counted>) -> Total {
//!     Total { lines: all.iter().map(|file| file.lines).sum() }
//! }
//!
//! export_steps!(split, count, total);
//! # fn main() { assert_eq!(total(vec![Counted { lines: 2 }, Counted { lines: 3 }]).lines, 5); }
//! ```
//!
//! | A step that takes | runs |
//! |---|---|
//! | `A` | for each `A` |
//! | an `#[event] enum` of `A` and `B` | for each `A` and each `B` |
//! | `a: A, b: B` | for each pair from the same scope |
//! | `Vec<A>` | once for each batch, with its `A`s in source order |
//!
//! | A step that returns | emits |
//! |---|---|
//! | `A`, or an `#[event] enum` | that event |
//! | `Vec<A>`, which may be a variant of such an enum | a batch |
//! | `()` or `None` | nothing |
//! | `Err(…)` | nothing: the call fails and its changes are dropped |
//!
//! Models, indexes, tools and the other resources of a manifest have typed [`clients`].
//!
//! A check for `stepwell validate` is one function, and needs none of this: see [`check`].

#![warn(missing_docs)]

extern crate self as stepwell_sdk;

#[doc(hidden)]
mod bindings;
mod builtin;
pub mod check;
pub mod clients;
mod context;
mod encode;
mod error;
mod event;
#[doc(hidden)]
mod export;
#[cfg(target_arch = "wasm32")]
mod host;
mod signature;
mod state;
#[cfg(not(target_arch = "wasm32"))]
mod testing;
mod wait;

pub use builtin::{HumanResponseEvent, InputRequiredEvent, StartEvent, StepFailedEvent, StopEvent};
pub use context::{CallInfo, Context};
pub use error::{Error, Failure, Result};
pub use event::{AnyEvent, Event, Events, Role};
pub use serde_json::{Value, json};
pub use signature::{Input, Output};
pub use state::Key;
pub use stepwell_macros::{data, event, step};
#[cfg(not(target_arch = "wasm32"))]
pub use testing::TestContext;
pub use wait::{EventSet, Wait};
pub use {schemars, serde, serde_json};

/// What nearly every file of steps needs.
pub mod prelude {
    #[cfg(not(target_arch = "wasm32"))]
    pub use crate::TestContext;
    pub use crate::clients::{Chat, Search};
    pub use crate::{
        Context, Error, Event, Failure, HumanResponseEvent, InputRequiredEvent, Result, StartEvent, StepFailedEvent,
        StopEvent, Value, Wait, data, event, export_steps, json, step,
    };
}

/// What the macros expand to. It may change in any release.
#[doc(hidden)]
pub mod private {
    pub use crate::bindings::exports::stepwell::step::handler::{Description, Guest, Output as RawOutput};
    pub use crate::bindings::stepwell::step::context::settings;
    pub use crate::bindings::stepwell::step::types::{Event as RawEvent, Failure as RawFailure};
    pub use crate::bindings::{exports, self_export};
    pub use crate::check::export::{Check, Infallibly, Returned};
    pub use crate::event::Kind;
    pub use crate::export::{Describer, Faulty, Step, call, unknown_step};
    pub use crate::signature::{Inputs, Wiring};

    pub type Result<T> = std::result::Result<T, crate::Failure>;
}
