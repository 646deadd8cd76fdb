//! A workflow that another has as a resource.

use std::path::PathBuf;

use futures_util::future::BoxFuture;
use tokio::sync::OnceCell;

use crate::{Engine, Error, Manifest, Workflow};

pub(crate) struct Child {
    pub path: PathBuf,
    pub max_calls: u64,
    workflow: OnceCell<Workflow>,
}

impl Child {
    pub fn new(path: PathBuf, max_calls: u64) -> Self {
        Self { path, max_calls, workflow: OnceCell::new() }
    }

    /// `ancestors` are the manifests that are being loaded. One that is its own descendant is loaded again only when a
    /// run gets that far.
    pub fn load<'a>(
        &'a self,
        engine: &'a Engine,
        ancestors: &'a [PathBuf],
    ) -> BoxFuture<'a, Result<&'a Workflow, Error>> {
        let load = || async { Workflow::load_under(engine, Manifest::open(&self.path)?, ancestors).await };
        Box::pin(self.workflow.get_or_try_init(load))
    }

    /// Finds its faults before its parent starts.
    pub async fn prepare(&self, engine: &Engine, ancestors: &[PathBuf]) -> Result<(), Error> {
        let source = Manifest::open(&self.path)?.source.and_then(|source| source.canonicalize().ok());
        if source.is_none_or(|source| !ancestors.contains(&source)) {
            self.load(engine, ancestors).await?;
        }
        Ok(())
    }

    pub fn loaded(&self) -> Option<&Workflow> {
        self.workflow.get()
    }
}
