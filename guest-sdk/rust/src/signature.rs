//! What the types in a step's signature mean.

use crate::bindings::exports::stepwell::step::handler::Trigger;
use crate::event::{Kind, decode, kinds_of};
use crate::private::{RawEvent, RawOutput, Result};
use crate::{Error, Event, Events};

/// What a step with one event parameter may take: an event, a choice of events, or a `Vec` of either.
#[diagnostic::on_unimplemented(
    message = "a step cannot take `{Self}`",
    note = "a step takes an `#[event]` type, a `Vec` of one, or several events"
)]
pub trait Input: Sized {
    #[doc(hidden)]
    fn declare(wiring: &mut Wiring);
    #[doc(hidden)]
    fn decode(inputs: &mut Inputs) -> Result<Self>;
}

#[diagnostic::do_not_recommend]
impl<E: Events> Input for E {
    fn declare(wiring: &mut Wiring) {
        (wiring.trigger, wiring.takes) = (Trigger::Any, kinds_of::<E>());
    }

    fn decode(inputs: &mut Inputs) -> Result<Self> {
        inputs.next()
    }
}

impl<E: Events> Input for Vec<E> {
    fn declare(wiring: &mut Wiring) {
        (wiring.trigger, wiring.takes) = (Trigger::Batch, kinds_of::<E>());
    }

    fn decode(inputs: &mut Inputs) -> Result<Self> {
        inputs.0.by_ref().map(|raw| decode(&raw)).collect()
    }
}

/// What a step may return: `()`, an event, a choice or a `Vec` of events, or an `Option` or `Result` of those.
#[diagnostic::on_unimplemented(
    message = "a step cannot return `{Self}`",
    note = "a step returns `()`, an `#[event]` type, a `Vec` of one, or an `Option` or `Result` of those"
)]
pub trait Output {
    #[doc(hidden)]
    fn declare(wiring: &mut Wiring);
    #[doc(hidden)]
    fn encode(self) -> Result<RawOutput>;
}

impl Output for () {
    fn declare(_: &mut Wiring) {}

    fn encode(self) -> Result<RawOutput> {
        Ok(RawOutput::Nothing)
    }
}

#[diagnostic::do_not_recommend]
impl<E: Events> Output for E {
    fn declare(wiring: &mut Wiring) {
        wiring.sends::<E>();
    }

    fn encode(self) -> Result<RawOutput> {
        self.to_raw().map(RawOutput::One)
    }
}

impl<E: Events> Output for Vec<E> {
    fn declare(wiring: &mut Wiring) {
        E::kinds(&mut wiring.fans_out);
    }

    fn encode(self) -> Result<RawOutput> {
        self.into_iter().map(|event| event.to_raw()).collect::<Result<_>>().map(RawOutput::Batch)
    }
}

impl<T: Output> Output for Option<T> {
    fn declare(wiring: &mut Wiring) {
        T::declare(wiring);
    }

    fn encode(self) -> Result<RawOutput> {
        self.map_or(Ok(RawOutput::Nothing), T::encode)
    }
}

impl<T: Output, E: Into<Error>> Output for std::result::Result<T, E> {
    fn declare(wiring: &mut Wiring) {
        T::declare(wiring);
    }

    fn encode(self) -> Result<RawOutput> {
        self.map_err(|error| *error.into().0)?.encode()
    }
}

/// The kinds that one step takes and gives.
#[doc(hidden)]
pub struct Wiring {
    pub(crate) trigger: fn(Vec<String>) -> Trigger,
    pub(crate) takes: Vec<Kind>,
    pub(crate) emits: Vec<Kind>,
    pub(crate) fans_out: Vec<Kind>,
    pub(crate) awaits: Vec<Kind>,
}

impl Default for Wiring {
    fn default() -> Self {
        Self { trigger: Trigger::All, takes: vec![], emits: vec![], fans_out: vec![], awaits: vec![] }
    }
}

#[doc(hidden)]
impl Wiring {
    pub fn takes<I: Input>(&mut self) {
        I::declare(self);
    }

    pub fn joins<E: Event>(&mut self) {
        E::kinds(&mut self.takes);
    }

    pub fn sends<E: Events>(&mut self) {
        E::kinds(&mut self.emits);
    }

    pub fn awaits<E: Events>(&mut self) {
        E::kinds(&mut self.awaits);
    }
}

/// The events of one call, not yet decoded.
#[doc(hidden)]
pub struct Inputs(pub(crate) std::vec::IntoIter<RawEvent>);

#[doc(hidden)]
impl Inputs {
    pub fn all<I: Input>(&mut self) -> Result<I> {
        I::decode(self)
    }

    #[expect(clippy::should_implement_trait, reason = "each call decodes to another type")]
    pub fn next<E: Events>(&mut self) -> Result<E> {
        decode(&self.0.next().expect("the host passes one event for each parameter"))
    }
}
