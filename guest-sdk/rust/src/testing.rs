//! A run that is only a value, for testing steps natively.

use std::ops::{Deref, DerefMut};
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::context::{from_json, to_json};
use crate::private::RawEvent;
use crate::{Context, Error, Events};

/// A [`Context`] for plain `cargo test`: no wasm, no engine and no globals.
///
/// Changes apply at once, and stay if the step then fails. Nothing checks that the step declared what it sends.
///
/// ```
/// use stepwell_sdk::prelude::*;
///
/// #[event] struct Ticket { id: u32 }
///
/// #[step(asks)]
/// fn close(ctx: &mut Context, ticket: Ticket) -> Result<StopEvent> {
///     let title: String = ctx.call("tickets", "title", ticket.id)?;
///     Ok(StopEvent::new(ctx.approve(format!("Close {title}?"))?))
/// }
///
/// # fn main() {
/// let mut ctx = TestContext::new()
///     .with_resource("tickets", "title", |id: u32| Ok(format!("ticket {id}")))
///     .with_answer(HumanResponseEvent { response: "yes".into() });
/// assert_eq!(close(&mut ctx, Ticket { id: 7 }).unwrap().result, true);
/// assert_eq!(ctx.prompts::<InputRequiredEvent>()[0].prefix, "Close ticket 7?");
/// # }
/// ```
#[derive(Debug)]
pub struct TestContext(Context);

fn raw(event: &impl Events) -> RawEvent {
    event.to_raw().expect("the event has a JSON form")
}

fn of_kind<'a, E: Events>(events: impl IntoIterator<Item = &'a RawEvent>) -> Vec<E> {
    events.into_iter().filter_map(E::from_raw).map(|event| event.expect("the event reads back")).collect()
}

impl Default for TestContext {
    fn default() -> Self {
        Self(Context::new())
    }
}

impl TestContext {
    /// The first attempt of a call, with empty state and settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the state.
    #[must_use]
    pub fn with_state(mut self, state: impl Serialize) -> Self {
        self.0.host.state = json!(state);
        self
    }

    /// Sets the operator's settings.
    #[must_use]
    pub fn with_settings(mut self, settings: impl Serialize) -> Self {
        self.0.host.settings = json!(settings);
        self
    }

    /// Sets the attempt that [`Context::info`] gives.
    #[must_use]
    pub fn with_attempt(mut self, attempt: u32) -> Self {
        self.0.host.attempt = attempt;
        self
    }

    /// Scripts one method of a resource. Any other is denied.
    #[must_use]
    pub fn with_resource<A: DeserializeOwned, T: Serialize>(
        mut self,
        resource: &str,
        method: &str,
        mut answer: impl FnMut(A) -> Result<T, Error> + 'static,
    ) -> Self {
        let answer = move |text: &str| {
            to_json("the result", &answer(from_json("the arguments", text)?).map_err(|error| *error.0)?)
        };
        self.0.host.methods.insert((resource.into(), method.into()), Box::new(answer));
        self
    }

    /// Scripts the answer to the next wait that has none. A wait that it does not fit panics, as does one with none.
    #[must_use]
    pub fn with_answer(mut self, answer: impl Events) -> Self {
        self.0.host.answers.push_back(Some(raw(&answer)));
        self
    }

    /// Has the next wait that has no answer time out. A plain sleep needs none of this, and ends at once.
    #[must_use]
    pub fn with_timeout(mut self) -> Self {
        self.0.host.answers.push_back(None);
        self
    }

    /// Says which event the next `collect` adds, since a step that is called directly does not tell its context.
    pub fn receive<E: Events>(&mut self, event: E) -> E {
        self.0.host.arriving.push(raw(&event));
        event
    }

    /// The state, with the step's changes.
    pub fn state(&self) -> &Value {
        &self.0.host.state
    }

    /// The events of this kind that were sent, to any step.
    pub fn sent<E: Events>(&self) -> Vec<E> {
        of_kind(self.0.host.sent.iter().map(|(event, _)| event))
    }

    /// The events of this kind that were sent to `step` by name.
    pub fn sent_to<E: Events>(&self, step: &str) -> Vec<E> {
        of_kind(self.0.host.sent.iter().filter(|(_, to)| to.as_deref() == Some(step)).map(|(event, _)| event))
    }

    /// The events of this kind that were published.
    pub fn published<E: Events>(&self) -> Vec<E> {
        of_kind(&self.0.host.published)
    }

    /// The prompts of this kind that waits have shown.
    pub fn prompts<E: Events>(&self) -> Vec<E> {
        of_kind(&self.0.host.prompts)
    }

    /// The resource, method and arguments of each call to a scripted resource, in order.
    pub fn calls(&self) -> &[(String, String, Value)] {
        &self.0.host.calls
    }

    /// The length of each sleep. None takes any time.
    pub fn sleeps(&self) -> &[Duration] {
        &self.0.host.sleeps
    }
}

impl Deref for TestContext {
    type Target = Context;

    fn deref(&self) -> &Context {
        &self.0
    }
}

impl DerefMut for TestContext {
    fn deref_mut(&mut self) -> &mut Context {
        &mut self.0
    }
}
