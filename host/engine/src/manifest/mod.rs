//! What the operator says of a workflow. It is trusted, as a Makefile is, and is the only source of grants.

mod component;
mod file;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use stepwell_core::graph::Required;
use stepwell_core::text::{did_you_mean, list};

pub use component::Component;
pub(crate) use file::reword;

use crate::{Error, Limit, Limits, StepOptions};

/// A workflow's components, and what each is granted: a `stepwell.toml`, or the same said in code.
///
/// ```
/// use stepwell::{Component, Limit, Manifest, Mount};
///
/// # let plugin = Vec::new();
/// let manifest = Manifest::new("review")
///     .component("plugin", Component::from_bytes(plugin).mount("input").resource("tickets"))
///     .mount("input", Mount::new("repo").only(["*.tf"]))
///     .limit(Limit::Memory, 64 << 20);
/// ```
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[must_use]
pub struct Manifest {
    pub(crate) name: String,
    pub(crate) components: BTreeMap<String, Component>,
    #[serde(deserialize_with = "file::mounts")]
    pub(crate) mounts: BTreeMap<String, Mount>,
    /// Never written out, because a table may hold a secret. A stored run gets today's.
    #[serde(skip_serializing, deserialize_with = "file::resources")]
    pub(crate) resources: BTreeMap<String, Map<String, Value>>,
    pub(crate) steps: BTreeMap<String, StepOptions>,
    pub(crate) limits: Limits,
    pub(crate) require: Required,
    /// Limits that override even a component's and a step's.
    #[serde(skip)]
    pub(crate) forced: Limits,
    /// It was made for one bare component, which has no grants but those given afterwards.
    #[serde(skip)]
    pub(crate) bare: bool,
    /// The manifest or the bare component that it was read from.
    #[serde(skip)]
    pub(crate) source: Option<PathBuf>,
    /// What its resources' paths are relative to.
    #[serde(skip)]
    pub(crate) folder: PathBuf,
    /// For a stored run's, which has no paths: the files of today's manifest.
    #[serde(skip)]
    pub(crate) todays_files: Vec<PathBuf>,
}

impl std::fmt::Debug for Manifest {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Manifest")
            .field("name", &self.name)
            .field("components", &self.components)
            .finish_non_exhaustive()
    }
}

/// A folder that components can be granted, read-only.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[must_use]
pub struct Mount {
    pub(crate) path: Option<PathBuf>,
    pub(crate) only: Vec<String>,
}

impl Mount {
    /// Shows all of `folder` but its dot-files.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { path: Some(folder.into()), only: Vec::new() }
    }

    /// Shows only the files that match one of `patterns`. One with no slash is for a file's name, at any depth. A
    /// dot-name is shown only by a pattern that spells its dot.
    pub fn only(self, patterns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { only: patterns.into_iter().map(Into::into).collect(), ..self }
    }
}

impl Manifest {
    /// A workflow with no components yet.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    /// Adds a component.
    pub fn component(mut self, name: impl Into<String>, component: Component) -> Self {
        self.components.insert(name.into(), component);
        self
    }

    /// Defines a mount, which the components that are granted it see at `/name`.
    pub fn mount(mut self, name: impl Into<String>, mount: Mount) -> Self {
        self.mounts.insert(name.into(), mount);
        self
    }

    /// Points a mount at another folder, and keeps its patterns. For a bare component, this also grants it.
    pub fn remount(mut self, name: &str, folder: impl Into<PathBuf>) -> Result<Self, Error> {
        if self.bare {
            self.components.values_mut().for_each(|component| component.mounts.push(name.into()));
        }
        let granted: std::collections::BTreeSet<_> = self.components.values().flat_map(|c| &c.mounts).collect();
        if !granted.iter().any(|granted| *granted == name) {
            let (all, hint) = (list(&granted), did_you_mean(name, &granted));
            return Err(Error::Input(format!("no component is granted a mount `{name}`; the mounts are: {all}{hint}")));
        }
        self.mounts.entry(name.into()).or_default().path = Some(folder.into());
        Ok(self)
    }

    /// Sets these keys of `[resources.NAME]`, as in `json!({ "kind": "llm", "url": … })`. Its other keys stay.
    pub fn resource(mut self, name: impl Into<String>, table: Value) -> Self {
        self.resources.entry(name.into()).or_default().extend(table.as_object().cloned().unwrap_or_default());
        self
    }

    /// The names of the resources of this `kind` that it declares.
    pub fn resources_of<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a str> {
        self.resources
            .iter()
            .filter(move |(_, table)| table.get("kind").is_some_and(|own| own == kind))
            .map(|(name, _)| &**name)
    }

    /// The manifests of its child workflows, of theirs, and so on. One that cannot be read is left out.
    pub fn descendants(&self) -> Vec<Self> {
        let real = |manifest: &Self| manifest.source.as_ref().and_then(|source| source.canonicalize().ok());
        let (mut found, mut seen, mut next) = (Vec::new(), vec![real(self)], 0);
        while let Some(parent) = if next == 0 { Some(self) } else { found.get(next - 1) } {
            let path = |name| Some(parent.folder.join(parent.resources[name].get("path")?.as_str()?));
            let children: Vec<_> =
                parent.resources_of("workflow").filter_map(|name| Self::open(path(name)?).ok()).collect();
            for child in children {
                if !seen.contains(&real(&child)) {
                    seen.push(real(&child));
                    found.push(child);
                }
            }
            next += 1;
        }
        found
    }

    /// The files that it is loaded from: itself, its components, and those of its child workflows.
    pub fn files(&self) -> Vec<PathBuf> {
        let files = |manifest: &Self| {
            let code = manifest.components.values().filter_map(|component| component.path.clone());
            code.chain(manifest.source.clone()).collect::<Vec<_>>()
        };
        files(self).into_iter().chain(self.descendants().iter().flat_map(files)).collect()
    }

    /// All that decides what code runs, and with what grants.
    pub(crate) fn own_files(&self) -> Vec<PathBuf> {
        if !self.todays_files.is_empty() {
            return self.todays_files.clone();
        }
        let family = self.descendants();
        let projects = family.iter().chain([self]).flat_map(Self::projects).map(|(_, project, _)| project.into());
        projects.chain(self.files()).collect()
    }

    /// Overrides a step's own options.
    pub fn step(mut self, name: impl Into<String>, options: StepOptions) -> Self {
        self.steps.insert(name.into(), options);
        self
    }

    /// Sets a limit for the workflow. A component's or a step's overrides it.
    pub fn limit(mut self, limit: Limit, value: u64) -> Self {
        self.limits = self.limits.with(limit, value);
        self
    }

    /// Sets a limit in place of whatever the manifest says of it anywhere, as `--limit` does.
    pub fn force_limit(mut self, limit: Limit, value: u64) -> Self {
        self.forced = self.forced.with(limit, value);
        self
    }

    /// Holds the start event to a JSON Schema of your own, and refuses a workflow that needs fields it lacks.
    pub fn require_start(mut self, schema: Value) -> Self {
        self.require.start = Some(schema);
        self
    }

    /// Holds the stop event to a JSON Schema of your own, and refuses a workflow that lacks fields it needs.
    pub fn require_stop(mut self, schema: Value) -> Self {
        self.require.stop = Some(schema);
        self
    }

    /// The limits under `[limits]`. Those that bound the host take effect only if they are given to its engine.
    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    /// The patterns of a mount, as [`Mount::only`] takes them.
    pub fn patterns(&self, mount: &str) -> &[String] {
        self.mounts.get(mount).map_or(&[], |mount| &mount.only)
    }

    /// The languages of its scripts.
    pub fn languages(&self) -> std::collections::BTreeSet<crate::Language> {
        let language = |c: &Component| {
            c.script.as_ref().map(|script| script.language).or_else(|| crate::Language::of(c.path.as_ref()?))
        };
        self.components.values().filter_map(language).collect()
    }

    /// Each component that has something to build: its name, the crate's folder or the script, and the file to make.
    pub fn projects(&self) -> impl Iterator<Item = (&str, &Path, &Path)> {
        self.components.iter().filter_map(|(name, c)| Some((name.as_str(), c.build.as_deref()?, c.path.as_deref()?)))
    }
}

impl From<Component> for Manifest {
    fn from(component: Component) -> Self {
        let stem = component.path.as_deref().and_then(Path::file_stem);
        let name = stem.map_or("main".into(), |stem| stem.to_string_lossy().into_owned());
        Self { bare: true, source: component.path.clone(), ..Self::new(&name).component(name, component) }
    }
}

/// What [`Engine::load`](crate::Engine::load) takes: a path, a [`Manifest`] or a [`Component`].
#[derive(Debug)]
pub struct Source(Result<Manifest, PathBuf>);

impl Source {
    pub(crate) fn into_manifest(self) -> Result<Manifest, Error> {
        self.0.or_else(Manifest::open)
    }
}

impl<P: AsRef<Path>> From<P> for Source {
    fn from(path: P) -> Self {
        Self(Err(path.as_ref().into()))
    }
}

impl From<Manifest> for Source {
    fn from(manifest: Manifest) -> Self {
        Self(Ok(manifest))
    }
}

impl From<Component> for Source {
    fn from(component: Component) -> Self {
        Self(Ok(component.into()))
    }
}
