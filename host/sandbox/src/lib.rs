//! Runs one call of a step in a fresh WebAssembly instance, within limits and with nothing granted but mounts.
//!
//! This crate is the plumbing of the crate `stepwell`, and may change in any release. Depend on that one.
//!
//! It knows nothing of runs: whatever a guest asks of the outside goes to the caller's [`Host`].
//!
//! ```
//! use stepwell_sandbox::{Digest, LoadError, Options, Sandbox};
//!
//! # tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap().block_on(async {
//! let compile_timeout = std::time::Duration::from_secs(120);
//! let options = Options { memory: 1 << 28, cache: None, cache_size: 0, compile_timeout, compiler: None };
//! let (sandbox, bytes) = (Sandbox::new(options).unwrap(), b"no component");
//! assert!(matches!(sandbox.load(Digest::of(bytes), bytes[..].into()).await, Err(LoadError::NotWasm)));
//! # });
//! ```

mod bindings;
mod call;
mod capacity;
mod config;
mod diagnostics;
mod guest;
mod hook;
mod host;
mod limiter;
mod load;
mod mount;
mod pace;
mod symbols;
mod wasi;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

pub use bindings::wit;
pub use call::{Call, CallLimits, Outcome};
pub use capacity::{Lease, MemoryShare};
pub use diagnostics::{Fault, FaultKind};
pub use host::{Halt, Host, Pending, Reply};
pub use load::{Code, CompilerProcess, Digest, LoadError, make_private};
pub use mount::{Mount, MountError};
pub use wasi::Census;

/// What a [`Sandbox`] may use.
#[derive(Clone, Debug)]
pub struct Options {
    /// Bytes for all instances together.
    pub memory: u64,
    /// Where compiled code is kept between processes.
    pub cache: Option<PathBuf>,
    /// Bytes of compiled code in the cache. The least recently used goes.
    pub cache_size: u64,
    /// For one component.
    pub compile_timeout: Duration,
    /// Compile in a child process, which can be stopped.
    pub compiler: Option<CompilerProcess>,
}

/// Why there is no [`Sandbox`].
#[derive(Debug, thiserror::Error)]
#[error("the sandbox cannot start: {0}")]
pub struct StartError(String);

/// The process-wide part: the compiler, the pool of instances and the clock that interrupts them.
pub struct Sandbox {
    engine: wasmtime::Engine,
    layout: config::Layout,
    linker: wasmtime::component::Linker<guest::Guest>,
    capacity: Arc<capacity::Capacity>,
    pacer: pace::Pacer,
    loaded: load::Loaded,
    options: Options,
}

impl std::fmt::Debug for Sandbox {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Sandbox").field("options", &self.options).finish_non_exhaustive()
    }
}

impl Sandbox {
    /// Reserves the pool and starts the clock's thread.
    pub fn new(options: Options) -> Result<Self, StartError> {
        let failed = |error: wasmtime::Error| StartError(format!("{error:#}"));
        let capacity = capacity::Capacity::new(options.memory);
        let (engine, layout) = config::engine(capacity.slots()).map_err(failed)?;
        let linker = guest::linker(&engine).map_err(failed)?;
        let pacer = pace::Pacer::start(&engine).map_err(|error| failed(error.into()))?;
        Ok(Self { engine, layout, linker, capacity: Arc::new(capacity), pacer, loaded: Default::default(), options })
    }

    /// How many instances one tenant may hold without starving the others.
    pub fn fair_share(&self) -> usize {
        self.capacity.slots() as usize / 4
    }

    /// A new tenant's share of the memory for large calls.
    pub fn memory_share(&self) -> MemoryShare {
        self.capacity.share()
    }

    /// The most memory that one call can be given.
    pub fn most_memory(&self) -> u64 {
        self.capacity.most_memory()
    }

    /// How many instances exist now.
    pub fn instances(&self) -> usize {
        self.capacity.in_use()
    }
}
