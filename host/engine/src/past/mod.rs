//! What a stored run's journal is good for besides going on: history, forks, replay and export.

mod copy;
mod export;
mod fork;
mod history;
mod import;
mod replay;

use serde::Serialize;
use serde_json::Value;

pub use fork::Fork;
pub use history::{CallRecord, History, ResourceUse, StateChange};
pub use replay::{Difference, Replay};

use crate::store::RunInfo;
use crate::{Error, Manifest, Report, Run, Workflow};

/// A run as it stood at some point.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Moment {
    /// How many records of its journal had been made.
    pub at: u64,
    /// How many entries its stream had.
    pub entries: u64,
    /// Where it stood.
    #[serde(flatten)]
    pub report: Report,
    /// Its state.
    pub state: Value,
}

impl Run {
    /// What the store knows of it, once all that has happened so far is on disk.
    pub async fn info(&self) -> Result<RunInfo, Error> {
        let (keeper, id) = (self.driver.keeper()?, self.driver.id.clone());
        self.driver.flush().await?;
        keeper.ask(move |store| store.run(&id)).await?.ok_or_else(|| Error::UnknownRun(self.id().into()))
    }

    /// The run as it stood after the first `at` records of its journal. [`Self::history`] gives the number for each call.
    pub async fn at(&self, at: u64) -> Result<Moment, Error> {
        self.check_point(at).await?;
        let machine = self.driver.read_back(at).await?;
        Ok(Moment {
            at,
            entries: machine.shown(),
            report: self.driver.report(&machine),
            state: machine.state().value().clone(),
        })
    }

    /// Today's code of the manifest or the file that it was started from, with the folders that it had mounted.
    pub async fn latest(&self) -> Result<Workflow, Error> {
        let pinned = &self.driver.workflow.0;
        let made_in_code = || Error::Unavailable(format!("run `{}` was not started from a file", self.id()));
        let mut today = Manifest::open(pinned.manifest.source.as_ref().ok_or_else(made_in_code)?)?;
        for (name, folder) in
            pinned.manifest.mounts.iter().filter_map(|(name, mount)| Some((name, mount.path.as_ref()?)))
        {
            today = today.clone().remount(name, folder).unwrap_or(today);
        }
        pinned.engine.load(today).await
    }

    async fn check_point(&self, at: u64) -> Result<(), Error> {
        match self.info().await?.records {
            records if (1..=records).contains(&at) => Ok(()),
            records => {
                Err(Error::Input(format!("run `{}` has no point {at}; its points are 1 to {records}", self.id())))
            }
        }
    }
}
