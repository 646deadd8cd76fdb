//! A run's life with a store: when it is written, when it leaves memory, and how it is read wherever it is.

use std::sync::Arc;

use stepwell_core::{Command, Happening, Machine};

use super::driver::{Driver, now};
use crate::journal::{Draft, Fold, Journal, Keeper, Lost};
use crate::store::{Append, RunInfo, StoreError};
use crate::{Entry, Error, Failure, Limit, Status};

/// A run whose next timer is nearer than this, in milliseconds, stays in memory for it.
const SOON: u64 = 1000;
/// What is read ahead for one reader, so that a slow one holds little.
const ENTRIES_AT_ONCE: usize = 256;
const BYTES_AT_ONCE: u64 = 256 << 10;

/// Whether a stored run has no reason to stay in memory.
pub(super) fn rests(machine: &Machine) -> bool {
    machine.status() != Status::Running && machine.next_timer().is_none_or(|at| at.0 > now().0 + SOON)
}

impl Driver {
    pub(crate) fn keeper(&self) -> Result<&Arc<Keeper>, Error> {
        self.workflow.0.engine.keeper()
    }

    pub(crate) fn fold(&self) -> Result<Fold, Error> {
        Ok(Fold::new(self.keeper()?, &self.workflow.0.graph, &self.id))
    }

    /// Tells the keeper that there is something to write.
    pub(super) fn have_written(self: &Arc<Self>, journal: &mut Journal, urgent: bool) {
        let Ok(keeper) = self.keeper() else { return };
        if journal.listed < Some(urgent) && !journal.closing {
            keeper.list(journal.listed.is_none().then(|| self.clone()), urgent);
            journal.listed = Some(urgent);
        }
    }

    pub(crate) fn take_draft(&self) -> Option<Draft> {
        let mut inner = self.inner.lock();
        let active = inner.active.as_deref_mut()?;
        let machine = &active.machine;
        let journal = active.journal.as_mut().filter(|journal| journal.listed.is_some())?;
        // It stays to be failed. Otherwise a run that waits after each append would never meet its limit.
        let is_too_large = machine.ending().is_none() && journal.run.bytes > self.limit(Limit::RunJournal);
        Some(journal.take(machine, rests(machine) && !is_too_large))
    }

    pub(crate) fn written(self: &Arc<Self>, outcome: Result<&Append, Lost>) {
        let mut inner = self.inner.lock();
        let Some(active) = inner.active.as_deref_mut() else { return };
        active.journal.iter_mut().for_each(|journal| journal.written(outcome.clone()));
        let (limit, mut commands) = (self.limit(Limit::RunJournal), Vec::new());
        let rests = outcome.as_ref().is_ok_and(|append| append.release);
        match outcome {
            Err(lost) => {
                drop(inner);
                return self.fail(StoreError(Error::from(lost).to_string()));
            }
            // Nothing can happen to it any more, so what is in memory stays true.
            Ok(Append { release: true, .. }) if active.machine.status() == Status::Completed => active.journal = None,
            Ok(Append { release: true, .. }) => self.rest(&mut inner),
            Ok(append) if append.run.bytes > limit => {
                let failure = Failure::past(Limit::RunJournal, limit, "the run has stored too much");
                self.apply(active, Happening::Failed(failure), &mut commands);
            }
            Ok(_) => {}
        }
        let is_absent = inner.active.is_none();
        inner.log.stored(outcome.map_or(0, |append| append.run.entries), is_absent);
        if rests {
            inner.log.shed();
        }
        if commands.is_empty() {
            drop(inner)
        } else {
            self.spawn(self.carry_out(inner, commands, None))
        }
        self.changed.notify_waiters();
    }

    /// Stops the run here, because what it does can no longer be kept. What was stored can be resumed.
    pub(super) fn fail(self: &Arc<Self>, error: StoreError) {
        let mut inner = self.inner.lock();
        self.evict(&mut inner);
        self.wake_at(&mut inner, None);
        inner.log.drop_unstored();
        inner.lost = Some(Box::new(error));
        drop(inner);
        self.changed.notify_waiters();
    }

    /// Stops working on the run and gives it up, so that another host takes it without counting a death.
    pub(crate) async fn release(self: &Arc<Self>) -> Result<(), Error> {
        let _gate = self.gate.lock().await;
        if self.inner.lock().active.as_ref().is_none_or(|active| active.journal.is_none()) {
            return Ok(());
        }
        self.flush().await?;
        self.fail(StoreError("this host has given the run up".into()));
        let id = self.id.clone();
        self.keeper()?.ask(move |store| store.release(&id)).await
    }

    pub(crate) fn changed_elsewhere(self: &Arc<Self>, run: &RunInfo) {
        let mut inner = self.inner.lock();
        if inner.active.is_none() && self.workflow.0.stranded.is_none() {
            self.wake_at(&mut inner, run.wakes);
        }
        drop(inner);
        self.changed.notify_waiters();
    }

    /// Waits until `probe` finds something in the run, and what it saw is on disk.
    pub(crate) async fn until<T>(self: &Arc<Self>, probe: impl Fn(&Machine) -> Option<T>) -> Result<T, Error> {
        loop {
            let changed = self.changed.notified();
            let here = {
                let inner = &mut *self.inner.lock();
                inner.lost.as_deref().cloned().map_or(Ok(()), Err)?;
                let is_cancelling = inner.is_cancelling();
                let here = inner.active.as_deref_mut().map(|active| {
                    let found = probe(&active.machine)?;
                    let barrier = active.journal.as_deref_mut().map(|journal| {
                        if journal.has_news() {
                            self.have_written(journal, true);
                        }
                        journal.barrier()
                    });
                    Some((found, barrier))
                });
                if is_cancelling { Some(None) } else { here }
            };
            match here {
                Some(Some((found, None))) => return Ok(found),
                Some(Some((found, Some(barrier)))) => return Ok(barrier.passed().await.map(|()| found)?),
                Some(None) => {}
                // Boxed, so that a future which only waits stays small.
                None => {
                    let found = match Box::pin(self.look_at_kept(&probe)).await? {
                        Some(found) => found,
                        None if self.inner.lock().active.is_some() => continue,
                        None => probe(&Box::pin(self.read_back(u64::MAX)).await?),
                    };
                    if let Some(found) = found {
                        return Ok(found);
                    }
                }
            }
            changed.await;
        }
    }

    /// Waits until all that has happened to it in this host is on disk.
    pub(crate) async fn flush(self: &Arc<Self>) -> Result<(), Error> {
        let is_here = self.inner.lock().active.is_some();
        if is_here { self.until(|_| Some(())).await } else { Ok(()) }
    }

    /// The run as the store has it after `records` records, or all that there are.
    pub(crate) async fn read_back(&self, records: u64) -> Result<Machine, Error> {
        let mut fold = self.fold()?.skip(|_, at| at <= records).await?;
        fold.advance(records).await?;
        fold.into_machine()
    }

    /// Some of the stored stream from entry `from`. `fold` is where the last reading left off.
    pub(super) async fn read_stream(
        &self,
        from: u64,
        fold: Option<Box<Fold>>,
    ) -> Result<(Vec<Entry>, Box<Fold>), Error> {
        let mut fold = match fold {
            Some(fold) => fold,
            None => Box::new(self.fold()?.skip(|machine, _| machine.shown() <= from).await?),
        };
        fold.look_again();
        let (mut entries, mut since) = (Vec::new(), fold.bytes);
        while entries.len() < ENTRIES_AT_ONCE && (entries.is_empty() || fold.bytes - since < BYTES_AT_ONCE) {
            let Some(record) = fold.next().await? else { break };
            since = if entries.is_empty() { fold.bytes } else { since };
            entries.extend(fold.apply(record).into_iter().filter_map(|command| match command {
                Command::Show(entry) if entry.number >= from => Some(*entry),
                _ => None,
            }));
        }
        Ok((entries, fold))
    }
}
