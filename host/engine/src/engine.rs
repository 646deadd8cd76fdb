//! What lives as long as the process.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use etcetera::BaseStrategy;
use stepwell_sandbox::{Code, Options, Sandbox};
use tokio::sync::{OnceCell, Semaphore};

use crate::journal::Keeper;
use crate::memory::{RunMemory, default_host_memory};
use crate::resource::{Kinds, Resources};
use crate::store::{Blob, Store};
use crate::{
    CompilerProcess, Component, Detail, Error, Language, Limit, Limits, Manifest, Observer, OpenError, Outline,
    Resource, Site, Source, Workflow,
};

/// Loads workflows, and runs their calls in one pool of instances. Make one, and clone it freely.
///
/// ```no_run
/// use stepwell::{Engine, Limit};
///
/// # async fn example() -> Result<(), stepwell::Error> {
/// let engine = Engine::builder().limit(Limit::Memory, 64 << 20).build()?;
/// let workflow = engine.load("steps/terraform-check").await?;
/// # Ok(())
/// # }
/// ```
#[derive(Clone)]
pub struct Engine(pub(crate) Arc<Shared>);

type Compiled = (Blob, Arc<Code>);

pub(crate) struct Shared {
    pub sandbox: Arc<Sandbox>,
    pub limits: Limits,
    pub resources: Resources,
    pub kinds: Kinds,
    pub run_slots: Option<Arc<Semaphore>>,
    pub run_memory: Arc<RunMemory>,
    /// Each run that is at work holds a reference.
    pub working: Arc<()>,
    pub keeper: Option<Arc<Keeper>>,
    pub cache: Option<PathBuf>,
    pub interpreters: BTreeMap<Language, PathBuf>,
    /// Each interpreter that has been used. It stays, because reading one takes far longer than loading a script.
    pub interpreter_code: Arc<[OnceCell<Compiled>; 2]>,
    /// What no mount may show.
    pub private: Vec<PathBuf>,
    pub observers: Vec<Box<dyn Observer>>,
    /// The most that any of them wants.
    pub detail: Detail,
}

/// Sets up an [`Engine`].
#[must_use]
pub struct EngineBuilder {
    limits: Limits,
    resources: Resources,
    kinds: Kinds,
    max_runs: Option<NonZeroUsize>,
    cache: Option<PathBuf>,
    compiler: Option<CompilerProcess>,
    store: Option<Box<dyn Store>>,
    hidden: Vec<PathBuf>,
    observers: Vec<Box<dyn Observer>>,
    interpreters: BTreeMap<Language, PathBuf>,
}

impl Engine {
    /// An engine with the default limits and no resources.
    pub fn new() -> Result<Self, Error> {
        Self::builder().build()
    }

    /// Starts from the defaults.
    pub fn builder() -> EngineBuilder {
        let cache = std::env::var_os("STEPWELL_CACHE").filter(|path| !path.is_empty()).map(PathBuf::from);
        let cache = cache.or_else(|| Some(etcetera::choose_base_strategy().ok()?.cache_dir().join("stepwell")));
        EngineBuilder {
            limits: Limits::default(),
            resources: Resources::default(),
            kinds: Kinds::default(),
            max_runs: None,
            cache,
            compiler: None,
            store: None,
            hidden: Vec::new(),
            observers: Vec::new(),
            interpreters: BTreeMap::new(),
        }
    }

    /// Compiles and checks a workflow: a folder with a `stepwell.toml`, a manifest, a `.wasm`, `.py` or `.js` file, a [`Manifest`] or a
    /// [`Component`]. Dropping the workflow and its runs unloads it.
    pub async fn load(&self, source: impl Into<Source>) -> Result<Workflow, Error> {
        Workflow::load(self, source.into().into_manifest()?).await
    }

    /// What a component takes, gives and needs, before anything is granted to it. Only its `describe` is run.
    pub async fn inspect(&self, component: Component) -> Result<Outline, Error> {
        crate::workflow::inspect(self, Manifest::from(component)).await
    }

    /// How many runs are at work, or queued for it.
    pub fn working(&self) -> usize {
        Arc::strong_count(&self.0.working) - 1
    }

    /// An engine on the same instances, cache and limits, with no store, no resources, no observers and no `max_runs`.
    ///
    /// Its runs never queue behind this engine's, so a resource may wait for them.
    pub fn ephemeral(&self) -> Self {
        let Shared { sandbox, limits, cache, interpreters, private, .. } = &*self.0;
        Self(Arc::new(Shared {
            sandbox: sandbox.clone(),
            limits: limits.clone(),
            resources: Resources::default(),
            kinds: Kinds::default(),
            run_slots: None,
            run_memory: RunMemory::new(limits.get(Limit::HostMemory) / 4).into(),
            working: Arc::default(),
            keeper: None,
            cache: cache.clone(),
            interpreters: interpreters.clone(),
            interpreter_code: self.0.interpreter_code.clone(),
            private: private.clone(),
            observers: Vec::new(),
            detail: Detail::Counts,
        }))
    }

    /// The limits that it was given.
    pub fn limits(&self) -> &Limits {
        &self.0.limits
    }

    /// How many instances exist now.
    pub fn instances(&self) -> usize {
        self.0.sandbox.instances()
    }
}

impl EngineBuilder {
    /// Offers a resource to the components that are granted `name`, in every run, in place of a manifest's.
    pub fn resource(mut self, name: &str, resource: impl Resource) -> Self {
        self.resources.insert(name, resource);
        self
    }

    /// Lets manifests declare resources of this `kind`. `open` gets the rest of the table, and should reach nothing yet.
    ///
    /// The engine itself reads the keys `kind`, `timeout`, `max_calls` and `optional`, and has the kind `workflow`.
    pub fn resource_kind<C: serde::de::DeserializeOwned, R: Resource>(
        mut self,
        kind: &str,
        open: impl Fn(C, &mut Site) -> Result<R, OpenError> + Send + Sync + 'static,
    ) -> Self {
        self.kinds.insert(kind, open);
        self
    }

    /// Makes runs durable, as in `.store(Sqlite::open("runs.db")?)`. Defaults to keeping them in memory only.
    pub fn store(self, store: impl Store) -> Self {
        Self { store: Some(Box::new(store)), ..self }
    }

    /// Adds an observer of its runs, calls and resource calls. `stepwell-telemetry` has one for metrics and one for spans.
    pub fn observer(mut self, observer: impl Observer) -> Self {
        self.observers.push(Box::new(observer));
        self
    }

    /// Sets a limit, in bytes, milliseconds or a count. A manifest or a run may override one that is not the host's.
    pub fn limit(mut self, limit: Limit, value: u64) -> Self {
        self.limits = self.limits.with(limit, value);
        self
    }

    /// The most runs at work at once; the others queue. A waiting run does not count. Defaults to no bound.
    pub fn max_runs(self, runs: NonZeroUsize) -> Self {
        Self { max_runs: Some(runs), ..self }
    }

    /// Where compiled code is kept. Defaults to `STEPWELL_CACHE`, or else `stepwell` in the user's cache folder.
    ///
    /// A folder that others can write to is not used, because what is in it runs as native code.
    pub fn cache(self, folder: impl Into<PathBuf>) -> Self {
        Self { cache: Some(folder.into()), ..self }
    }

    /// Keeps a file or a folder out of every mount, as the cache and the store are.
    pub fn hide(mut self, path: impl Into<PathBuf>) -> Self {
        self.hidden.push(path.into());
        self
    }

    /// Runs `language`'s scripts on this component, so that the engine never builds one. [`Engine::setup`] makes it.
    pub fn interpreter(mut self, language: Language, component: impl Into<PathBuf>) -> Self {
        self.interpreters.insert(language, component.into());
        self
    }

    /// Keeps no compiled code on disk.
    pub fn no_cache(self) -> Self {
        Self { cache: None, ..self }
    }

    /// Compiles in a child process, which can be stopped and whose memory is capped. Defaults to a thread.
    pub fn compiler(self, process: CompilerProcess) -> Self {
        Self { compiler: Some(process), ..self }
    }

    /// Reserves the pool of instances. This needs no runtime.
    pub fn build(self) -> Result<Engine, Error> {
        let Self { limits, resources, kinds, max_runs, cache, compiler, store, hidden, observers, interpreters } = self;
        let memory = limits.explicit(Limit::HostMemory).unwrap_or_else(default_host_memory);
        let options = Options {
            memory: memory - memory / 4,
            cache: cache.clone(),
            cache_size: limits.get(Limit::CacheSize),
            compile_timeout: Duration::from_millis(limits.get(Limit::CompileTimeout)),
            compiler,
        };
        Ok(Engine(Arc::new(Shared {
            sandbox: Sandbox::new(options).map_err(|error| Error::Host(error.to_string()))?.into(),
            limits: limits.with(Limit::HostMemory, memory),
            resources,
            kinds,
            run_slots: max_runs.map(|runs| Arc::new(Semaphore::new(runs.get().min(Semaphore::MAX_PERMITS)))),
            run_memory: RunMemory::new(memory / 4).into(),
            cache: cache.clone(),
            interpreters,
            interpreter_code: Arc::default(),
            working: Arc::default(),
            private: hidden.into_iter().chain(cache).chain(store.iter().flat_map(|store| store.files())).collect(),
            detail: observers.iter().map(|observer| observer.detail()).max().unwrap_or_default(),
            observers,
            keeper: store.map(Keeper::start).transpose().map_err(|error| Error::Host(error.to_string()))?,
        })))
    }
}

impl std::fmt::Debug for Engine {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Engine").field("limits", &self.0.limits).finish_non_exhaustive()
    }
}

impl std::fmt::Debug for EngineBuilder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("EngineBuilder")
            .field("limits", &self.limits)
            .field("cache", &self.cache)
            .finish_non_exhaustive()
    }
}
