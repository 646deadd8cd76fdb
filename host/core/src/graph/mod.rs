//! A workflow's wiring, checked once and shared by its runs.

mod binding;
mod build;
mod checks;
mod description;
mod fault;
mod grants;
mod options;
mod required;

use std::collections::BTreeMap;
use std::ops::Index;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use description::is_name;
pub use description::{Blueprint, Description, KindDescription, Part, Required, StepDescription, Trigger};
pub use fault::Fault;
pub(crate) use grants::line as manifest_line;
pub use grants::{Grants, StateAccess};
pub use options::{CheckOptions, Retry, StepOptions, WiringCheck};

use crate::schema::Schema;
use crate::{Event, Limit, Limits, Name, Role};

/// A step's place in its workflow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct StepId(pub u32);

#[derive(Debug)]
pub struct Graph {
    pub components: Vec<Component>,
    pub steps: Vec<Step>,
    pub kinds: BTreeMap<Name, Kind>,
    pub start: Name,
    pub stop: Name,
    /// The workflow's limits.
    pub limits: Limits,
    pub by_name: BTreeMap<Name, StepId>,
    pub(crate) state_schemas: Vec<Schema>,
}

#[derive(Debug)]
pub struct Component {
    pub name: Name,
    pub doc: String,
    pub check: Option<CheckOptions>,
    pub grants: Grants,
    pub state: StateAccess,
}

/// A step, as its component describes it and the operator adjusts it.
#[derive(Debug)]
#[non_exhaustive]
pub struct Step {
    /// Its name, unique in the workflow.
    pub name: Name,
    /// Its author's description.
    pub doc: String,
    /// The place of its component in the workflow.
    pub component: usize,
    /// What makes it run.
    pub trigger: Trigger,
    /// The kinds that it may return singly, send, or use as a prompt.
    pub emits: Vec<Name>,
    /// The kinds that it may return as a batch.
    pub fans_out: Vec<Name>,
    /// The kinds that it may wait for.
    pub awaits: Vec<Name>,
    /// Its own options, with the operator's in their place. `limits` are its own alone.
    pub options: StepOptions,
    /// The operator's limits for it.
    pub(crate) limits: Limits,
    /// For a batch join, the fan-out that it closes.
    pub closes: Option<StepId>,
    /// For a fan-out, the batch joins that close it.
    pub(crate) joins: Vec<StepId>,
    /// Whether each item of its batches has a scope.
    pub(crate) opens_scopes: bool,
    /// The error handler that gets its failures.
    pub handler: Option<StepId>,
}

/// A kind of event, and what the workflow does with it.
#[derive(Debug)]
#[non_exhaustive]
pub struct Kind {
    /// What it means outside the run.
    pub role: Role,
    /// Its ancestors, for clients.
    pub extends: Vec<Name>,
    /// For a request, the kinds that answer it when it is emitted.
    pub answers: Vec<Name>,
    /// For a request, whether an answer must name its id.
    pub by_id: bool,
    pub(crate) consumers: Vec<StepId>,
    pub(crate) awaited: bool,
    /// Each component's schema for it, by the component's place.
    pub(crate) schemas: Vec<(usize, Arc<Schema>)>,
    /// The components that take it or wait for it.
    pub(crate) receivers: Vec<usize>,
    /// The operator's schema for it.
    pub(crate) required: Option<Schema>,
}

impl Graph {
    /// Checks `blueprint`, and gives every fault that it has.
    pub fn new(blueprint: Blueprint) -> Result<Self, Vec<Fault>> {
        let (graph, faults) = Self::with_faults(blueprint);
        if faults.is_empty() { Ok(graph) } else { Err(faults) }
    }

    /// A graph that has faults may be looked at, but not run.
    pub fn with_faults(mut blueprint: Blueprint) -> (Self, Vec<Fault>) {
        let (mut faults, required) = (Vec::new(), std::mem::take(&mut blueprint.required));
        let mut graph = build::assemble(blueprint, &mut faults);
        grants::check(&graph, &mut faults);
        // A description that was refused whole has left no steps, and all would seem at fault for their lack.
        if graph.steps.is_empty() && !faults.is_empty() {
            return (graph, faults);
        }
        checks::check(&mut graph, &mut faults);
        binding::bind(&mut graph, &mut faults);
        required::impose(&mut graph, required, &mut faults);
        (graph, faults)
    }

    pub fn ids(&self) -> impl Iterator<Item = StepId> + use<> {
        (0..self.steps.len() as u32).map(StepId)
    }

    /// The value of `limit` for one step in a run that has `overrides`.
    pub fn limit(&self, step: StepId, limit: Limit, overrides: &Limits) -> u64 {
        let step = &self[step];
        let granted = overrides.explicit(limit).unwrap_or_else(|| step.limits.get(limit));
        step.options.limits.explicit(limit).map_or(granted, |own| own.min(granted))
    }

    /// Checks an event against the schemas of the components that it reaches. `sender` is `None` for the outside.
    pub fn check_payload(&self, event: &Event, sender: Option<usize>) -> Result<(), String> {
        let Some(kind) = self.kinds.get(&event.kind) else { return Ok(()) };
        let leaves = matches!(kind.role, Role::Stop | Role::Request);
        let mut checked: Option<&Arc<Schema>> = None;
        for (component, schema) in &kind.schemas {
            let applies = if Some(*component) == sender { leaves } else { kind.receivers.contains(component) };
            if applies && !checked.is_some_and(|checked| Arc::ptr_eq(checked, schema)) {
                schema.fit(&event.payload)?;
                checked = Some(schema);
            }
        }
        kind.required.as_ref().map_or(Ok(()), |schema| schema.fit(&event.payload))
    }

    /// Checks a whole state against each component's state schema.
    pub fn check_state(&self, state: &serde_json::Value) -> Result<(), String> {
        crate::state::check(state, &self.state_schemas)
    }

    fn step_mut(&mut self, id: StepId) -> &mut Step {
        &mut self.steps[id.0 as usize]
    }
}

impl Index<StepId> for Graph {
    type Output = Step;

    fn index(&self, id: StepId) -> &Step {
        &self.steps[id.0 as usize]
    }
}

impl Step {
    /// Every kind that it may emit, singly or in a batch.
    pub fn gives(&self) -> impl Iterator<Item = &Name> {
        self.emits.iter().chain(&self.fans_out)
    }

    /// Every kind that it takes or waits for.
    pub fn receives(&self) -> impl Iterator<Item = &Name> {
        self.trigger.kinds().iter().chain(&self.awaits)
    }

    pub(crate) fn is_handler(&self) -> bool {
        self.trigger.kinds().iter().any(|kind| &**kind == crate::kinds::STEP_FAILED)
    }
}

impl Kind {
    /// Its JSON Schema: that of the first component to receive it, or else of the first to describe it.
    pub fn schema(&self) -> Option<&serde_json::Value> {
        let received = self.schemas.iter().find(|(component, _)| self.receivers.contains(component));
        received.or(self.schemas.first()).map(|(_, schema)| &schema.source)
    }
}
