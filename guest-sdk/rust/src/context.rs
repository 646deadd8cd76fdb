//! A step's line to its run: events, resources and settings. State and waits have files of their own.

use std::fmt::Display;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Events;
use crate::bindings::stepwell::step::context::CallInfo as RawInfo;
#[cfg(target_arch = "wasm32")]
use crate::host::Host;
use crate::private::Result;
#[cfg(not(target_arch = "wasm32"))]
use crate::test_host::TestHost as Host;

/// What a step may ask of the run that called it.
///
/// State changes and sent events take effect together when the step returns or begins a wait, or not at all.
///
/// ```
/// use stepwell_sdk::prelude::*;
///
/// #[event] struct Word { text: String }
///
/// #[step]
/// fn tally(ctx: &mut Context, word: Word) -> Result<()> {
///     ctx.add(["counts", &word.text], 1)?;
///     Ok(ctx.publish(word)?)
/// }
///
/// # fn main() {
/// let mut ctx = TestContext::new();
/// tally(&mut ctx, Word { text: "well".into() }).unwrap();
/// assert_eq!(ctx.get(["counts", "well"]), Ok(Some(1)));
/// # }
/// ```
pub struct Context {
    pub(crate) host: Host,
}

impl std::fmt::Debug for Context {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Context").finish_non_exhaustive()
    }
}

/// Which call this is.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CallInfo {
    /// The run's id.
    pub run: String,
    /// Unique to this call, and the same on every attempt of it.
    pub id: String,
    /// 1 on the first attempt.
    pub attempt: u32,
}

impl Context {
    pub(crate) fn new() -> Self {
        Self { host: Host::new() }
    }

    /// Routes an event to every step that takes it, at commit. Declare it with `#[step(sends(…))]`.
    pub fn send(&mut self, event: impl Events) -> Result<()> {
        Ok(self.host.send(&event.to_raw()?, None)?)
    }

    /// As [`send`](Self::send), but to one step only.
    pub fn send_to(&mut self, step: &str, event: impl Events) -> Result<()> {
        Ok(self.host.send(&event.to_raw()?, Some(step))?)
    }

    /// Shows an event to the run's readers now. It schedules nothing and needs no declaration.
    pub fn publish(&mut self, event: impl Events) -> Result<()> {
        Ok(self.host.publish(&event.to_raw()?)?)
    }

    /// Calls a method of a resource that the operator granted. The result is recorded, so it happens once.
    pub fn call<T: DeserializeOwned>(&mut self, resource: &str, method: &str, arguments: impl Serialize) -> Result<T> {
        let arguments = to_json(format_args!("the arguments of `{resource}.{method}`"), &arguments)?;
        from_json(format_args!("the result of `{resource}.{method}`"), &self.host.call(resource, method, &arguments)?)
    }

    /// The operator's settings for this component: an object, empty if there are none.
    pub fn settings<T: DeserializeOwned>(&self) -> Result<T> {
        from_json("the component's settings", &self.host.settings())
    }

    /// The run, the call and the attempt.
    pub fn info(&self) -> CallInfo {
        let RawInfo { run, id, attempt } = self.host.info();
        CallInfo { run, id, attempt }
    }
}

pub(crate) fn to_json(subject: impl Display, value: &impl Serialize) -> Result<String> {
    crate::encode::to_string(value).map_err(|error| crate::Failure::misfit(subject, &error))
}

pub(crate) fn from_json<T: DeserializeOwned>(subject: impl Display, text: &str) -> Result<T> {
    crate::decode::from_str(text).map_err(|error| crate::Failure::misfit(subject, &error))
}
