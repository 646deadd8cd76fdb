//! A large stored run that is being answered, kept for a moment after it is given up.
//!
//! Reading a run back takes time in proportion to it, which each of many answers would otherwise pay. This is only a
//! copy: the run has no owner, so the copy is used only if the store says that nothing has happened since.

use std::sync::Arc;
use std::time::Duration;

use stepwell_core::Machine;

use super::driver::{Active, Driver, Inner};
use crate::store::RunInfo;
use crate::{Error, Status, Timestamp};

/// A smaller run is read back in about the time of one sync.
const SMALLEST: u64 = 64 << 10;
const KEPT_FOR: Duration = Duration::from_secs(1);

pub(super) struct Kept {
    pub machine: Machine,
    /// The size of the records since its snapshot.
    pub unsnapped: u64,
    version: (Timestamp, u64),
}

/// A journal only grows, but an id can be used again once its run is pruned.
fn version(run: &RunInfo) -> (Timestamp, u64) {
    (run.started, run.records)
}

impl Inner {
    pub fn take_kept(&mut self, run: &RunInfo) -> Option<Box<Kept>> {
        self.kept.take().filter(|kept| kept.version == version(run))
    }
}

impl Driver {
    /// Takes the run out of memory, now that all of it is stored and it has no owner.
    pub(super) fn rest(self: &Arc<Self>, inner: &mut Inner) {
        let Some(Active { machine, journal: Some(journal), .. }) = self.evict(inner).map(|active| *active) else {
            return;
        };
        // One that waits for the first time may well wait for days.
        if inner.stays == 1 || machine.status() != Status::Waiting || machine.memory_without_stream() < SMALLEST {
            return;
        }
        let (driver, version) = (Arc::downgrade(self), version(&journal.run));
        inner.kept = Some(Box::new(Kept { machine, unsnapped: journal.since_snapshot, version }));
        self.runtime.spawn(async move {
            tokio::time::sleep(KEPT_FOR).await;
            // Freed once the run is unlocked.
            drop(driver.upgrade().and_then(|driver| driver.inner.lock().kept.take_if(|kept| kept.version == version)));
        });
    }

    /// What `look` finds in the kept run, if there is one and it is as the store has it.
    pub(super) async fn look_at_kept<T>(&self, look: impl FnOnce(&Machine) -> T) -> Result<Option<T>, Error> {
        if self.inner.lock().kept.is_none() {
            return Ok(None);
        }
        let stored = self.workflow.0.engine.run(&self.id).await?.as_ref().map(version);
        let inner = self.inner.lock();
        Ok(inner.kept.as_ref().filter(|kept| Some(kept.version) == stored).map(|kept| look(&kept.machine)))
    }
}
