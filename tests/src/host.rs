//! An engine that a test can kill.

use std::path::Path;

use stepwell::{Engine, Resource};
use tokio::runtime::{Builder, Runtime};

use crate::conformance::patiently;
use crate::store::{Fragile, Storing};

/// An engine on a runtime of its own. Dropping it is a crash: nothing more is written, and none of its tasks goes on.
pub struct Host {
    pub engine: Engine,
    pub store: Fragile,
    runtime: Runtime,
}

impl Host {
    /// On the store in `folder`, and with `probe` as the resource of that name.
    pub fn new<S: Storing>(folder: &Path, probe: impl Resource) -> Self {
        let store = Fragile::new(S::connect(folder));
        let engine = crate::engine().store(store.clone()).resource("probe", probe).build().unwrap();
        Self { engine, store, runtime: Builder::new_multi_thread().worker_threads(2).enable_all().build().unwrap() }
    }

    pub fn block_on<T>(&self, work: impl AsyncFnOnce(&Engine) -> T) -> T {
        self.runtime.block_on(patiently(work(&self.engine)))
    }

    /// Does `work`, and dies.
    pub fn live<T>(self, work: impl AsyncFnOnce(&Engine) -> T) -> T {
        self.block_on(work)
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        self.store.disconnect();
    }
}
