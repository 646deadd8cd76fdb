//! An engine's stored runs, taken together: finding, listing and removing them.

use std::sync::Arc;

use stepwell_core::text::excerpt;

use super::{Query, RunInfo, Store, StoreError};
use crate::journal::Keeper;
use crate::run::children_of;
use crate::{Engine, Error, Name, Open, Status};

impl Engine {
    /// A stored run, on the code that it began with and under what its manifest file says today. For a workflow that was
    /// made in code, use [`Workflow::open`](crate::Workflow::open).
    ///
    /// A run whose manifest is gone can only be read and cancelled.
    pub fn open(&self, id: &str) -> Open {
        Open::new(self, None, id, None)
    }

    /// What the store knows of one run.
    pub async fn run_info(&self, id: &str) -> Result<Option<RunInfo>, Error> {
        let id = Name::from(id);
        self.keeper()?.ask(move |store| store.run(&id)).await
    }

    /// Stored runs, newest first. Listing from before a run that is not there is an error, not the end of the list.
    pub async fn runs(&self, query: Query) -> Result<Vec<RunInfo>, Error> {
        let before = query.before.clone();
        let runs = self.keeper()?.ask(move |store| store.runs(&query)).await?;
        if let Some(before) = before.filter(|_| runs.is_empty())
            && self.run_info(&before).await?.is_none()
        {
            let before = excerpt(&before, 100);
            return Err(Error::Input(format!("there is no run `{before}` to list from. List again from the top")));
        }
        Ok(runs)
    }

    /// Removes those of these stored runs that have ended, with their child runs, and the code and payloads that only
    /// they need. Gives their ids.
    ///
    /// A child goes only with its parent, which would otherwise repeat what it did.
    pub async fn prune(&self, ids: impl IntoIterator<Item = impl Into<Name>>) -> Result<Vec<Name>, Error> {
        let (keeper, mut ids) = (self.keeper()?, ids.into_iter().map(Into::into).collect::<Vec<_>>());
        let mut removed = Vec::new();
        while !ids.is_empty() {
            let (gone, orphans) = keeper.ask(move |store| remove(store, ids)).await?;
            gone.iter().filter_map(|id| keeper.find(id)).for_each(|run| keeper.forget(&run.id, &*run));
            removed.extend(gone);
            // A host that died between a parent's end and its child's cancellation has left the child.
            for orphan in orphans.iter().filter(|run| matches!(run.status, Status::Running | Status::Waiting)) {
                self.open(&orphan.id).await?.cancel().await?;
            }
            ids = orphans.into_iter().map(|run| run.id).collect();
        }
        Ok(removed)
    }

    /// Stops the runs that this engine has in memory, and gives them up for another host to go on with. Call it last.
    pub async fn release_runs(&self) -> Result<(), Error> {
        let runs = self.keeper()?.all();
        futures_util::future::join_all(runs.iter().map(|run| run.release())).await.into_iter().collect()
    }

    pub(crate) fn keeper(&self) -> Result<&Arc<Keeper>, Error> {
        let lacking = || Error::Unavailable("this needs a store. Give the engine one with `store`".into());
        self.0.keeper.as_ref().ok_or_else(lacking)
    }
}

/// Removes those of `ids` that have ended and have no parent. Gives them, and their children.
fn remove(store: &dyn Store, ids: Vec<Name>) -> Result<(Vec<Name>, Vec<RunInfo>), StoreError> {
    let mut free = Vec::new();
    for id in ids {
        let run = store.run(&id)?;
        let parent = run.as_ref().and_then(RunInfo::parent).map(|parent| store.run(parent)).transpose()?;
        free.extend(parent.flatten().is_none().then_some(id));
    }
    let (gone, mut children) = (store.delete(&free)?, Vec::new());
    for id in &gone {
        children.extend(store.runs(&Query::default().prefix(children_of(id)))?);
    }
    Ok((gone, children))
}
