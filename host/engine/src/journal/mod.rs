//! One stored run's records, from when they happen to when they are on disk.
//!
//! Between two contacts with the outside a run's calls are pure, so their records only gather here. They are written
//! soon, and at once when something is about to be seen outside.

pub mod codec;
mod fold;
mod keeper;

use std::sync::Arc;

use parking_lot::Mutex;
use stepwell_core::{Machine, Record};
use tokio::sync::watch;

pub use fold::{Fold, damaged};
pub use keeper::Keeper;

use self::codec::{LARGE, Packer, seal};
use crate::Error;
use crate::store::{Append, Blob, LARGEST, RunInfo, StoreError};

/// A run that is this far ahead of the disk waits for it.
const MOST_AHEAD: usize = 4 << 20;
/// A snapshot is due when this many bytes of records have passed, and more than it would take itself.
const SNAPSHOT_AFTER: u64 = 128 << 10;
/// The same for a run that is leaving memory, and will be read back.
const SNAPSHOT_ON_LEAVING: u64 = 8 << 10;

pub struct Journal {
    /// As of the last record.
    pub run: RunInfo,
    /// How many records have been handed to the store.
    taken: u64,
    text: Vec<u8>,
    has_large: bool,
    pub since_snapshot: u64,
    packer: Arc<Mutex<Packer>>,
    pub replies: Vec<(u64, Vec<u8>)>,
    synced: watch::Sender<Result<u64, Lost>>,
    /// Whether the keeper knows that it has something to write, and whether that is urgent.
    pub listed: Option<bool>,
    /// Its last append is on its way, and gives the run up. Nothing more may happen to it here.
    pub closing: bool,
    /// For observers: when this host resumed the run after it had ended.
    pub resumed: Option<crate::Timestamp>,
    /// The run had records before this host took it up.
    pub is_taken_up: bool,
}

/// Why records will never be on disk.
#[derive(Clone, Debug)]
pub enum Lost {
    Store(StoreError),
    /// The store refused them: the id is taken, or the run is no longer this host's.
    Refused,
}

/// Waits until all that had happened to a run when it was made is on disk.
pub struct Barrier(watch::Receiver<Result<u64, Lost>>, u64);

/// An append that has yet to be packed. That takes time, so it is done with the run unlocked.
pub struct Draft {
    append: Append,
    has_large: bool,
    packer: Arc<Mutex<Packer>>,
}

impl Journal {
    /// `blobs` are to be stored with its next records. `unsnapped` is the size of those since its snapshot.
    pub fn new(run: RunInfo, blobs: Vec<Blob>, unsnapped: u64) -> Self {
        let mut packer = Packer::default();
        packer.fresh = blobs;
        Self {
            taken: run.records,
            is_taken_up: run.records > 0,
            synced: watch::Sender::new(Ok(run.records)),
            run,
            text: Vec::new(),
            has_large: false,
            since_snapshot: unsnapped,
            packer: Arc::new(Mutex::new(packer)),
            replies: Vec::new(),
            listed: None,
            closing: false,
            resumed: None,
        }
    }

    pub fn push(&mut self, record: &Record) {
        let before = self.text.len();
        self.text.reserve(1024);
        serde_json::to_writer(&mut self.text, record).expect("a record has a JSON form");
        self.text.push(b'\n');
        let size = self.text.len() - before;
        self.has_large |= size >= LARGE;
        self.since_snapshot += size as u64;
        (self.run.records, self.run.updated) = (self.run.records + 1, record.at);
    }

    pub fn is_far_ahead(&self) -> bool {
        self.text.len() > MOST_AHEAD
    }

    /// Whether it has records that the keeper has not taken.
    pub fn has_news(&self) -> bool {
        self.taken < self.run.records
    }

    pub fn has_reply(&self, message: u64) -> bool {
        self.replies.iter().any(|(number, _)| *number == message)
    }

    pub fn barrier(&self) -> Barrier {
        Barrier(self.synced.subscribe(), self.run.records)
    }

    /// All that is to be written. `machine` must be the fold of every record so far.
    pub fn take(&mut self, machine: &Machine, release: bool) -> Draft {
        let run = &mut self.run;
        (run.status, run.wakes, run.entries) = (machine.status(), machine.next_timer(), machine.shown());
        if run.status != crate::Status::Running {
            run.deaths = 0;
        }
        let due = if release { SNAPSHOT_ON_LEAVING } else { SNAPSHOT_AFTER }.max(2 * machine.memory_without_stream());
        let snapshot = (self.since_snapshot > due).then(|| serde_json::to_vec(machine).expect("a run has a JSON form"));
        self.since_snapshot *= u64::from(snapshot.is_none());
        // A snapshot only saves time, so one that is too large with its checksum must not hold up the records.
        let snapshot = snapshot.filter(|text| text.len() + size_of::<u32>() <= LARGEST);
        (self.listed, self.closing) = (None, release);
        let append = Append {
            from: std::mem::replace(&mut self.taken, run.records),
            run: run.clone(),
            chunk: std::mem::take(&mut self.text),
            snapshot,
            blobs: Vec::new(),
            replies: std::mem::take(&mut self.replies),
            release,
        };
        Draft { append, has_large: std::mem::take(&mut self.has_large), packer: self.packer.clone() }
    }

    pub fn written(&mut self, outcome: Result<&Append, Lost>) {
        if let Ok(append) = outcome {
            self.run.bytes = append.run.bytes;
        }
        self.synced.send_modify(|synced| *synced = outcome.map(|append| append.run.records));
    }
}

impl Draft {
    pub fn pack(self) -> Append {
        let (mut append, mut packer) = (self.append, self.packer.lock());
        let given = packer.fresh.len();
        append.chunk = if self.has_large { packer.pack(&append.chunk) } else { seal(append.chunk) };
        append.snapshot = append.snapshot.map(|text| packer.pack(&text));
        append.blobs = std::mem::take(&mut packer.fresh);
        append.run.bytes +=
            (append.chunk.len() + append.blobs[given..].iter().map(|blob| blob.bytes.len()).sum::<usize>()) as u64;
        append
    }
}

impl Barrier {
    pub async fn passed(mut self) -> Result<(), Lost> {
        let synced = self.0.wait_for(|synced| synced.as_ref().map_or(true, |&records| records >= self.1)).await;
        synced.map_or(Err(Lost::Refused), |synced| synced.clone().map(drop))
    }
}

impl From<Lost> for Error {
    fn from(lost: Lost) -> Self {
        match lost {
            Lost::Store(error) => error.into(),
            Lost::Refused => StoreError("the store refused a run's records: this host no longer owns it".into()).into(),
        }
    }
}
