//! Resources that a manifest declares: from a table under `[resources]` to something that can be called.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use stepwell_core::text::{did_you_mean, list};

use super::Secrets;
use super::lent::{Erased, Held};
use super::{DEFAULT_MAX_CALLS, Lent, Resource, Setting};
use crate::workflow::Child;
use crate::{Engine, Error, Fault, Limit, Manifest};

/// The one kind that the engine has itself.
const WORKFLOW: &str = "workflow";

type Open = dyn Fn(Map<String, Value>, &mut Site) -> Result<Box<dyn Erased>, OpenError> + Send + Sync;

/// The kinds that an engine can open, and what is open now.
#[derive(Default)]
pub(crate) struct Kinds {
    open: BTreeMap<String, Box<Open>>,
    /// By all that went into each, so that every load of one manifest shares its connections and its caps.
    in_use: Mutex<BTreeMap<String, Weak<Held>>>,
}

/// Why a resource cannot be opened. A string converts into one.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum OpenError {
    /// It needs this environment variable.
    #[error("it needs the environment variable `{0}`")]
    Unset(String),
    /// Its table is at fault. This must not quote a secret.
    #[error("{0}")]
    Invalid(String),
}

impl From<String> for OpenError {
    fn from(reason: String) -> Self {
        Self::Invalid(reason)
    }
}

impl From<&str> for OpenError {
    fn from(reason: &str) -> Self {
        Self::Invalid(reason.into())
    }
}

pub(crate) enum Opened {
    Lent(Lent),
    Child(Arc<Child>),
    /// It is `optional`, and lacks its variable.
    Absent(OpenError),
}

/// What came of opening each resource that is granted and declared.
pub(crate) type Declared = BTreeMap<String, Result<Opened, Fault>>;

/// Where a resource is being opened: its manifest, and its engine.
pub struct Site<'a> {
    engine: &'a Engine,
    manifest: &'a Manifest,
    /// The resources that are being opened, the last of which is this one.
    opening: Vec<&'a str>,
    secrets: Secrets,
}

impl Kinds {
    pub fn insert<C: DeserializeOwned, R: Resource>(
        &mut self,
        kind: &str,
        open: impl Fn(C, &mut Site) -> Result<R, OpenError> + Send + Sync + 'static,
    ) {
        self.open.insert(kind.into(), Box::new(move |table, site| Ok(Box::new(open(config(table)?, site)?))));
    }
}

/// serde quotes a value that does not fit, and here that may be a secret.
fn config<C: DeserializeOwned>(table: Map<String, Value>) -> Result<C, String> {
    serde_path_to_error::deserialize(Value::from(table)).map_err(|error| {
        let (key, reason) = (error.path().to_string(), error.inner().to_string());
        match reason.rsplit_once(", expected ").filter(|_| reason.starts_with("invalid ")) {
            Some((_, expected)) => format!("`{key}` must be {expected}"),
            None if key == "." || reason.starts_with("unknown field") => crate::manifest::reword(&reason),
            None => format!("`{key}`: {reason}"),
        }
    })
}

impl<'a> Site<'a> {
    /// The resource's name in the manifest.
    pub fn name(&self) -> &str {
        self.opening.last().expect("a site is for a resource")
    }

    /// The engine that it is for.
    pub fn engine(&self) -> &Engine {
        self.engine
    }

    /// A path of the table, which is relative to the manifest.
    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.manifest.folder.join(path)
    }

    /// The files and folders that no step may read or change: the manifest, its components and their projects, those of its
    /// child workflows, the store and the cache. They may be relative, and need not exist.
    pub fn protected(&self) -> Vec<PathBuf> {
        self.manifest.own_files().into_iter().chain(self.engine.0.private.iter().cloned()).collect()
    }

    /// The value of a setting.
    pub fn text(&self, setting: &Setting) -> Result<String, OpenError> {
        setting.read().map(|(prefix, value)| format!("{prefix}{value}"))
    }

    /// As [`Self::text`]. The engine also takes it out of the resource's results, errors and previews.
    pub fn secret(&mut self, setting: &Setting) -> Result<String, OpenError> {
        self.secrets.add(&setting.read()?.1);
        self.text(setting)
    }

    /// What [`Self::secret`] has read so far.
    pub fn secrets(&self) -> Secrets {
        self.secrets.clone()
    }

    /// Another resource of the manifest or the engine, for this one to use.
    pub fn resource(&self, name: &str) -> Result<Lent, OpenError> {
        if let Some(lent) = self.engine.0.resources.get(name) {
            return Ok(lent.clone());
        }
        let tables = &self.manifest.resources;
        let Some((name, _)) = tables.get_key_value(name).filter(|_| !self.opening.contains(&name)) else {
            return Err(format!(
                "there is no other resource `{name}` for it to use{}",
                did_you_mean(name, tables.keys())
            )
            .into());
        };
        let opening = self.opening.iter().copied().chain([&**name]).collect();
        match (Site { opening, secrets: Secrets::default(), ..*self }).open() {
            Ok(Opened::Lent(lent)) => Ok(lent),
            Ok(Opened::Child(_)) => Err(format!("`{name}` is a workflow, which only a step can call").into()),
            Ok(Opened::Absent(error)) | Err(error @ OpenError::Unset(_)) => Err(error),
            Err(error) => Err(format!("in `{name}`: {error}").into()),
        }
    }

    fn open(mut self) -> Result<Opened, OpenError> {
        #[derive(serde::Deserialize)]
        struct Common {
            kind: String,
            #[serde(default)]
            optional: bool,
            timeout: Option<Value>,
            max_calls: Option<u64>,
        }
        #[derive(serde::Deserialize)]
        #[serde(deny_unknown_fields)]
        struct OfWorkflow {
            path: PathBuf,
        }
        let (kinds, mut table) = (&self.engine.0.kinds, self.manifest.resources[self.name()].clone());
        let Common { kind, optional, timeout, max_calls } = config(table.clone())?;
        table.retain(|key, _| {
            !["kind", "optional", "max_calls"].contains(&&**key) && (key != "timeout" || kind == WORKFLOW)
        });
        if kind == WORKFLOW {
            let path = self.path(config::<OfWorkflow>(table)?.path);
            return Ok(Opened::Child(Arc::new(Child::new(path, max_calls.unwrap_or(DEFAULT_MAX_CALLS)))));
        }
        let open = kinds.open.get(&kind).ok_or_else(|| {
            let known = || kinds.open.keys().map(String::as_str).chain([WORKFLOW]);
            format!("this host has no kind `{kind}`; it has {}{}", list(known()), did_you_mean(&kind, known()))
        })?;
        let key = format!(
            "{:?}",
            (self.name(), serde_json::json!(self.manifest.resources), &self.manifest.folder, self.protected())
        );
        if let Some(held) = kinds.in_use.lock().get(&key).and_then(Weak::upgrade) {
            return Ok(Opened::Lent(Lent(held)));
        }
        let timeout = timeout.map(|time| Limit::Timeout.parse(time.to_string().trim_matches('"')));
        let timeout = timeout.transpose().map_err(|error| error.to_string())?.map(Duration::from_millis);
        let resource = match open(table, &mut self) {
            Err(error @ OpenError::Unset(_)) if optional => return Ok(Opened::Absent(error)),
            opened => opened.map_err(|error| match error {
                OpenError::Invalid(reason) => self.secrets.hide(&reason).into_owned().into(),
                unset => unset,
            })?,
        };
        let held = Arc::new(Held { resource, secrets: self.secrets, timeout, max_calls });
        let mut in_use = kinds.in_use.lock();
        in_use.retain(|_, held| held.strong_count() > 0);
        Ok(Opened::Lent(Lent(in_use.entry(key).or_insert(Arc::downgrade(&held)).upgrade().unwrap_or(held))))
    }
}

impl Engine {
    /// Opens the resources that `manifest` declares and grants. That reaches nothing yet.
    pub(crate) fn open_declared(&self, manifest: &Manifest) -> Declared {
        let is_wanted = |name: &&String| {
            let is_granted =
                manifest.components.values().any(|c| c.resources.iter().any(|granted| **granted == ***name));
            is_granted && self.0.resources.get(name).is_none()
        };
        manifest.resources.keys().filter(is_wanted).map(|name| (name.clone(), self.open_one(manifest, name))).collect()
    }

    fn open_one(&self, manifest: &Manifest, name: &str) -> Result<Opened, Fault> {
        let site = Site { engine: self, manifest, opening: vec![name], secrets: Secrets::default() };
        site.open().map_err(|error| unusable(name, &error))
    }

    /// A resource that `manifest` declares, to call from outside any run.
    pub fn resource(&self, manifest: &Manifest, name: &str) -> Result<Lent, Error> {
        let declared = manifest.resources.keys();
        if !manifest.resources.contains_key(name) {
            return Err(Error::Input(format!("the manifest has no resource `{name}`; it has {}", list(declared))));
        }
        match self.open_one(manifest, name) {
            Ok(Opened::Lent(lent)) => Ok(lent),
            Ok(Opened::Child(_)) => Err(Error::Input(format!("`{name}` is a workflow, which only a step can call"))),
            Ok(Opened::Absent(error)) => Err(Error::Faults(vec![unusable(name, &error)])),
            Err(fault) => Err(Error::Faults(vec![fault])),
        }
    }
}

fn unusable(name: &str, error: &OpenError) -> Fault {
    let remedy = match error {
        OpenError::Unset(variable) => format!("Set `{variable}`"),
        OpenError::Invalid(_) => format!("Mend `[resources.{name}]`"),
    };
    Fault::new("resources", format!("the resource `{name}` cannot be used: {error}"), remedy)
}

impl std::fmt::Debug for Site<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Site").field("name", &self.name()).finish_non_exhaustive()
    }
}
