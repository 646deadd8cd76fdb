//! Events as Rust types.

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::bindings::exports::stepwell::step::handler::EventInfo;
#[doc(inline)]
pub use crate::bindings::exports::stepwell::step::handler::Role;
use crate::private::{RawEvent, Result};
use crate::{Failure, data};

/// One kind of event. Implement it with [`#[event]`](macro@crate::event).
#[diagnostic::on_unimplemented(message = "`{Self}` is not an event", note = "put `#[event]` on its struct")]
pub trait Event: Serialize + DeserializeOwned + JsonSchema {
    /// The name that the engine routes by.
    const KIND: &'static str;
    /// Whether it starts or ends a run, asks a question or answers one.
    const ROLE: Role;
    /// For a request: whether an answer must name its id.
    const BY_ID: bool;
    /// For a request: the kinds that answer it. Empty means every response that a step takes.
    const ANSWERS: &'static [&'static str];
    /// Its ancestors, for clients. Routing stays exact.
    const EXTENDS: &'static [&'static str];
}

/// An event, or an `#[event] enum` that is one of several.
#[diagnostic::on_unimplemented(message = "`{Self}` is not an event", note = "put `#[event]` on its struct or enum")]
pub trait Events: Sized {
    #[doc(hidden)]
    fn kinds(kinds: &mut Vec<Kind>);
    /// `None` for another kind.
    #[doc(hidden)]
    fn from_raw(raw: &RawEvent) -> Option<Result<Self>>;
    #[doc(hidden)]
    fn to_raw(&self) -> Result<RawEvent>;
}

impl<E: Event> Events for E {
    fn kinds(kinds: &mut Vec<Kind>) {
        kinds.push(Kind { name: E::KIND, describe: describe::<E> });
    }

    fn from_raw(raw: &RawEvent) -> Option<Result<Self>> {
        (raw.kind == E::KIND).then(|| crate::decode::from_str(&raw.payload).map_err(|error| misfit(E::KIND, &error)))
    }

    fn to_raw(&self) -> Result<RawEvent> {
        let payload = crate::encode::to_string(self).map_err(|error| misfit(E::KIND, &error))?;
        Ok(RawEvent { kind: E::KIND.into(), payload })
    }
}

/// An event of a kind that is known only when the step runs.
#[data]
#[derive(PartialEq)]
pub struct AnyEvent {
    /// The name that the engine routes by.
    pub kind: String,
    /// Its fields.
    pub payload: Value,
}

impl AnyEvent {
    /// The event as an `E`, or `None` if it is of another kind or shape.
    pub fn get<E: Event>(&self) -> Option<E> {
        (self.kind == E::KIND).then(|| E::deserialize(&self.payload).ok()).flatten()
    }
}

#[doc(hidden)]
pub struct Kind {
    pub(crate) name: &'static str,
    pub(crate) describe: fn() -> EventInfo,
}

fn describe<E: Event>() -> EventInfo {
    let schema = schemars::schema_for!(E);
    let options = json!({ "schema": schema, "extends": E::EXTENDS, "by_id": E::BY_ID, "answers": E::ANSWERS });
    EventInfo { kind: E::KIND.into(), role: E::ROLE, options: options.to_string() }
}

pub(crate) fn kinds_of<E: Events>() -> Vec<Kind> {
    let mut kinds = Vec::new();
    E::kinds(&mut kinds);
    kinds
}

pub(crate) fn decode<E: Events>(raw: &RawEvent) -> Result<E> {
    E::from_raw(raw).unwrap_or_else(|| Err(Failure::new("bad-value", format!("unexpected `{}`", raw.kind)).permanent()))
}

fn misfit(kind: &str, error: &serde_json::Error) -> Failure {
    Failure::misfit(format_args!("event `{kind}`"), error)
}
