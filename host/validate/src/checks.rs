//! A set of checks that is loaded once, for any number of validations.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures_util::future::join_all;
use serde_json::{Map, Value};
use stepwell::{Component, Engine, Language, Limit, Limits, Manifest, Name};

use crate::check::{Check, Source};
use crate::{Error, Failure, Input, Validation, discover};

/// Checks that are ready to run. Cloning it is cheap.
///
/// ```no_run
/// use stepwell_validate::{Checks, Input, Severity};
///
/// # async fn example(engine: &stepwell::Engine) -> Result<(), stepwell_validate::Error> {
/// let checks = Checks::builder().with("checks").load(engine).await?;
/// let report = checks.validate([Input::named("web.yaml", &b"port: 80"[..])]).skip_rule("image-tag").await?;
/// assert!(report.passes(Severity::Error));
/// # Ok(())
/// # }
/// ```
#[derive(Clone)]
pub struct Checks {
    pub(crate) engine: Engine,
    pub(crate) loaded: Arc<[Arc<Check>]>,
    /// Those that could not be loaded. Each is a failure in every report, and hides no other's results.
    pub(crate) broken: Arc<[Failure]>,
    pub(crate) params: Arc<Map<String, Value>>,
    pub(crate) limits: Limits,
}

/// Says which [`Checks`] to load.
#[derive(Debug, Default)]
#[must_use]
pub struct ChecksBuilder {
    paths: Vec<PathBuf>,
    components: Vec<(Name, Component)>,
    params: Map<String, Value>,
    limits: Limits,
    refuses_workflows: bool,
}

impl Checks {
    /// Starts with no checks.
    pub fn builder() -> ChecksBuilder {
        ChecksBuilder::default()
    }

    /// A validation of `inputs`. Await it to run it.
    pub fn validate(&self, inputs: impl IntoIterator<Item = Input>) -> Validation {
        Validation::new(self.clone(), inputs.into_iter().collect())
    }
}

impl ChecksBuilder {
    /// Adds a `.py`, `.js` or `.wasm` file, a folder of them, or a workflow that returns findings.
    pub fn with(mut self, path: impl AsRef<Path>) -> Self {
        self.paths.push(path.as_ref().into());
        self
    }

    /// Adds a check that is in memory: see [`Component::from_script`] and [`Component::from_bytes`].
    pub fn component(mut self, name: &str, component: Component) -> Self {
        self.components.push((name.into(), component));
        self
    }

    /// Adds parameters, over those of the same names. A workflow gets them as its start event's fields.
    pub fn params(mut self, params: Map<String, Value>) -> Self {
        self.params.extend(params);
        self
    }

    /// Sets a limit in place of the engine's. Each pair of a check and a document has its own budget.
    pub fn limit(mut self, limit: Limit, value: u64) -> Self {
        self.limits = self.limits.with(limit, value);
        self
    }

    /// Makes a component that is not a check a failure. It would else be taken for a workflow, and be given a mount.
    pub(crate) fn no_workflows(self) -> Self {
        Self { refuses_workflows: true, ..self }
    }

    /// A manifest for each path, so that a caller can build or set up what they need first.
    pub fn manifests(&self) -> Result<Vec<Manifest>, Error> {
        Ok(self.found()?.into_iter().filter_map(|(_, path)| Manifest::open(path).ok()).collect())
    }

    /// Compiles them, and asks each what it is for. Nothing is ever put in the engine's store.
    pub async fn load(self, engine: &Engine) -> Result<Checks, Error> {
        let engine = engine.ephemeral();
        let on_disk = self.found()?.into_iter().map(|(name, path)| match discover::is_workflow(&path) {
            true => (name, Some(path.clone()), Source::Manifest(path)),
            false => (name, Some(path.clone()), Source::Component(Component::from_path(path).into())),
        });
        let in_memory = self.components.into_iter().map(|(name, c)| (name, None, Source::Component(c.into())));
        let sources: Vec<_> = on_disk.chain(in_memory).collect();
        // With no interpreter it is not one check that is at fault.
        for language in sources.iter().filter_map(|(_, path, _)| Language::of(path.as_ref()?)).collect::<BTreeSet<_>>()
        {
            engine.setup(language).await?;
        }
        let (mut loaded, mut broken, mut loads) = (Vec::new(), Vec::new(), Vec::new());
        for source in sources {
            let path = source.1.as_ref().map_or(source.0.clone(), |path| path.to_string_lossy().into());
            let (name, load) =
                (source.0.clone(), Check::load(&engine, source, &self.params, &self.limits, self.refuses_workflows));
            loads.push(async move { load.await.map_err(|fault| Failure::new(&path, &name, &fault)) });
        }
        for load in join_all(loads).await {
            load.map_or_else(|failure| broken.push(failure), |check| loaded.push(Arc::new(check)));
        }
        let limits = engine.limits().overridden_by(&self.limits);
        Ok(Checks { engine, loaded: loaded.into(), broken: broken.into(), params: self.params.into(), limits })
    }

    /// Each check once. Those that share a name are called by their paths.
    fn found(&self) -> Result<Vec<(Name, PathBuf)>, Error> {
        let (mut found, mut seen) = (Vec::new(), BTreeSet::new());
        for path in &self.paths {
            found.extend(discover::checks(path)?.into_iter().filter(|(_, path)| seen.insert(path.canonicalize().ok())));
        }
        let name = |(name, path): &(String, PathBuf)| match found.iter().filter(|(other, _)| other == name).count() {
            1 => (name.as_str().into(), path.clone()),
            _ => (path.to_string_lossy().into(), path.clone()),
        };
        Ok(found.iter().map(name).collect())
    }
}

impl std::fmt::Debug for Checks {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.loaded.iter().map(|check| &check.name)).finish()
    }
}
