//! Waiting for answers, for time and for other events.

use std::time::Duration;

use serde_json::{Map, Value};

use crate::bindings::stepwell::step::context::WaitRequest;
use crate::event::{decode, kinds_of};
use crate::private::{Inputs, RawEvent, Result};
use crate::{Context, Event, Events, HumanResponseEvent, InputRequiredEvent};

/// What a step waits for, besides the kind.
///
/// ```
/// use stepwell_sdk::prelude::*;
///
/// #[event(request)]  struct Confirm { order: u32 }
/// #[event(response)] struct Confirmed { order: u32 }
///
/// let mut ctx = TestContext::new().with_answer(Confirmed { order: 7 });
/// let confirmed: Confirmed = ctx.wait(Wait::new().prompt(Confirm { order: 7 }).matching("order", 7)).unwrap();
/// ```
#[derive(Debug, Default)]
#[must_use]
pub struct Wait {
    matching: Map<String, Value>,
    prompt: Option<Result<RawEvent>>,
    by_id: bool,
}

impl Wait {
    /// Waits for the first event of the kind, and asks nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Shows `prompt` once, when the wait begins. Declare it with `#[step(sends(…))]`.
    pub fn prompt(self, prompt: impl Events) -> Self {
        Self { prompt: Some(prompt.to_raw()), ..self }
    }

    /// Takes only an event whose `field` equals `value`.
    pub fn matching(mut self, field: &str, value: impl Into<Value>) -> Self {
        self.matching.insert(field.into(), value.into());
        self
    }

    /// Takes an answer from outside only if it names this request, so that a late one cannot end it.
    pub fn by_id(self) -> Self {
        Self { by_id: true, ..self }
    }

    fn begin(self, context: &mut Context, kinds: Vec<String>, timeout: Option<Duration>) -> Result<Option<RawEvent>> {
        Ok(context.host.wait(&WaitRequest {
            kinds,
            matching: (!self.matching.is_empty()).then(|| Value::from(self.matching).to_string()),
            prompt: self.prompt.transpose()?,
            timeout_ms: timeout.map(|time| time.as_nanos().div_ceil(1_000_000).try_into().unwrap_or(u64::MAX)),
            by_id: self.by_id,
        })?)
    }

    fn for_event<E: Events>(self, context: &mut Context, timeout: Option<Duration>) -> Result<Option<E>> {
        let kinds = kinds_of::<E>().iter().map(|kind| kind.name.into()).collect();
        self.begin(context, kinds, timeout)?.as_ref().map(decode).transpose()
    }
}

/// A tuple of events, for [`Context::collect`].
pub trait EventSet: Sized {
    #[doc(hidden)]
    const KINDS: &'static [&'static str];
    #[doc(hidden)]
    fn decode(inputs: &mut Inputs) -> Result<Self>;
}

macro_rules! event_sets {
    ($(($($event:ident),+))+) => {$(
        impl<$($event: Event),+> EventSet for ($($event,)+) {
            const KINDS: &'static [&'static str] = &[$($event::KIND),+];

            fn decode(inputs: &mut Inputs) -> Result<Self> {
                Ok(($(inputs.next::<$event>()?,)+))
            }
        }
    )+};
}
event_sets!((A, B)(A, B, C)(A, B, C, D)(A, B, C, D, E)(A, B, C, D, E, F));

const DEFAULT_BUFFER: &str = "default";

impl Context {
    /// Commits, then waits for an `E`, holding no worker and no instance. Declare it with `#[step(awaits(…))]`.
    pub fn wait<E: Events>(&mut self, wait: Wait) -> Result<E> {
        Ok(wait.for_event(self, None)?.expect("a wait with no timeout ends with an event"))
    }

    /// As [`wait`](Self::wait), but gives `None` once `timeout` has passed.
    pub fn wait_at_most<E: Events>(&mut self, timeout: Duration, wait: Wait) -> Result<Option<E>> {
        wait.for_event(self, Some(timeout))
    }

    /// Commits, then waits for `time`. Unlike `std::thread::sleep` it holds nothing and spends none of `timeout`.
    pub fn sleep(&mut self, time: Duration) -> Result<()> {
        Wait::new().begin(self, Vec::new(), Some(time)).map(drop)
    }

    /// Asks a person, and waits for an answer that names the question. Declare it with `#[step(asks)]`.
    pub fn ask(&mut self, question: impl Into<String>) -> Result<String> {
        let wait = Wait::new().prompt(InputRequiredEvent::new(question)).by_id();
        Ok(self.wait::<HumanResponseEvent>(wait)?.response)
    }

    /// [Asks](Self::ask) for approval. Only `y` and `yes`, in any case, give it.
    pub fn approve(&mut self, question: impl Into<String>) -> Result<bool> {
        Ok(matches!(self.ask(question)?.trim().to_lowercase().as_str(), "y" | "yes"))
    }

    /// Adds this call's event to the step's buffer, and gives one event for each type once all are there.
    pub fn collect<S: EventSet>(&mut self) -> Result<Option<S>> {
        self.collect_raw(DEFAULT_BUFFER, S::KINDS)?.map(|events| S::decode(&mut Inputs(events.into_iter()))).transpose()
    }

    /// As [`collect`](Self::collect), for `count` events of one kind.
    pub fn collect_many<E: Event>(&mut self, count: usize) -> Result<Option<Vec<E>>> {
        self.collect_in(DEFAULT_BUFFER, &vec![E::KIND; count])
    }

    /// As [`collect`](Self::collect), in a named buffer and for one event of each of `kinds`, in that order.
    pub fn collect_in<E: Events>(&mut self, buffer: &str, kinds: &[&str]) -> Result<Option<Vec<E>>> {
        self.collect_raw(buffer, kinds)?.map(|events| events.iter().map(decode).collect()).transpose()
    }

    fn collect_raw(&mut self, buffer: &str, kinds: &[&str]) -> Result<Option<Vec<RawEvent>>> {
        Ok(self.host.collect(&kinds.iter().map(|&kind| kind.into()).collect::<Vec<_>>(), buffer)?)
    }
}
