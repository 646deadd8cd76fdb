//! A run's stream: a numbered log that any number may read, and that never waits for them.

use std::collections::VecDeque;
use std::sync::Arc;

use futures_util::Stream;
use parking_lot::Mutex;

use super::driver::{Driver, now};
use crate::{Entry, Item};

const TRACE_KEPT: usize = 65_536;
/// Enough that a reader who keeps up need not go to the store when the run rests.
const TAIL_ENTRIES: usize = 256;
const TAIL_BYTES: usize = 256 << 10;

/// The part of the stream that is in memory. With a store, the rest is folded from the journal for whoever asks.
pub(super) struct Log {
    entries: Vec<Entry>,
    /// The number of the first of them.
    first: u64,
    /// Entries from this number on are not on disk yet, and so are not shown.
    stored: u64,
    has_reader: bool,
    pub is_traced: bool,
    trace: Option<Box<Trace>>,
}

/// The latest previews, and starts and ends of calls. They are not retained, so that memory stays flat.
#[derive(Default)]
struct Trace {
    latest: VecDeque<Entry>,
    dropped: u64,
}

#[derive(Default)]
pub(super) struct Cursor {
    entry: u64,
    trace: u64,
    /// Entries that were read back from the store.
    backlog: VecDeque<Entry>,
    /// Where the journal goes on after those.
    fold: Option<Box<crate::journal::Fold>>,
}

impl Log {
    pub fn new(traced: bool) -> Self {
        Self { entries: Vec::new(), first: 0, stored: 0, has_reader: false, is_traced: traced, trace: None }
    }

    fn end(&self) -> u64 {
        self.first + self.entries.len() as u64
    }

    pub fn push(&mut self, entry: Entry, show_now: bool) {
        // Most runs show one entry, and a waiting run should be small.
        self.entries.reserve_exact(usize::from(self.entries.is_empty()));
        self.entries.push(entry);
        self.stored = if show_now { self.end() } else { self.stored };
    }

    /// The next entry to be pushed has this `number`.
    pub fn continue_from(&mut self, number: u64) {
        if number != self.end() {
            (self.entries, self.first, self.stored) = (Vec::new(), number, number);
        }
    }

    /// The first `entries` are on disk. A run that `leaves` memory takes those with it that nobody is reading.
    pub fn stored(&mut self, entries: u64, leaves: bool) {
        self.stored = entries;
        if leaves && !self.has_reader {
            (self.first, self.entries) = (self.end(), Vec::new());
            self.trace.take_if(|_| !self.is_traced);
        }
    }

    /// For a run that rests: keeps only the last entries, so that a reader who has stopped holds little.
    pub fn shed(&mut self) {
        let size = |entry: &Entry| match &entry.item {
            Item::Published { event, .. } => event.payload.as_str().len(),
            _ => 0,
        };
        let mut bytes = 0;
        let kept = self.entries.iter().rev().take(TAIL_ENTRIES).take_while(|entry| {
            bytes += size(entry);
            bytes <= TAIL_BYTES
        });
        let shed = self.entries.len() - kept.count();
        if shed > 0 {
            (self.first, self.entries) = (self.first + shed as u64, self.entries.split_off(shed));
        }
    }

    pub fn drop_unstored(&mut self) {
        self.entries.truncate((self.stored - self.first) as usize);
    }

    /// Whether there is something new to read.
    pub fn trace(&mut self, item: impl FnOnce() -> Item) -> bool {
        if self.is_traced {
            self.live(item());
        }
        self.is_traced
    }

    pub fn live(&mut self, item: Item) {
        let (number, trace) = (self.end(), self.trace.get_or_insert_default());
        if trace.latest.len() == TRACE_KEPT {
            trace.latest.pop_front();
            trace.dropped += 1;
        }
        trace.latest.push_back(Entry::new(number, now(), item));
    }

    fn next(&mut self, cursor: &mut Cursor) -> Option<Entry> {
        self.has_reader = true;
        if let Some(Trace { latest, dropped }) = self.trace.as_deref() {
            let passed = latest.partition_point(|entry| entry.number < cursor.entry) as u64;
            cursor.trace = cursor.trace.max(dropped + passed);
            if let Some(entry) = latest.get((cursor.trace - dropped) as usize).filter(|e| e.number == cursor.entry) {
                cursor.trace += 1;
                return Some(entry.clone());
            }
        }
        while cursor.backlog.pop_front_if(|entry| entry.number < cursor.entry).is_some() {}
        let in_memory = || self.entries.get(usize::try_from(cursor.entry.checked_sub(self.first)?).ok()?);
        let entry = cursor.backlog.pop_front().or_else(|| in_memory().filter(|e| e.number < self.stored).cloned())?;
        cursor.entry += 1;
        Some(entry)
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
        Self { driver, shared: None, own: Mutex::new(Cursor { entry, ..Cursor::default() }) }
    }

    /// The next entry, or `None` once the run has ended and all have been read. Dropping the future loses nothing.
    ///
    /// It is `None` too if the store fails. [`Run::finish`](crate::Run::finish) then gives the error.
    pub async fn next(&mut self) -> Option<Entry> {
        let cursor = self.shared.unwrap_or(&self.own);
        loop {
            let changed = self.driver.changed.notified();
            let (wanted, is_in_store) = {
                let (inner, cursor) = (&mut *self.driver.inner.lock(), &mut *cursor.lock());
                match (inner.log.next(cursor), &inner.active) {
                    (Some(entry), _) => return Some(entry),
                    (None, None) if inner.lost.is_some() => return None,
                    (None, Some(active)) if active.machine.ending().is_some() && cursor.entry >= inner.log.end() => {
                        return None;
                    }
                    (None, active) => (cursor.entry, active.is_none() || cursor.entry < inner.log.first),
                }
            };
            let has_no_more = || Box::pin(self.driver.look_at_kept(move |machine| machine.shown() <= wanted));
            if is_in_store && has_no_more().await.ok()? != Some(true) {
                let fold = cursor.lock().fold.take();
                let (entries, fold) = Box::pin(self.driver.read_stream(wanted, fold)).await.ok()?;
                if !entries.is_empty() {
                    let cursor = &mut *cursor.lock();
                    (cursor.backlog, cursor.fold) = (entries.into(), Some(fold));
                    continue;
                } else if fold.has_ended() {
                    return None;
                }
            }
            changed.await;
        }
    }

    /// The next entry, if it is at hand.
    pub fn try_next(&mut self) -> Option<Entry> {
        self.driver.inner.lock().log.next(&mut self.shared.unwrap_or(&self.own).lock())
    }

    /// The number of the next entry that it will give.
    pub fn position(&self) -> u64 {
        self.shared.unwrap_or(&self.own).lock().entry
    }

    /// The entries as a [`Stream`].
    pub fn into_stream(self) -> impl Stream<Item = Entry> + Send + use<'a> {
        futures_util::stream::unfold(self, |mut events| async { Some((events.next().await?, events)) })
    }
}

impl std::fmt::Debug for Events<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Events")
            .field("run", &self.driver.id)
            .field("position", &self.position())
            .finish_non_exhaustive()
    }
}
