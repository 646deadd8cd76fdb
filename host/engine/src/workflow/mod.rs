//! A workflow that has been compiled and checked.

mod child;
mod code;
mod describe;
mod family;
mod outline;
mod plan;
mod resources;

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use futures_util::future::try_join_all;
use serde::Serialize;
use stepwell_core::Graph;
use stepwell_core::graph::{Blueprint, Part};
use stepwell_sandbox::{Code, Digest, Mount};

pub use family::Family;
pub use outline::{ComponentOutline, KindOutline, Outline, StepOutline};

pub(crate) use child::Child;
pub(crate) use plan::{Plan, narrow, successor};

use crate::store::Blob;
use crate::{Component, Engine, Error, Fault, Limits, Manifest, Start};

/// A workflow that is ready to run. Cloning it is cheap.
///
/// ```no_run
/// # async fn example(engine: stepwell::Engine) -> Result<(), stepwell::Error> {
/// let workflow = engine.load("words.py").await?;
/// let run = workflow.start(serde_json::json!({ "text": "one two" })).await?;
/// let result: serde_json::Value = run.finish().await?.output()?;
/// # Ok(())
/// # }
/// ```
#[derive(Clone)]
pub struct Workflow(pub(crate) Arc<Loaded>);

pub(crate) struct Loaded {
    pub engine: Engine,
    pub manifest: Manifest,
    pub graph: Arc<Graph>,
    /// What `graph` was made from.
    pub blueprint: Blueprint,
    /// In the order of the graph's components.
    pub plugins: Vec<Plugin>,
    pub declared: crate::resource::Declared,
    /// With a store: what its runs are pinned to.
    pub plan: Option<Plan>,
    /// For a stored run's workflow: why it cannot run today.
    pub stranded: Option<String>,
    pub observers: std::sync::OnceLock<Box<[Box<dyn crate::WorkflowObserver>]>>,
    /// The earlier workflows that stored runs are pinned to, as loaded under this one's grants.
    earlier: parking_lot::Mutex<BTreeMap<[u8; 32], Weak<Loaded>>>,
}

/// What each call of one component is given.
pub(crate) struct Plugin {
    pub code: Arc<Code>,
    pub digest: Digest,
    pub script: Option<Arc<crate::script::Script>>,
    pub compiled: crate::script::Compiled,
    pub settings: String,
    pub mounts: Arc<[Mount]>,
}

impl Workflow {
    pub(crate) async fn load(engine: &Engine, manifest: Manifest) -> Result<Self, Error> {
        Self::load_under(engine, manifest, &[]).await
    }

    async fn load_under(engine: &Engine, manifest: Manifest, ancestors: &[std::path::PathBuf]) -> Result<Self, Error> {
        let (mut loaded, mut faults) = Loaded::new(engine, manifest).await?;
        loaded.open_mounts(&mut faults);
        loaded.open_resources(ancestors).await;
        if faults.is_empty() { Ok(Self(Arc::new(loaded))) } else { Err(Error::Faults(faults)) }
    }

    /// Its name in the manifest.
    pub fn name(&self) -> &str {
        &self.0.manifest.name
    }

    /// Its components, steps and kinds, and what is granted.
    pub fn outline(&self) -> Outline {
        Outline::of(&self.0)
    }

    /// A run with `input` as its start event's fields. Await it to start it.
    pub fn start(&self, input: impl Serialize) -> Start {
        Start::new(self.clone(), &input)
    }

    pub(crate) fn plan(&self) -> Result<&Plan, Error> {
        self.0.engine.keeper()?;
        Ok(self.0.plan.as_ref().expect("a workflow of an engine with a store has a plan"))
    }

    /// The workflow for runs with this `plan`, if it is loaded.
    pub(crate) fn pinned(&self, plan: &[u8; 32]) -> Option<Self> {
        let is_own = self.0.plan.as_ref().is_some_and(|own| own.digest() == *plan);
        if is_own { Some(self.clone()) } else { self.0.earlier.lock().get(plan)?.upgrade().map(Self) }
    }

    pub(crate) fn remember(&self, plan: [u8; 32], pinned: &Self) {
        self.0.earlier.lock().insert(plan, Arc::downgrade(&pinned.0));
    }
}

pub(crate) async fn inspect(engine: &Engine, manifest: Manifest) -> Result<Outline, Error> {
    let (loaded, mut faults) = Loaded::new(engine, manifest).await?;
    faults.retain(|fault| fault.check == "description");
    if faults.is_empty() { Ok(Outline::of(&loaded)) } else { Err(Error::Faults(faults)) }
}

impl Loaded {
    async fn new(engine: &Engine, mut manifest: Manifest) -> Result<(Self, Vec<Fault>), Error> {
        let limits = engine.0.limits.overridden_by(&manifest.limits).overridden_by(&manifest.forced);
        let loads =
            manifest.components.iter().map(|(name, c)| load_component(engine, name, c, &limits, &manifest.forced));
        let loads: Vec<_> = loads.collect();
        let (plugins, parts, code): (Vec<Plugin>, Vec<_>, Vec<_>) = try_join_all(loads).await?.into_iter().collect();
        let mut steps = manifest.steps.clone();
        steps.values_mut().for_each(|step| step.limits = step.limits.overridden_by(&for_calls(&manifest.forced)));
        let blueprint = Blueprint { parts, steps, limits, required: manifest.require.clone() };
        let (graph, faults) = Graph::with_faults(blueprint.clone());
        for (component, plugin) in manifest.components.values_mut().zip(&plugins) {
            (component.bytes, component.digest, component.script) = (None, None, plugin.script.clone());
        }
        let plan = engine.0.keeper.as_ref().map(|_| Plan::new(&manifest, code)).transpose()?;
        let (engine, graph) = (engine.clone(), Arc::new(graph));
        Ok((
            Self {
                engine,
                manifest,
                graph,
                blueprint,
                plugins,
                declared: BTreeMap::new(),
                plan,
                stranded: None,
                observers: Default::default(),
                earlier: Default::default(),
            },
            faults,
        ))
    }

    fn open_mounts(&mut self, faults: &mut Vec<Fault>) {
        let mut opened = BTreeMap::new();
        for (component, plugin) in self.manifest.components.values().zip(&mut self.plugins) {
            let granted: std::collections::BTreeSet<_> = component.mounts.iter().collect();
            let mounts = granted.into_iter().filter_map(|name| {
                let open =
                    || open_mount(&self.engine, name, self.manifest.mounts.get(name)).map_err(|f| faults.push(f));
                opened.entry(name).or_insert_with(open).clone().ok()
            });
            plugin.mounts = mounts.collect();
        }
    }
}

async fn load_component(
    engine: &Engine,
    name: &str,
    component: &Component,
    workflow_limits: &Limits,
    forced: &Limits,
) -> Result<(Plugin, Part, Blob), Error> {
    let failed = |reason| Error::Component { name: name.into(), reason };
    let code::Program { code, component: blob, script, digest } =
        code::load(engine, component).await.map_err(failed)?;
    let settings = serde_json::Value::from(component.settings.clone()).to_string();
    let mut plugin = Plugin { code, digest, script, compiled: Default::default(), settings, mounts: Arc::new([]) };
    let limits = component.limits.overridden_by(&for_calls(forced));
    let description =
        describe::describe(engine, &mut plugin, &workflow_limits.overridden_by(&limits)).await.map_err(failed)?;
    Ok((plugin, Part { name: name.into(), description, grants: component.grants(), limits }, blob))
}

fn for_calls(limits: &Limits) -> Limits {
    let for_calls = limits.iter().filter(|(limit, _)| limit.is_for_call());
    for_calls.fold(Limits::default(), |limits, (limit, value)| limits.with(limit, value))
}

fn open_mount(engine: &Engine, name: &str, mount: Option<&crate::Mount>) -> Result<Mount, Fault> {
    let remedy = format!("Give a folder with `--mount {name}=DIR`, or under `[mounts]`");
    if name.is_empty() || name.starts_with('.') || name.contains(['/', '\\', '\0']) {
        return Err(Fault::new("mounts", format!("`{name}` cannot name a mount"), "Use a plain name, such as `input`"));
    }
    let Some((path, only)) = mount.and_then(|mount| Some((mount.path.as_ref()?, &mount.only))) else {
        return Err(Fault::new("mounts", format!("the mount `{name}` is granted, but has no folder"), remedy));
    };
    Mount::open_ambient(name, path, only, &engine.0.private).map_err(|error| {
        Fault::new("mounts", format!("the mount `{name}` cannot show `{}`: {error}", path.display()), remedy)
    })
}

impl std::fmt::Debug for Workflow {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Workflow").field(&self.name()).finish()
    }
}
