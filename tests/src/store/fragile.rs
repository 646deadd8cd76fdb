//! A store that fails when a test says so.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, RwLock};

use stepwell::Name;
use stepwell::store::{Append, Claim, News, Query, RunInfo, Store, StoreError};

type Stored<T> = Result<T, StoreError>;

/// Passes everything on to another store, until it is full or disconnected.
#[derive(Clone)]
pub struct Fragile(Arc<Shared>);

struct Shared {
    store: RwLock<Option<Box<dyn Store>>>,
    room: AtomicU64,
}

impl Fragile {
    pub fn new(store: impl Store) -> Self {
        Self(Arc::new(Shared { store: RwLock::new(Some(Box::new(store))), room: u64::MAX.into() }))
    }

    /// Makes this many more commits of appends, and drops all after them.
    pub fn set_room(&self, commits: u64) {
        self.0.room.store(commits, SeqCst);
    }

    /// Closes the store, as its host's death would.
    pub fn disconnect(&self) {
        self.0.store.write().unwrap().take();
    }

    fn with<T>(&self, ask: impl FnOnce(&dyn Store) -> Stored<T>) -> Stored<T> {
        ask(self.0.store.read().unwrap().as_deref().ok_or(StoreError::new("the store is disconnected"))?)
    }
}

impl Store for Fragile {
    fn append(&self, appends: &[Append]) -> Stored<Vec<bool>> {
        if self.0.room.try_update(SeqCst, SeqCst, |room| room.checked_sub(1)).is_err() {
            // As a sync does, it takes a while to fail. Whatever does not wait for it has time to show.
            std::thread::sleep(std::time::Duration::from_millis(10));
            return Err(StoreError::new("the store is full"));
        }
        self.with(|store| store.append(appends))
    }

    fn run(&self, id: &str) -> Stored<Option<RunInfo>> {
        self.with(|store| store.run(id))
    }

    fn runs(&self, query: &Query) -> Stored<Vec<RunInfo>> {
        self.with(|store| store.runs(query))
    }

    fn chunks(&self, id: &str, from: u64, most: usize) -> Stored<Vec<Vec<u8>>> {
        self.with(|store| store.chunks(id, from, most))
    }

    fn snapshot(&self, id: &str) -> Stored<Option<(u64, Vec<u8>)>> {
        self.with(|store| store.snapshot(id))
    }

    fn blob(&self, digest: &[u8; 32]) -> Stored<Option<Vec<u8>>> {
        self.with(|store| store.blob(digest))
    }

    fn claim(&self, id: &str) -> Stored<Claim> {
        self.with(|store| store.claim(id))
    }

    fn release(&self, id: &str) -> Stored<()> {
        self.with(|store| store.release(id))
    }

    fn delete(&self, ids: &[Name]) -> Stored<Vec<Name>> {
        self.with(|store| store.delete(ids))
    }

    fn post(&self, id: &str, body: &[u8]) -> Stored<u64> {
        self.with(|store| store.post(id, body))
    }

    fn is_replied(&self, message: u64) -> Stored<bool> {
        self.with(|store| store.is_replied(message))
    }

    fn withdraw(&self, message: u64) -> Stored<Option<Vec<u8>>> {
        self.with(|store| store.withdraw(message))
    }

    fn news(&self) -> Stored<News> {
        self.with(|store| store.news())
    }

    fn files(&self) -> Vec<PathBuf> {
        self.with(|store| Ok(store.files())).unwrap_or_default()
    }
}
