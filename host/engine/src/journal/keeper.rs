//! The thread that writes for all runs, so that many share each sync, and that listens for other hosts.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use super::Lost;
use crate::run::{Driver, KeptRuns};
use crate::store::{Store, StoreError};
use crate::{Error, Name};

/// How long records that nobody is waiting for may gather, and how often other hosts are listened for.
const ROUND: Duration = Duration::from_millis(50);

/// Each takes a thread, and each thread keeps megabytes of the allocator's.
const MOST_ASKERS: usize = 4;

pub struct Keeper {
    pub store: Box<dyn Store>,
    /// The runs that this host has a driver for. There is never a second for the same id.
    runs: Mutex<HashMap<Name, Weak<Driver>>>,
    pub(crate) kept: Arc<KeptRuns>,
    desk: Arc<Desk>,
    askers: tokio::sync::Semaphore,
}

#[derive(Default)]
struct Desk {
    tray: Mutex<Tray>,
    bell: Condvar,
}

#[derive(Default)]
struct Tray {
    runs: Vec<Arc<Driver>>,
    urgent: bool,
}

impl Keeper {
    pub fn start(store: Box<dyn Store>) -> std::io::Result<Arc<Self>> {
        let keeper = Arc::new(Self {
            store,
            runs: Mutex::default(),
            kept: Arc::default(),
            desk: Arc::default(),
            askers: tokio::sync::Semaphore::new(MOST_ASKERS),
        });
        // Weak, so that the store is closed as soon as the engine and its runs are gone.
        let (weak, desk) = (Arc::downgrade(&keeper), keeper.desk.clone());
        std::thread::Builder::new().name("stepwell-keeper".into()).spawn(move || {
            let mut listened = Instant::now();
            loop {
                let mut tray = desk.tray.lock();
                desk.bell.wait_while_for(&mut tray, |tray| !tray.urgent, ROUND);
                let Tray { runs, .. } = std::mem::take(&mut *tray);
                drop(tray);
                let Some(keeper) = weak.upgrade() else { return };
                keeper.write(runs);
                if listened.elapsed() >= ROUND {
                    keeper.listen();
                    listened = Instant::now();
                }
            }
        })?;
        Ok(keeper)
    }

    /// Uses the store from async code.
    pub async fn ask<T: Send + 'static>(
        self: &Arc<Self>,
        ask: impl FnOnce(&dyn Store) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, Error> {
        let (_turn, keeper) = (self.askers.acquire().await, self.clone());
        let answer = tokio::task::spawn_blocking(move || ask(&*keeper.store)).await;
        Ok(answer.map_err(|error| StoreError(format!("the store failed: {error}")))??)
    }

    /// Has `run`'s news written: at once if `urgent`. `run` is `None` if it is in the tray already.
    pub fn list(&self, run: Option<Arc<Driver>>, urgent: bool) {
        let mut tray = self.desk.tray.lock();
        tray.runs.extend(run);
        if urgent && !std::mem::replace(&mut tray.urgent, true) {
            self.desk.bell.notify_one();
        }
    }

    /// Makes `run` this host's driver for its id, unless there is one already.
    pub fn enrol(&self, run: &Arc<Driver>) -> Result<(), Arc<Driver>> {
        let mut runs = self.runs.lock();
        let place = runs.entry(run.id.clone()).or_default();
        place.upgrade().map_or(Ok(()), Err)?;
        *place = Arc::downgrade(run);
        Ok(())
    }

    pub fn find(&self, id: &str) -> Option<Arc<Driver>> {
        self.runs.lock().get(id).and_then(Weak::upgrade)
    }

    pub fn all(&self) -> Vec<Arc<Driver>> {
        self.runs.lock().values().filter_map(Weak::upgrade).collect()
    }

    /// Forgets the driver for `id`, if it is `run`.
    pub fn forget(&self, id: &str, run: *const Driver) {
        let mut runs = self.runs.lock();
        if runs.get(id).is_some_and(|known| known.as_ptr() == run) {
            runs.remove(id);
        }
    }

    fn write(&self, runs: Vec<Arc<Driver>>) {
        let drafts = runs.into_iter().filter_map(|run| {
            let append = run.take_draft()?.pack();
            if !append.fits() {
                let message = format!("run `{}` has a value of more than 990 MB, which no store takes", run.id);
                run.written(Err(Lost::Store(StoreError(message))));
                return None;
            }
            Some((append, run))
        });
        let (appends, runs): (Vec<_>, Vec<_>) = drafts.unzip();
        if appends.is_empty() {
            return;
        }
        let append = std::panic::AssertUnwindSafe(|| self.store.append(&appends));
        let made = std::panic::catch_unwind(append).unwrap_or(Err(StoreError("the store panicked".into())));
        for (place, (run, append)) in runs.iter().zip(&appends).enumerate() {
            run.written(match &made {
                Ok(made) if made.get(place) == Some(&true) => Ok(append),
                Ok(_) => Err(Lost::Refused),
                Err(error) => Err(Lost::Store(error.clone())),
            });
        }
    }

    fn listen(&self) {
        // An error here loses nothing: it is asked again in a moment, and whoever needs the store meets the error too.
        let Ok(news) = self.store.news() else { return };
        for info in news.changed {
            self.find(&info.id).inspect(|run| run.changed_elsewhere(&info));
        }
        for (number, id, body) in news.messages {
            // A run that is this host's but not in its memory was lost to a store error. Its sender can take it up.
            let release = || drop(self.store.release(&id));
            match self.find(&id) {
                Some(run) => run.receive(number, &body, release),
                None => {
                    let runs = self.runs.lock();
                    if runs.get(&id).is_none_or(|run| run.strong_count() == 0) {
                        release();
                    }
                }
            }
        }
    }
}
