//! From a component's bytes to code that is ready to instantiate.

mod cache;
mod compiler;
mod note;
mod structure;

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use sha2::{Digest as _, Sha256};
use wasmtime::component::Component;

pub use cache::make_private;
pub use compiler::CompilerProcess;

use self::cache::Cache;
use crate::Sandbox;
use crate::bindings::StepsPre;
use crate::config::{MOST_MEMORIES, MOST_TABLES};
use crate::guest::Guest;
use crate::symbols::Symbols;

const PACKAGE: &str = "stepwell:step/";
const HANDLER: &str = "stepwell:step/handler@0.1.0";

/// A SHA-256, such as a component's. It is displayed in hex.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Digest([u8; 32]);

impl Digest {
    /// The digest of `bytes`.
    pub fn of(bytes: &[u8]) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    /// Reads the form that it is displayed in.
    pub fn parse(hex: &str) -> Option<Self> {
        let bytes = (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(hex.get(at..at + 2)?, 16).ok());
        bytes.collect::<Option<Vec<_>>>()?.try_into().ok().map(Self)
    }
}

impl From<[u8; 32]> for Digest {
    fn from(bytes: [u8; 32]) -> Self {
        Self(bytes)
    }
}

impl From<Digest> for [u8; 32] {
    fn from(digest: Digest) -> Self {
        digest.0
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

/// Why a component cannot be used. Each message goes on from the component's name. Names in it are the guest's words.
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error("is not WebAssembly. Give a component that was built for `wasm32-wasip2`")]
    NotWasm,
    #[error("is native or precompiled code, which cannot be sandboxed. Give the `.wasm` component itself")]
    Native,
    #[error("is a core WebAssembly module, not a component. Build it for `wasm32-wasip2`")]
    CoreModule,
    #[error("is damaged, cut short or uses what the sandbox does not allow: {0}. Build it again")]
    Invalid(String),
    #[error("is too complex: {0}. Split it into several components")]
    TooComplex(String),
    #[error("has no steps: it does not export `{HANDLER}`. In Rust, add `export_steps!` to a `cdylib` crate")]
    NoSteps,
    #[error("was built for `{0}`, but this host speaks `{HANDLER}`. Build it with the SDK of this release")]
    Version(String),
    #[error("imports what this host does not provide: {0}. A step may use only WASI 0.2 and `stepwell:step`")]
    Import(String),
    #[error("took too long to compile")]
    TimedOut,
    #[error("could not be compiled: {0}")]
    Compiler(String),
}

/// A compiled and linked component. Dropping the last reference unloads it.
pub struct Code {
    pub(crate) steps: StepsPre<Guest>,
    pub(crate) symbols: Symbols,
}

impl std::fmt::Debug for Code {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Code").finish_non_exhaustive()
    }
}

/// The code that is in use, so that loading it twice costs nothing.
pub(crate) type Loaded = Mutex<HashMap<Digest, Weak<Code>>>;

impl Sandbox {
    /// Checks, compiles and links a component, or takes it from the cache. `digest` must be that of `bytes`.
    pub async fn load(&self, digest: Digest, bytes: Arc<[u8]>) -> Result<Arc<Code>, LoadError> {
        if let Some(code) = self.loaded.lock().get(&digest).and_then(Weak::upgrade) {
            return Ok(code);
        }
        // Before the cache, whose entry may be from a release with other bounds.
        structure::check(&bytes)?;
        let cache = self.options.cache.as_deref().and_then(|folder| Cache::open(folder, &self.engine, digest));
        let component = match cache.as_ref().and_then(Cache::get) {
            Some(component) => component,
            None => {
                let artifact = self.compile(bytes.clone()).await?;
                let stored = cache.and_then(|cache| cache.put(&artifact, self.options.cache_size));
                stored.map_or_else(|| self.adopt(&artifact), Ok)?
            }
        };
        let code = Arc::new(Code { steps: self.link(&component)?, symbols: Symbols::new(bytes) });
        let mut loaded = self.loaded.lock();
        loaded.retain(|_, code| code.strong_count() > 0);
        loaded.insert(digest, Arc::downgrade(&code));
        Ok(code)
    }

    #[expect(unsafe_code, reason = "this is how compiled code is loaded")]
    fn adopt(&self, artifact: &[u8]) -> Result<Component, LoadError> {
        // SAFETY: our own compiler has just made these bytes.
        let component = unsafe { Component::deserialize(&self.engine, artifact) };
        // What is left to refuse is a component that the pool has no room for.
        component.map_err(|error| LoadError::TooComplex(reason(&error)))
    }

    fn link(&self, component: &Component) -> Result<StepsPre<Guest>, LoadError> {
        let kind = component.component_type();
        let mut names = kind.exports(&self.engine).chain(kind.imports(&self.engine)).map(|(name, _)| name);
        if let Some(other) = names.find(|name| name.starts_with(PACKAGE) && !name.contains("@0.1.")) {
            return Err(LoadError::Version(shorten(other)));
        }
        if component.get_export_index(None, HANDLER).is_none() {
            return Err(LoadError::NoSteps);
        }
        let linked = self.linker.instantiate_pre(component).map_err(|error| LoadError::Import(reason(&error)))?;
        let steps = StepsPre::new(linked).map_err(|error| LoadError::Invalid(reason(&error)))?;
        let needs = component.resources_required().ok_or_else(|| LoadError::Import("a core module".into()))?;
        let (memories, tables) = (needs.num_memories, needs.num_tables);
        if memories > MOST_MEMORIES || tables > MOST_TABLES {
            let most = format!("the most are {MOST_MEMORIES} and {MOST_TABLES}");
            return Err(LoadError::TooComplex(format!("it has {memories} memories and {tables} tables; {most}")));
        }
        Ok(steps)
    }
}

fn reason(error: &wasmtime::Error) -> String {
    shorten(&format!("{error:#}"))
}

fn shorten(text: &str) -> String {
    text[..text.floor_char_boundary(500)].into()
}
