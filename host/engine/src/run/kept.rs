//! A large stored run that is being answered, kept for a moment after it is given up.
//!
//! Reading a run back takes time in proportion to it, which each of many answers would otherwise pay. This is only a
//! copy: the run has no owner, so the copy is used only if the store says that nothing has happened since.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use stepwell_core::{Graph, Machine};

use super::driver::{Active, Driver, Inner};
use crate::store::RunInfo;
use crate::{Error, Name, Status, Timestamp};

/// A smaller run is read back in about the time of one sync.
const SMALLEST: u64 = 64 << 10;
const KEPT_FOR: Duration = Duration::from_secs(1);

/// They are the engine's, because a server opens a run afresh for each answer.
#[derive(Default)]
pub(crate) struct KeptRuns(Mutex<HashMap<Name, Arc<Kept>>>);

#[derive(Clone)]
struct Kept {
    machine: Machine,
    /// The size of the records since its snapshot.
    unsnapped: u64,
    version: (Timestamp, u64),
    graph: Weak<Graph>,
}

/// A journal only grows, but an id can be used again once its run is pruned.
fn version(run: &RunInfo) -> (Timestamp, u64) {
    (run.started, run.records)
}

impl Driver {
    /// Takes the run out of memory, now that all of it is stored and it has no owner.
    pub(super) fn rest(&self, inner: &mut Inner) {
        let (Some(active), Ok(keeper)) = (self.evict(inner), self.keeper()) else { return };
        let Active { machine, journal: Some(journal), .. } = *active else { return };
        // One that waits for the first time may well wait for days.
        if !journal.is_taken_up || machine.status() != Status::Waiting || machine.memory_without_stream() < SMALLEST {
            return;
        }
        let (runs, id, version) = (keeper.kept.clone(), self.id.clone(), version(&journal.run));
        let graph = Arc::downgrade(&self.workflow.0.graph);
        let kept = Arc::new(Kept { machine, unsnapped: journal.since_snapshot, version, graph });
        // Whatever is taken out is freed only once the others are unlocked.
        let _older = runs.0.lock().insert(id.clone(), kept);
        self.runtime.spawn(async move {
            tokio::time::sleep(KEPT_FOR).await;
            let _expired = {
                let mut runs = runs.0.lock();
                runs.get(&id).is_some_and(|kept| kept.version == version).then(|| runs.remove(&id))
            };
        });
    }

    /// The size of the records since its snapshot, and the run, if it is kept as the store has it.
    pub(super) fn take_kept(&self, run: &RunInfo) -> Option<(u64, Machine)> {
        let kept = self.keeper().ok()?.kept.0.lock().remove(&self.id)?;
        self.is_current(&kept, run).then(|| (kept.unsnapped, Arc::unwrap_or_clone(kept).machine))
    }

    /// What `look` finds in the run, if it is kept as the store has it.
    pub(super) async fn look_at_kept<T>(&self, look: impl FnOnce(&Machine) -> T) -> Result<Option<T>, Error> {
        let runs = &self.keeper()?.kept.0;
        if !runs.lock().contains_key(&self.id) {
            return Ok(None);
        }
        let Some(run) = self.workflow.0.engine.run_info(&self.id).await? else { return Ok(None) };
        let kept = runs.lock().get(&self.id).cloned();
        Ok(kept.filter(|kept| self.is_current(kept, &run)).map(|kept| look(&kept.machine)))
    }

    fn is_current(&self, kept: &Kept, run: &RunInfo) -> bool {
        kept.version == version(run) && kept.graph.as_ptr() == Arc::as_ptr(&self.workflow.0.graph)
    }
}
