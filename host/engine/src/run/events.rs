//! A run's stream: a numbered log that any number may read, and that never waits for them.

use std::collections::VecDeque;
use std::sync::Arc;

use futures_util::Stream;
use parking_lot::Mutex;

use super::driver::{Driver, Inner, now};
use crate::{Entry, Item};

const TRACE_KEPT: usize = 65_536;

pub(super) struct Log {
    entries: Vec<Entry>,
    trace: Option<Box<Trace>>,
}

/// The latest starts and ends of calls. They are not retained, so that memory stays flat.
#[derive(Default)]
struct Trace {
    latest: VecDeque<Entry>,
    dropped: u64,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Cursor {
    entry: u64,
    trace: u64,
}

impl Log {
    pub fn new(traced: bool) -> Self {
        Self { entries: Vec::new(), trace: traced.then(Box::default) }
    }

    /// Whether there is something new to read.
    pub fn push(&mut self, entry: Entry) -> bool {
        // Most runs show one entry, and a waiting run should be small.
        self.entries.reserve_exact(usize::from(self.entries.is_empty()));
        self.entries.push(entry);
        true
    }

    /// Whether there is something new to read.
    pub fn trace(&mut self, item: impl FnOnce() -> Item) -> bool {
        let Some(trace) = &mut self.trace else { return false };
        if trace.latest.len() == TRACE_KEPT {
            trace.latest.pop_front();
            trace.dropped += 1;
        }
        trace.latest.push_back(Entry { number: self.entries.len() as u64, at: now(), item: item() });
        true
    }

    fn next(&self, cursor: &mut Cursor) -> Option<Entry> {
        if let Some(Trace { latest, dropped }) = self.trace.as_deref() {
            let passed = latest.partition_point(|entry| entry.number < cursor.entry) as u64;
            cursor.trace = cursor.trace.max(dropped + passed);
            if let Some(entry) = latest.get((cursor.trace - dropped) as usize).filter(|e| e.number == cursor.entry) {
                cursor.trace += 1;
                return Some(entry.clone());
            }
        }
        let entry = self.entries.get(usize::try_from(cursor.entry).ok()?)?;
        cursor.entry += 1;
        Some(entry.clone())
    }
}

/// A reader of a run's stream.
pub struct Events<'a> {
    driver: Arc<Driver>,
    shared: Option<&'a Mutex<Cursor>>,
    own: Mutex<Cursor>,
}

impl<'a> Events<'a> {
    pub(super) fn shared(driver: Arc<Driver>, cursor: &'a Mutex<Cursor>) -> Self {
        Self { driver, shared: Some(cursor), own: Mutex::default() }
    }

    pub(super) fn own(driver: Arc<Driver>, entry: u64) -> Self {
        Self { driver, shared: None, own: Mutex::new(Cursor { entry, trace: 0 }) }
    }

    /// The next entry, or `None` once the run has ended and all have been read. Dropping the future loses nothing.
    pub async fn next(&mut self) -> Option<Entry> {
        self.driver.until(|inner| self.take(inner).map(Some).or(inner.machine.ending().map(|_| None))).await
    }

    /// The next entry, if it is there already.
    pub fn try_next(&mut self) -> Option<Entry> {
        self.take(&self.driver.inner.lock())
    }

    /// The entries as a [`Stream`].
    pub fn into_stream(self) -> impl Stream<Item = Entry> + Send + use<'a> {
        futures_util::stream::unfold(self, |mut events| async { Some((events.next().await?, events)) })
    }

    fn take(&self, inner: &Inner) -> Option<Entry> {
        inner.log.next(&mut self.shared.unwrap_or(&self.own).lock())
    }
}
