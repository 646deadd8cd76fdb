//! A reader of a run's stream.

use std::collections::VecDeque;

use stepwell::{Entry, Error};

use super::history::{History, Seen};
use crate::Cluster;
use crate::packing::Packed;

/// Reads a run's stream from its history. It has no previews, and no starts and ends of calls.
pub struct Events {
    cluster: Cluster,
    run: String,
    next: u64,
    /// The executions that are still to be read, the first last. `None` until they have been looked for.
    executions: Option<Vec<String>>,
    history: Option<History>,
    packed: Option<Packed>,
    entries: VecDeque<Entry>,
}

impl Events {
    pub(super) fn new(cluster: &Cluster, run: &str, next: u64) -> Self {
        let (executions, history, packed, entries) = Default::default();
        Self { cluster: cluster.clone(), run: run.into(), next, executions, history, packed, entries }
    }

    /// The number of the next entry.
    pub fn position(&self) -> u64 {
        self.next
    }

    /// Waits for the next entry, or gives `None` once the run has ended. Dropping this loses none.
    ///
    /// Entries in executions that are past the namespace's retention are left out.
    pub async fn next(&mut self) -> Result<Option<Entry>, Error> {
        loop {
            match self.entries.pop_front() {
                Some(entry) if entry.number < self.next => continue,
                Some(entry) => {
                    self.next = entry.number + 1;
                    return Ok(Some(entry));
                }
                None => {}
            }
            if let Some(packed) = &self.packed {
                (self.entries, self.packed) = (self.cluster.packer.unpack(packed).await?, None);
                continue;
            }
            match (&mut self.history, &mut self.executions) {
                (_, None) => self.look_back().await?,
                (None, Some(executions)) => {
                    let Some(execution) = executions.last().cloned() else { return Ok(None) };
                    self.history = Some(History::open(&self.cluster, &self.run, execution).await?.0);
                    executions.pop();
                }
                (Some(history), Some(executions)) => match history.next().await? {
                    Seen::Advanced(advanced) if advanced.head.shown > self.next => self.packed = advanced.shown,
                    Seen::Continued(execution) if executions.is_empty() => {
                        (self.history, *executions) = (None, vec![execution]);
                    }
                    Seen::Continued(_) | Seen::Closed => self.history = None,
                    Seen::Advanced(_) | Seen::Other => {}
                },
            }
        }
    }

    /// Finds the execution that has the next entry.
    async fn look_back(&mut self) -> Result<(), Error> {
        let latest = self.cluster.latest(&self.run).await?.execution;
        let (mut later, (mut history, mut carry)) =
            (Vec::new(), History::open(&self.cluster, &self.run, latest).await?);
        while let Some(earlier) = carry.earlier.take().filter(|_| carry.head.shown > self.next) {
            match History::open(&self.cluster, &self.run, earlier).await {
                Err(Error::UnknownRun(_)) => break,
                opened => {
                    later.push(history.execution);
                    (history, carry) = opened?;
                }
            }
        }
        (self.history, self.executions) = (Some(history), Some(later));
        Ok(())
    }
}

impl std::fmt::Debug for Events {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Events").field("run", &self.run).field("next", &self.next).finish()
    }
}
