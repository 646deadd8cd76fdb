//! One component of a manifest: where its code is, and what it may do.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use stepwell_core::graph::Grants;

use crate::script::Script;
use crate::{Language, Limit, Limits, Name, StateAccess};

/// A component, and its grants. It starts with none.
///
/// Where a workflow has several, each must be [`trusted`](Self::trusted), or list what it [`accepts`](Self::accepts)
/// and [`emits`](Self::emits).
///
/// ```
/// use stepwell::{Component, Limit};
///
/// let plugin = Component::from_path("plugin.wasm").accepts(["Check"]).emits(["Checked"]).limit(Limit::Fuel, 1 << 30);
/// ```
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[must_use]
pub struct Component {
    pub(crate) path: Option<PathBuf>,
    #[serde(skip)]
    pub(crate) bytes: Option<Arc<[u8]>>,
    /// That of `bytes`, if they have been hashed already.
    #[serde(skip)]
    pub(crate) digest: Option<[u8; 32]>,
    /// With this, `bytes` are its interpreter's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) script: Option<Arc<Script>>,
    pub(crate) build: Option<PathBuf>,
    pub(crate) sha256: Option<String>,
    pub(crate) settings: Map<String, Value>,
    pub(crate) mounts: Vec<String>,
    pub(crate) resources: Vec<Name>,
    pub(crate) limits: Limits,
    pub(crate) trusted: bool,
    pub(crate) accepts: Option<Vec<Name>>,
    pub(crate) emits: Option<Vec<Name>>,
    pub(crate) state: Option<StateAccess>,
    /// As [`Grants::could_write`].
    #[serde(skip)]
    pub(crate) could_write: bool,
}

impl Component {
    /// The component in a `.wasm` file, or the script in a `.py` or `.js` file.
    pub fn from_path(path: impl Into<PathBuf>) -> Self {
        Self { path: Some(path.into()), ..Self::default() }
    }

    /// A component that is in memory.
    pub fn from_bytes(bytes: impl Into<Arc<[u8]>>) -> Self {
        Self { bytes: Some(bytes.into()), ..Self::default() }
    }

    /// A script that is in memory. Its tracebacks call it `name`.
    pub fn from_script(language: Language, name: impl Into<String>, text: impl Into<String>) -> Self {
        Self { script: Some(Arc::new(Script { language, name: name.into(), text: text.into() })), ..Self::default() }
    }

    /// Refuses to load it unless its SHA-256, in hexadecimal, is this.
    pub fn sha256(self, digest: impl Into<String>) -> Self {
        Self { sha256: Some(digest.into()), ..self }
    }

    /// Sets one of the settings that its steps can read.
    pub fn setting(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.settings.insert(key.into(), value.into());
        self
    }

    /// Grants a mount of the manifest.
    pub fn mount(mut self, name: impl Into<String>) -> Self {
        self.mounts.push(name.into());
        self
    }

    /// Grants a resource of the engine or of the run.
    pub fn resource(mut self, name: &str) -> Self {
        self.resources.push(name.into());
        self
    }

    /// Sets a limit on each of its calls.
    pub fn limit(mut self, limit: Limit, value: u64) -> Self {
        self.limits = self.limits.with(limit, value);
        self
    }

    /// Lets it take and give any kind, and write the state.
    pub fn trusted(self) -> Self {
        Self { trusted: true, ..self }
    }

    /// The kinds that it may take or wait for.
    pub fn accepts<'a>(self, kinds: impl IntoIterator<Item = &'a str>) -> Self {
        Self { accepts: Some(kinds.into_iter().map(Name::from).collect()), ..self }
    }

    /// The kinds that it may give.
    pub fn emits<'a>(self, kinds: impl IntoIterator<Item = &'a str>) -> Self {
        Self { emits: Some(kinds.into_iter().map(Name::from).collect()), ..self }
    }

    /// Defaults to nothing for a component that has lists, and otherwise to writing.
    pub fn state(self, access: StateAccess) -> Self {
        Self { state: Some(access), ..self }
    }

    pub(crate) fn grants(&self) -> Grants {
        let Self { trusted, accepts, emits, state, could_write, mounts, resources, .. } = self.clone();
        Grants { trusted, accepts, emits, state, could_write, mounts, resources }
    }
}

impl std::fmt::Debug for Component {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Component").field("path", &self.path).field("grants", &self.grants()).finish_non_exhaustive()
    }
}
