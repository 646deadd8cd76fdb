//! A run that is about to start, and what is its own.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde::Serialize;
use stepwell_core::{Happening, Machine, Record, State};

use super::driver::{Driver, now};
use super::{Open, Order};
use crate::journal::{Barrier, Journal, Lost};
use crate::resource::Resources;
use crate::store::RunInfo;
use crate::{Detail, Error, Event, Failure, Json, Limit, Limits, Name, Resource, Run, Status, Timestamp, Workflow};

/// A run that has not started. Await it to start it.
///
/// ```no_run
/// # async fn example(workflow: stepwell::Workflow) -> Result<(), stepwell::Error> {
/// let start = workflow.start(serde_json::json!({ "strict": true }));
/// let run = start.id("nightly").label("customer", "acme").limit(stepwell::Limit::RunCalls, 1000).await?;
/// # Ok(())
/// # }
/// ```
#[must_use = "a run starts only when this is awaited"]
pub struct Start {
    workflow: Workflow,
    input: serde_json::Result<Json>,
    state: Option<serde_json::Result<Json>>,
    id: Option<Name>,
    own: Option<Box<Own>>,
}

/// What one run has that its workflow's other runs do not.
#[derive(Clone, Default)]
pub(crate) struct Own {
    pub limits: Arc<Limits>,
    pub resources: Resources,
    pub labels: Arc<BTreeMap<String, String>>,
    pub traced: bool,
    /// For observers, where there is no store to say it.
    pub started: Timestamp,
}

impl Own {
    pub fn set_limit(&mut self, limit: Limit, value: u64) {
        self.limits = Arc::new(Limits::clone(&self.limits).with(limit, value));
    }
}

impl Start {
    pub(crate) fn new(workflow: Workflow, input: &impl Serialize) -> Self {
        Self { workflow, input: Json::new(input), state: None, id: None, own: None }
    }

    /// Its id: 1 to 100 letters, digits, `_`, `-`, `.` or `:`. Defaults to a new UUID.
    ///
    /// With a store, an id that exists never makes a second run. That run is given instead, and taken up if its host has
    /// died; if its workflow or its input is another, starting is refused.
    pub fn id(self, id: &str) -> Self {
        Self { id: Some(id.into()), ..self }
    }

    /// The state that it starts with. Defaults to an empty object.
    pub fn state(self, state: impl Serialize) -> Self {
        Self { state: Some(Json::new(&state)), ..self }
    }

    /// Sets a limit for this run, in place of the engine's and the manifest's.
    pub fn limit(mut self, limit: Limit, value: u64) -> Self {
        self.own.get_or_insert_default().set_limit(limit, value);
        self
    }

    /// Offers a resource to this run alone, in place of the engine's of that name.
    pub fn resource(mut self, name: &str, resource: impl Resource) -> Self {
        self.own.get_or_insert_default().resources.insert(name, resource);
        self
    }

    /// Attaches a label, which resources can see and steps cannot.
    pub fn label(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        Arc::make_mut(&mut self.own.get_or_insert_default().labels).insert(key.into(), value.into());
        self
    }

    /// Also shows each call's start and end in the stream. A reader that is more than 65,536 of them behind skips some.
    pub fn trace(mut self) -> Self {
        self.own.get_or_insert_default().traced = true;
        self
    }

    pub(super) fn owning(self, mut own: Box<Own>) -> Self {
        super::observe::label_origin(&mut own.labels);
        Self { own: Some(own), ..self }
    }

    /// A driver for the run, its start event and its state, if they fit the workflow.
    pub(super) fn checked(self) -> Result<(Arc<Driver>, Event, State), Error> {
        let Self { workflow, input, state, id, mut own } = self;
        let graph = &workflow.0.graph;
        if let Some((limit, _)) = own.iter().flat_map(|own| own.limits.iter()).find(|(limit, _)| limit.is_for_host()) {
            return Err(Error::Input(format!("`{limit}` bounds the whole host. Set it on the engine, not on a run")));
        }
        let id = checked_id(id)?;
        let event =
            Event { kind: graph.start.clone(), payload: object(&workflow, own.as_deref(), input, "the input")? };
        graph.check_payload(&event, None).map_err(|reason| {
            Error::Input(format!("the input does not fit the start event `{}`: {reason}", graph.start))
        })?;
        let state = state.map(|state| checked_state(&workflow, own.as_deref(), state)).transpose()?.unwrap_or_default();

        if workflow.0.engine.0.detail > Detail::Counts && workflow.0.plan.is_none() {
            own.get_or_insert_default().started = now();
        }
        Ok((Driver::new(workflow, own, id), event, state))
    }

    async fn start(self) -> Result<Run, Error> {
        let has = |name: &str| self.own.as_ref().is_some_and(|own| own.resources.get(name).is_some());
        self.workflow.0.check_resources(&has)?;
        let (driver, event, state) = self.checked()?;
        if !driver.is_child() {
            let engine = &driver.workflow.0.engine.0;
            if engine.run_memory.is_full_of_waiting_runs() {
                let (limit, what) = (Limit::HostMemory, "no run can start until some that wait in memory have ended");
                let Failure { message, .. } = *Failure::past(limit, engine.limits.get(limit), what);
                return Err(Error::Unavailable(format!("{message}, or keep runs in a store")));
            }
            engine.run_memory.room().await;
        }
        let keeper = driver.workflow.0.engine.0.keeper.as_ref();
        let gate = keeper.and_then(|_| driver.gate.try_lock().ok());
        if keeper.is_none_or(|keeper| keeper.enrol(&driver).is_ok()) {
            let Some(barrier) = driver.begin(event.clone(), state) else { return Ok(Run::new(driver.clone())) };
            let Err(lost) = barrier.passed().await else { return Ok(Run::new(driver.clone())) };
            // The id is taken, or may be. Nothing that this driver's calls did has left it.
            keeper.iter().for_each(|keeper| keeper.forget(&driver.id, &*driver));
            if let Lost::Store(error) = lost {
                return Err(error.into());
            }
        }
        drop(gate);
        Box::pin(driver.find_existing(event)).await
    }
}

impl Driver {
    pub(super) fn first_record(&self, event: Event, state: State) -> Record {
        Record { at: now(), what: Happening::Started { run: self.id.clone(), event, state, budget: self.budget() } }
    }

    fn begin(self: &Arc<Self>, event: Event, state: State) -> Option<Barrier> {
        let record = self.first_record(event, state);
        let journal = self.workflow.0.plan.as_ref().map(|plan| {
            let mut run = RunInfo::new(self.id.clone(), self.workflow.name(), record.at, plan.digest());
            run.labels.extend(self.own.iter().flat_map(|own| BTreeMap::clone(&own.labels)));
            let mut journal = Journal::new(run, plan.blobs.clone(), 0);
            journal.push(&record);
            journal
        });
        let (barrier, mut commands) = (journal.as_ref().map(Journal::barrier), Vec::with_capacity(4));
        let machine = Machine::start(self.graph(), record, &mut commands).expect("the record is a start");
        let mut inner = self.install(machine, journal, 0);
        if let Some(journal) = inner.active.as_mut().and_then(|active| active.journal.as_mut()) {
            self.have_written(journal, true);
        }
        self.spawn(self.carry_out(inner, commands, None));
        barrier
    }

    /// The run that has this driver's id already, if it was started with `event`.
    async fn find_existing(&self, event: Event) -> Result<Run, Error> {
        // Another task may be starting it at this moment.
        if let Some(starting) = self.keeper()?.find(&self.id) {
            drop(starting.gate.lock().await);
        }
        let run = Open::new(&self.workflow.0.engine, Some(&self.workflow), &self.id, self.own.clone()).await?;
        let value = |event: &Event| event.payload.parse::<serde_json::Value>().ok();
        match run.driver.fold()?.next().await?.map(|record| record.what) {
            Some(Happening::Started { event: first, .. }) if value(&first) == value(&event) => {}
            _ => {
                return Err(Error::Input(format!(
                    "there is a run `{}` already, with another input. Give another id",
                    self.id
                )));
            }
        }
        if matches!(run.info().await?.status, Status::Running | Status::Waiting) {
            run.driver.order(Order::Recover).await?;
        }
        Ok(run)
    }
}

impl IntoFuture for Start {
    type Output = Result<Run, Error>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(self.start())
    }
}

/// The id that was given, or a new one.
pub(crate) fn checked_id(id: Option<Name>) -> Result<Name, Error> {
    match id {
        None => Ok(uuid::Uuid::now_v7().hyphenated().encode_lower(&mut [0; 36])[..].into()),
        Some(id) if stepwell_core::graph::is_name(&id) => Ok(id),
        Some(id) => Err(Error::Input(format!(
            "{id:?} cannot be a run's id. Use 1 to 100 letters, digits, `_`, `-`, `.` or `:`"
        ))),
    }
}

pub(crate) fn checked_state(
    workflow: &Workflow,
    own: Option<&Own>,
    state: serde_json::Result<Json>,
) -> Result<State, Error> {
    let state = object(workflow, own, state, "the state")?;
    stepwell_core::check_exact(&state).map_err(Error::Input)?;
    let state = State::new(&state).ok_or(Error::Input("the state cannot be read".into()))?;
    workflow.0.graph.check_state(state.value()).map(|()| state).map_err(Error::Input)
}

fn object(workflow: &Workflow, own: Option<&Own>, json: serde_json::Result<Json>, what: &str) -> Result<Json, Error> {
    let json = json.map_err(|error| Error::Input(format!("{what} has no JSON form: {error}")))?;
    if !json.is_object() {
        return Err(Error::Input(format!("{what} must be a JSON object, such as `{{\"name\": \"value\"}}`")));
    }
    check_size(&json, what, |limit| run_limit(workflow, own, limit)).map(|()| json).map_err(Error::Input)
}

/// A limit of a run as a whole, or on what enters it.
pub(super) fn run_limit(workflow: &Workflow, own: Option<&Own>, limit: Limit) -> u64 {
    own.and_then(|own| own.limits.explicit(limit)).unwrap_or_else(|| workflow.0.graph.limits.get(limit))
}

pub(super) fn check_size(json: &Json, what: &str, limit: impl Fn(Limit) -> u64) -> Result<(), String> {
    let Some(passed) = json.passes(0, &limit) else { return Ok(()) };
    let how = if passed == Limit::JsonDepth { "nests too deeply" } else { "is too large" };
    Err(Failure::past(passed, limit(passed), format_args!("{what} {how}")).message)
}

impl std::fmt::Debug for Start {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Start").field("workflow", &self.workflow).field("id", &self.id).finish_non_exhaustive()
    }
}
