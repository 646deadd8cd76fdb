//! What all of one server's clients share.

use std::future::pending;

use stepwell::{Engine, Run};
use tokio::sync::{Notify, Semaphore, watch};

use super::Mcp;
use super::elicit::Tickets;
use crate::Catalog;
use crate::server::App;

/// Calls of tools under way. One that waits for a person counts, and a session's outlives its connection.
pub const MOST_CALLS: u32 = 1024;
/// Calls of `validate` under way. Each holds its documents and its findings.
pub const MOST_TRIALS: usize = 16;

/// Why a tool gave no result, in words for the agent.
pub struct Fault(pub String);

impl<E: std::error::Error> From<E> for Fault {
    fn from(error: E) -> Self {
        Self(error.to_string())
    }
}

pub struct Hub {
    pub settings: Mcp,
    pub engine: Engine,
    /// The HTTP server, unless this is on stdio.
    pub app: Option<App>,
    /// `None` while the workflows are being loaded.
    pub loaded: watch::Sender<Option<Result<Catalog, String>>>,
    pub load_again: Notify,
    pub calls: Semaphore,
    pub trials: std::sync::Arc<Semaphore>,
    pub tickets: Tickets,
}

impl Hub {
    pub fn new(settings: Mcp, engine: Engine, app: Option<App>) -> Self {
        let loaded = app.as_ref().map(|app| app.loaded.clone()).unwrap_or_default();
        let (calls, trials) = (Semaphore::new(MOST_CALLS as usize), Semaphore::new(MOST_TRIALS).into());
        Self { settings, engine, app, loaded, load_again: Notify::new(), calls, trials, tickets: Tickets::default() }
    }

    /// Waits for the workflows. If they could not be loaded they are tried again, since they may have been mended.
    pub async fn catalog(&self) -> Result<Catalog, Fault> {
        if self.loaded.send_if_modified(|loaded| loaded.take_if(|loaded| loaded.is_err()).is_some()) {
            self.load_again.notify_one();
        }
        let mut loaded = self.loaded.subscribe();
        let loaded = tokio::select! {
            biased;
            loaded = loaded.wait_for(Option::is_some) => loaded?.clone(),
            () = self.stopping() => return Err(Fault(crate::server::stopping().1)),
        };
        loaded.expect("it was waited for").map_err(Fault)
    }

    /// Never returns. Calls `tell` whenever the list of tools may have changed.
    pub async fn watch_tools<F: Future>(&self, tell: impl Fn() -> F) {
        let mut loaded = self.loaded.subscribe();
        let was_loaded = matches!(*loaded.borrow(), Some(Ok(_)));
        // Only the first failure is told of. Each asking tries again, so telling of every one would go round.
        if loaded.wait_for(Option::is_some).await.is_ok_and(|loaded| matches!(*loaded, Some(Err(_)))) {
            tell().await;
        }
        let catalog = loaded.wait_for(|loaded| matches!(loaded, Some(Ok(_)))).await.map(|loaded| loaded.clone());
        let Ok(Some(Ok(catalog))) = catalog else { return pending().await };
        let mut reloaded = catalog.0.reloaded.subscribe();
        if !was_loaded {
            reloaded.mark_changed();
        }
        while reloaded.changed().await.is_ok() {
            tell().await;
        }
    }

    /// A run of a served workflow. A child's questions are answered through its parent.
    pub async fn open(&self, id: &str) -> Result<Run, Fault> {
        let catalog = self.catalog().await?;
        match self
            .engine
            .run_info(id)
            .await?
            .filter(|run| run.parent().is_none() && catalog.get(&run.workflow).is_some())
        {
            Some(run) => Ok(catalog.open(&run).await?),
            None => Err(Fault(format!("there is no run `{}`", stepwell::text::excerpt(id, 100)))),
        }
    }

    /// Asked before anything that sets a run to work. On stdio, [`MOST_CALLS`] is the only bound.
    pub fn admit(&self) -> Result<(), Fault> {
        self.app.as_ref().map_or(Ok(()), |app| app.admit().map_err(|problem| Fault(problem.1)))
    }

    /// Returns once the HTTP server has begun to drain.
    pub async fn stopping(&self) {
        match &self.app {
            Some(app) => app.stopped().await,
            None => pending().await,
        }
    }
}
