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
mod decode;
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
mod test_host;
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
/// Lets a struct or an enum be a field of an event, a state value or a resource's argument.
///
/// ```
/// use stepwell_sdk::prelude::*;
///
/// #[data] enum Size { Small, Large }
/// #[event] struct Order { size: Size }
/// ```
pub use stepwell_macros::data;
/// Makes a struct an event, or an enum of events a choice between them.
///
/// A struct gets serde's traits, `Debug`, `Clone` and a JSON Schema.
///
/// | In `#[event(…)]` | Means |
/// |---|---|
/// | `start`, `stop` | the workflow's own input and result. A start event refuses unknown fields |
/// | `request`, `response` | a question to the outside, and what may come back |
/// | `by_id`, `answers(A, B)` | for a request: an answer must name it; the kinds that answer it |
/// | `kind = "name"`, `extends(Parent)` | another kind than the type's name; ancestors, for clients only |
///
/// ```
/// use stepwell_sdk::prelude::*;
///
/// #[event]       struct Guess { root: f64 }
/// #[event(stop)] struct Solved { root: f64 }
/// #[event]       enum Next { Again(Guess), Done(Solved) }
///
/// let next: Next = Guess { root: 1.5 }.into();
/// assert_eq!(Guess::KIND, "Guess");
/// ```
pub use stepwell_macros::event;
/// Makes a function a step, wired by its signature.
///
/// | In `#[step(…)]` | Means | Default |
/// |---|---|---|
/// | `workers = 8` | calls at once in one run | 4 |
/// | `sends(A, B)`, `awaits(A)` | kinds that it sends or prompts with; kinds that it waits for | none |
/// | `asks` | it uses [`Context::ask`] or [`Context::approve`] | |
/// | `exclusive` | others' state changes are held back while it works | off |
/// | `retry(attempts = 3, delay = "1s")` | a failed attempt is made again | no retry |
/// | `take = 2` | a batch join fires on the second arrival | all |
/// | `catches(a, b)`, `max_recoveries = 2` | for a step that takes [`StepFailedEvent`] | every step; 1 |
/// | `limits(memory = "16 MiB")` | lowers its own limits | |
/// | `mounts("input")`, `resources("db")` | what it needs, so that a missing grant is found at load | |
/// | `skip_checks(reachability, dead_end)` | wiring checks that do not apply | |
///
/// ```
/// use stepwell_sdk::prelude::*;
///
/// #[step(retry(attempts = 3, delay = "1s"), resources("db"))]
/// fn look_up(ctx: &mut Context, start: StartEvent) -> Result<StopEvent> {
///     Ok(StopEvent::new(ctx.call::<Value>("db", "find", start.get::<u32>("id")?)?))
/// }
/// ```
pub use stepwell_macros::step;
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
