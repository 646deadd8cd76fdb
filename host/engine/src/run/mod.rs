//! A run, as its starter holds it.

mod driver;
mod events;
mod execute;
pub(crate) mod faults;
mod invoke;
mod report;
mod seam;
mod start;

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Serialize;
use stepwell_core::Happening;

pub use events::Events;
pub use report::Report;
pub use start::Start;

use self::driver::Driver;
use crate::{Error, Event, Json, Progress, Refusal, Request, Status};

/// One run of a workflow. It goes on whether or not anyone holds this, for as long as it has work or a timer.
pub struct Run {
    driver: Arc<Driver>,
    cursor: Mutex<events::Cursor>,
}

/// An event from outside, which must be of a kind with the role `response`.
#[derive(Debug)]
#[must_use]
pub struct Answer {
    kind: String,
    payload: serde_json::Result<Json>,
    request: Option<String>,
}

impl Answer {
    /// An answer for whichever open request it fits.
    pub fn new(kind: impl Into<String>, payload: impl Serialize) -> Self {
        Self { kind: kind.into(), payload: Json::new(&payload), request: None }
    }

    /// Names its request, so that it can end no other.
    pub fn to(self, request: impl Into<String>) -> Self {
        Self { request: Some(request.into()), ..self }
    }
}

impl Run {
    fn new(driver: Arc<Driver>) -> Self {
        Self { driver, cursor: Mutex::default() }
    }

    /// Its id.
    pub fn id(&self) -> &str {
        &self.driver.id
    }

    /// The labels that it was started with.
    pub fn labels(&self) -> BTreeMap<String, String> {
        self.driver.own.as_ref().map(|own| BTreeMap::clone(&own.labels)).unwrap_or_default()
    }

    /// The entries of its stream that this handle has not given yet. A clone of the handle starts from the first.
    pub fn events(&self) -> Events<'_> {
        Events::shared(self.driver.clone(), &self.cursor)
    }

    /// A reader of its own, from the entry with this `number`. Any number may read, early or late.
    pub fn events_from(&self, number: u64) -> Events<'static> {
        Events::own(self.driver.clone(), number)
    }

    /// Waits until it has ended, however long it waits for answers. A failure is in the report.
    pub async fn finish(&self) -> Result<Report, Error> {
        Ok(self.driver.until(|inner| inner.machine.ending().map(|_| self.driver.report(inner))).await)
    }

    /// Waits until it has ended, or has nothing to do but wait for answers.
    pub async fn idle(&self) -> Result<Report, Error> {
        let idle = |inner: &driver::Inner| {
            let is_idle = inner.machine.ending().is_some() || inner.machine.is_idle(self.driver.graph(), crate::Timestamp(u64::MAX));
            is_idle.then(|| self.driver.report(inner))
        };
        Ok(self.driver.until(idle).await)
    }

    /// Gives it an answer. One that comes before its wait is held, and only a wait with `matching` may take it.
    pub async fn send(&self, Answer { kind, payload, request }: Answer) -> Result<(), Error> {
        let payload = payload.map_err(|error| Refusal::Invalid(format!("the answer has no JSON form: {error}")))?;
        self.driver.check_size(&payload, "the answer").map_err(Refusal::Invalid)?;
        self.driver.answer(Event { kind: kind.into(), payload }, request.as_deref())?;
        Ok(())
    }

    /// Ends it, and stops its calls and resource calls. What they have not committed is dropped.
    pub async fn cancel(&self) -> Result<(), Error> {
        self.driver.submit(Happening::Cancelled);
        Ok(())
    }

    /// Where it stands now.
    pub fn status(&self) -> Status {
        self.driver.inner.lock().machine.status()
    }

    /// Its open requests, oldest first.
    pub fn requests(&self) -> Vec<Request> {
        self.driver.inner.lock().machine.requests(self.driver.graph())
    }

    /// Its state, as last committed.
    pub fn state(&self) -> serde_json::Value {
        self.driver.inner.lock().machine.state().value().clone()
    }

    /// What each step is doing and has used, and how far each batch is.
    pub fn progress(&self) -> Progress {
        self.driver.inner.lock().machine.progress(self.driver.graph())
    }
}

impl Clone for Run {
    fn clone(&self) -> Self {
        Self::new(self.driver.clone())
    }
}

impl std::fmt::Debug for Run {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Run").field(&self.id()).finish()
    }
}
