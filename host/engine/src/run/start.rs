//! A run that is about to start, and what is its own.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde::Serialize;
use stepwell_core::State;

use super::driver::Driver;
use crate::resource::Resources;
use crate::{Error, Event, Failure, Json, Limit, Limits, Name, Resource, Run, Workflow};

/// A run that has not started. Await it to start it.
#[must_use = "a run starts only when this is awaited"]
pub struct Start {
    workflow: Workflow,
    input: serde_json::Result<Json>,
    state: Option<serde_json::Result<Json>>,
    id: Option<Name>,
    own: Option<Box<Own>>,
}

/// What one run has that its workflow's other runs do not.
#[derive(Default)]
pub(super) struct Own {
    pub limits: Arc<Limits>,
    pub resources: Resources,
    pub labels: Arc<BTreeMap<String, String>>,
    pub traced: bool,
}

impl Start {
    pub(crate) fn new(workflow: Workflow, input: &impl Serialize) -> Self {
        Self { workflow, input: Json::new(input), state: None, id: None, own: None }
    }

    /// Its id: 1 to 100 letters, digits, `_`, `-`, `.` or `:`. Defaults to a new UUID.
    pub fn id(self, id: &str) -> Self {
        Self { id: Some(id.into()), ..self }
    }

    /// The state that it starts with. Defaults to an empty object.
    pub fn state(self, state: impl Serialize) -> Self {
        Self { state: Some(Json::new(&state)), ..self }
    }

    /// Sets a limit for this run, in place of the engine's and the manifest's.
    pub fn limit(mut self, limit: Limit, value: u64) -> Self {
        let own = self.own.get_or_insert_default();
        own.limits = Arc::new(Limits::clone(&own.limits).with(limit, value));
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

    async fn start(self) -> Result<Run, Error> {
        let Self { workflow, input, state, id, own } = self;
        let graph = &workflow.0.graph;
        workflow.0.check_resources(|name| own.as_ref().is_some_and(|own| own.resources.get(name).is_some()))?;
        if let Some((limit, _)) = own.iter().flat_map(|own| own.limits.iter()).find(|(limit, _)| limit.is_for_host()) {
            return Err(Error::Input(format!("`{limit}` bounds the whole host. Set it on the engine, not on a run")));
        }
        if let Some(id) = id.as_ref().filter(|id| !stepwell_core::graph::is_name(id)) {
            return Err(Error::Input(format!(
                "{id:?} cannot be a run's id. Use 1 to 100 letters, digits, `_`, `-`, `.` or `:`"
            )));
        }
        let object = |json: serde_json::Result<Json>, what: &str| {
            let json = json.map_err(|error| Error::Input(format!("{what} has no JSON form: {error}")))?;
            if !json.is_object() {
                return Err(Error::Input(format!("{what} must be a JSON object, such as `{{\"name\": \"value\"}}`")));
            }
            check_size(&json, what, |limit| run_limit(&workflow, own.as_deref(), limit)).map_err(Error::Input)?;
            Ok(json)
        };
        let event = Event { kind: graph.start.clone(), payload: object(input, "the input")? };
        graph.check_payload(&event, None).map_err(|reason| {
            Error::Input(format!("the input does not fit the start event `{}`: {reason}", graph.start))
        })?;
        let state = state.map(|state| {
            let state =
                State::new(&object(state, "the state")?).ok_or(Error::Input("the state cannot be read".into()))?;
            graph.check_state(state.value()).map(|()| state).map_err(Error::Input)
        });
        let state = state.transpose()?.unwrap_or_default();

        workflow.0.engine.0.run_memory.room().await;
        let id = id.unwrap_or_else(|| uuid::Uuid::now_v7().hyphenated().encode_lower(&mut [0; 36])[..].into());
        Ok(Run::new(Driver::start(workflow, own, id, event, state)))
    }
}

impl IntoFuture for Start {
    type Output = Result<Run, Error>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(self.start())
    }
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
