//! Loads a workflow again when its files have changed. Runs that have begun keep their code.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use stepwell::Error;

use crate::Catalog;
use crate::catalog::{Entry, Served};

/// Files are looked at and not watched, because that also works in containers and across editors' renames.
const LOOK: Duration = Duration::from_millis(500);

/// The size and time of each file.
#[derive(Clone, PartialEq)]
pub(crate) struct Stamp(Vec<(PathBuf, Option<(u64, SystemTime)>)>);

impl Stamp {
    pub fn of(files: Vec<PathBuf>) -> Self {
        let look = |file: &PathBuf| file.metadata().and_then(|info| Ok((info.len(), info.modified()?))).ok();
        Self(files.into_iter().map(|file| (file.clone(), look(&file))).collect())
    }

    fn now(&self) -> Self {
        Self::of(self.0.iter().map(|(file, _)| file.clone()).collect())
    }
}

impl Catalog {
    /// Never returns. Tells `report` of each workflow that was loaded again, or why its last good code is still served.
    pub async fn reload_on_change(&self, report: impl Fn(&str, Result<(), Error>)) {
        loop {
            tokio::time::sleep(LOOK).await;
            for (name, entry) in &self.0.entries {
                let before = entry.stamp.lock().clone();
                let now = before.now();
                if now != before {
                    *entry.stamp.lock() = now;
                    let outcome = self.reload(name, entry).await;
                    *entry.fault.lock() = outcome.as_ref().err().map(ToString::to_string);
                    report(name, outcome);
                }
            }
        }
    }

    async fn reload(&self, name: &str, entry: &Entry) -> Result<(), Error> {
        let manifest = (entry.source)()?;
        *entry.stamp.lock() = Stamp::of(manifest.files());
        let served = Served::load(self.engine(), manifest).await?;
        if served.outline.name != name {
            return Err(Error::Input(format!("it is now called `{}`, which takes a restart", served.outline.name)));
        }
        *entry.served.write() = served;
        self.0.reloaded.send_replace(());
        Ok(())
    }
}
