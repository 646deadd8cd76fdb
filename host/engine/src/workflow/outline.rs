//! A workflow as data, for showing and for deciding what to grant.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Serialize;
use serde_json::Value;

use super::Loaded;
use crate::{CheckOptions, Name, Role, StateAccess, StepOptions, Trigger};

/// A workflow's components, steps and kinds. Its `doc` texts and schemas are the components' own words.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Outline {
    /// The workflow's name.
    pub name: String,
    /// The kind that starts a run.
    pub start: Name,
    /// The kind that ends one.
    pub stop: Name,
    /// Its components, in the order of their names.
    pub components: Vec<ComponentOutline>,
    /// Their steps.
    pub steps: Vec<StepOutline>,
    /// Every kind that a step takes or gives.
    pub kinds: BTreeMap<Name, KindOutline>,
}

/// A component, and what it is granted.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ComponentOutline {
    /// Its name in the manifest.
    pub name: Name,
    /// Its author's description.
    pub doc: String,
    /// What it says of itself if it is a check.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check: Option<CheckOptions>,
    /// Its SHA-256, in hexadecimal.
    pub sha256: String,
    /// What it may do with the state.
    pub state: StateAccess,
    /// The folder of each of its mounts.
    pub mounts: BTreeMap<String, PathBuf>,
    /// The resources that it may call.
    pub resources: Vec<Name>,
}

/// A step.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct StepOutline {
    /// Its name.
    pub name: Name,
    /// Its author's description.
    pub doc: String,
    /// The component that it is in.
    pub component: Name,
    /// What makes it run.
    pub trigger: Trigger,
    /// The kinds that it may return singly, send, or use as a prompt.
    pub emits: Vec<Name>,
    /// The kinds that it may return as a batch.
    pub fans_out: Vec<Name>,
    /// The kinds that it may wait for.
    pub awaits: Vec<Name>,
    /// For a batch join, the step whose batches it closes.
    pub closes: Option<Name>,
    /// The error handler that gets its failures.
    pub handler: Option<Name>,
    /// Its options, which include the resources and mounts that it needs.
    pub options: StepOptions,
}

/// A kind of event.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct KindOutline {
    /// What it means outside the run.
    pub role: Role,
    /// Its JSON Schema.
    pub schema: Option<Value>,
    /// Its ancestors, for clients.
    pub extends: Vec<Name>,
    /// For a request, the kinds that answer it when it is emitted.
    pub answers: Vec<Name>,
}

impl Outline {
    pub(super) fn of(Loaded { manifest, graph, plugins, .. }: &Loaded) -> Self {
        let mount = |name: &String| Some((name.clone(), manifest.mounts.get(name)?.path.clone()?));
        let components = graph.components.iter().zip(plugins).map(|(component, plugin)| ComponentOutline {
            name: component.name.clone(),
            doc: component.doc.clone(),
            check: component.check.clone(),
            sha256: plugin.digest.to_string(),
            state: component.state,
            mounts: component.grants.mounts.iter().filter_map(mount).collect(),
            resources: component.grants.resources.clone(),
        });
        let steps = graph.steps.iter().map(|step| StepOutline {
            name: step.name.clone(),
            doc: step.doc.clone(),
            component: graph.components[step.component].name.clone(),
            trigger: step.trigger.clone(),
            emits: step.emits.clone(),
            fans_out: step.fans_out.clone(),
            awaits: step.awaits.clone(),
            closes: step.closes.map(|id| graph[id].name.clone()),
            handler: step.handler.map(|id| graph[id].name.clone()),
            options: step.options.clone(),
        });
        let kinds = graph.kinds.iter().map(|(name, kind)| {
            let (extends, answers) = (kind.extends.clone(), kind.answers.clone());
            (name.clone(), KindOutline { role: kind.role, schema: kind.schema().cloned(), extends, answers })
        });
        Self {
            name: manifest.name.clone(),
            start: graph.start.clone(),
            stop: graph.stop.clone(),
            components: components.collect(),
            steps: steps.collect(),
            kinds: kinds.collect(),
        }
    }
}
