//! A run, as its starter holds it.

mod child;
pub mod detached;
mod driver;
mod events;
mod execute;
pub(crate) mod faults;
mod follow;
mod invoke;
mod kept;
mod observe;
mod open;
mod orders;
mod report;
mod seam;
mod start;
mod stored;

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Serialize;
pub(crate) use stepwell_core::Order;

pub use events::Events;
pub use open::Open;
pub use report::Report;
pub use start::Start;

pub(crate) use self::child::{PARENT, children_of, id_of};
pub(crate) use self::driver::{Driver, now};
pub(crate) use self::execute::replay;
pub(crate) use self::kept::KeptRuns;
pub(crate) use self::start::{checked_id, checked_state};
use crate::{Error, Event, Json, Progress, Refusal, Status, Timestamp};

/// What [`Run::idle`] waits for.
pub fn is_idle(machine: &stepwell_core::Machine, graph: &stepwell_core::Graph) -> bool {
    machine.ending().is_some() || machine.is_idle(graph, Timestamp(now().0 + 60_000))
}

/// One run of a workflow. It goes on whether or not anyone holds this, for as long as it has work or a timer.
///
/// With a store, whatever a method shows or acknowledges is on disk, and the run may be in the store or with another
/// process meanwhile.
///
/// ```no_run
/// use serde_json::json;
/// use stepwell::Answer;
///
/// # async fn example(run: stepwell::Run) -> Result<(), stepwell::Error> {
/// for request in run.idle().await?.requests {
///     run.send(Answer::new("HumanResponseEvent", json!({ "response": "yes" })).to(request.id)).await?;
/// }
/// println!("{}", run.finish().await?.status);
/// # Ok(())
/// # }
/// ```
pub struct Run {
    pub(crate) driver: Arc<Driver>,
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

    fn into_order(self) -> Result<Order, Refusal> {
        let payload =
            self.payload.map_err(|error| Refusal::Invalid(format!("the answer has no JSON form: {error}")))?;
        Ok(Order::Answer { event: Event { kind: self.kind.into(), payload }, request: self.request })
    }
}

impl Driver {
    fn check_size(&self, order: &Order) -> Result<(), Refusal> {
        let Order::Answer { event, .. } = order else { return Ok(()) };
        start::check_size(&event.payload, "the answer", |limit| self.limit(limit)).map_err(Refusal::Invalid)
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
        self.driver.until(|machine| machine.ending().map(|_| self.driver.report(machine))).await
    }

    /// Waits until it has ended, or has nothing to do but wait for answers, and for timers that are over a minute off.
    pub async fn idle(&self) -> Result<Report, Error> {
        self.driver.until(|machine| is_idle(machine, self.driver.graph()).then(|| self.driver.report(machine))).await
    }

    /// Waits until it has ended, or has nothing to do but wait, however briefly.
    pub async fn paused(&self) -> Result<Report, Error> {
        self.driver.until(|machine| (machine.status() != Status::Running).then(|| self.driver.report(machine))).await
    }

    /// Gives it an answer. One that comes before its wait is held, and only a wait with `matching` may take it.
    pub async fn send(&self, answer: Answer) -> Result<(), Error> {
        let order = answer.into_order()?;
        self.driver.check_size(&order)?;
        self.driver.check_not_followed().await?;
        self.driver.order(order).await
    }

    /// Ends it, and stops its calls, resource calls and child runs. What they have not committed is dropped.
    pub async fn cancel(&self) -> Result<(), Error> {
        self.driver.check_not_followed().await?;
        self.driver.order(Order::Cancel).await?;
        self.driver.children_cancelled().await;
        Ok(())
    }

    /// Has a stored run go on: after its host died, the store failed, or it failed or was cancelled. The call that failed
    /// gets fresh attempts, and timers that are due fire. This does nothing to a run that is complete or at work.
    pub async fn resume(&self) -> Result<(), Error> {
        self.driver.keeper()?;
        self.driver.check_can_run()?;
        self.driver.check_not_followed().await?;
        self.driver.order(Order::Resume).await
    }

    /// Where it stands now, with its open requests.
    pub async fn report(&self) -> Result<Report, Error> {
        self.driver.until(|machine| Some(self.driver.report(machine))).await
    }

    /// Its state, as last committed.
    pub async fn state(&self) -> Result<serde_json::Value, Error> {
        self.driver.until(|machine| Some(machine.state().value().clone())).await
    }

    /// What each step is doing and has used, and how far each batch is.
    pub async fn progress(&self) -> Result<Progress, Error> {
        self.driver.until(|machine| Some(machine.progress(self.driver.graph()))).await
    }

    /// [`Self::report`] and [`Self::progress`], at one moment.
    pub async fn overview(&self) -> Result<(Report, Progress), Error> {
        self.driver.until(|machine| Some((self.driver.report(machine), machine.progress(self.driver.graph())))).await
    }

    /// As [`Start::trace`], from now on.
    pub fn trace(&self) {
        self.driver.inner.lock().log.is_traced = true;
    }

    /// The value of a limit for the run as a whole, or for what enters it.
    pub fn limit(&self, limit: crate::Limit) -> u64 {
        self.driver.limit(limit)
    }

    /// The workflow that it runs on. For a stored run, that is the code that it began with.
    pub fn workflow(&self) -> &crate::Workflow {
        &self.driver.workflow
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
