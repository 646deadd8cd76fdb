//! Where runs are kept, so that they outlive their process.
//!
//! The engine does the encoding, the snapshots and the batching. A [`Store`] only keeps bytes, and says who owns a run.

mod runs;
#[cfg(feature = "sqlite")]
mod sqlite;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;

#[cfg(feature = "sqlite")]
pub use self::sqlite::Sqlite;
use crate::{Name, Status, Timestamp};

/// A store cannot do its part. The message names the store.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct StoreError(pub(crate) String);

impl StoreError {
    /// An error with this message.
    pub fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }
}

/// No chunk, snapshot or blob is larger. SQLite refuses a row of more than a billion bytes.
pub(crate) const LARGEST: usize = 990_000_000;

/// One host's connection to a place that keeps runs. Several hosts may use the same place at once.
///
/// The methods block, and are called off the async runtime's threads. A change is on disk when its method returns.
/// No chunk, snapshot or blob has more than 990 MB. A method that a later release adds will have a default.
///
/// `store_suite!`, in the `tests` folder of Stepwell's repository, tests an implementation.
pub trait Store: Send + Sync + 'static {
    /// Makes these appends together, with one sync, and says of each whether it was made.
    ///
    /// One with `from` 0 creates its run and owns it, unless the id exists. Any other is made only if this host owns the
    /// run and it has exactly `from` records. After an error, nothing may be assumed of any.
    fn append(&self, appends: &[Append]) -> Result<Vec<bool>, StoreError>;

    /// What is known of one run.
    fn run(&self, id: &str) -> Result<Option<RunInfo>, StoreError>;

    /// The runs that fit `query`, newest first.
    fn runs(&self, query: &Query) -> Result<Vec<RunInfo>, StoreError>;

    /// Up to `most` of a run's chunks that begin at record `from` or later, in order.
    fn chunks(&self, id: &str, from: u64, most: usize) -> Result<Vec<Vec<u8>>, StoreError>;

    /// A run's latest snapshot, and how many records it stands for.
    fn snapshot(&self, id: &str) -> Result<Option<(u64, Vec<u8>)>, StoreError>;

    /// A blob that some run refers to.
    fn blob(&self, digest: &[u8; 32]) -> Result<Option<Vec<u8>>, StoreError>;

    /// Makes this host a run's owner, unless another that is alive is. Taking a run that is `running` from a dead
    /// owner adds one to its `deaths`.
    fn claim(&self, id: &str) -> Result<Claim, StoreError>;

    /// Gives up a run, if this host owns it.
    fn release(&self, id: &str) -> Result<(), StoreError>;

    /// Removes runs that have ended and have no owner, and the blobs that only they refer to. Gives those it removed.
    fn delete(&self, ids: &[Name]) -> Result<Vec<Name>, StoreError>;

    /// Leaves a message for a run's owner, and gives its number.
    fn post(&self, id: &str, body: &[u8]) -> Result<u64, StoreError>;

    /// Whether a message has been replied to.
    fn is_replied(&self, message: u64) -> Result<bool, StoreError>;

    /// Removes a message, and gives its reply if it has one.
    fn withdraw(&self, message: u64) -> Result<Option<Vec<u8>>, StoreError>;

    /// What concerns this host. It is asked many times a second.
    fn news(&self) -> Result<News, StoreError>;

    /// Its files and folders, which no mount may show.
    fn files(&self) -> Vec<PathBuf> {
        Vec::new()
    }
}

/// What is known of a stored run without reading its journal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct RunInfo {
    /// Its id.
    pub id: Name,
    /// The name of its workflow.
    pub workflow: String,
    /// Where it stands. One whose host has died is still `running`.
    pub status: Status,
    /// When it started.
    pub started: Timestamp,
    /// When it last changed.
    pub updated: Timestamp,
    /// When its next timer is due.
    pub wakes: Option<Timestamp>,
    /// The labels that it was started with.
    pub labels: BTreeMap<String, String>,
    /// The length of its journal.
    pub records: u64,
    /// The length of its stream.
    pub entries: u64,
    /// What it has stored, as counted against `run_journal`.
    pub bytes: u64,
    /// How many hosts in a row have died while it was at work.
    pub deaths: u32,
    /// The blob that says which code, settings and grants it began with.
    #[serde(skip)]
    pub plan: [u8; 32],
}

impl RunInfo {
    /// A run that has no records yet. A store sets the other fields to what it was last given.
    pub fn new(id: impl Into<Name>, workflow: impl Into<String>, started: Timestamp, plan: [u8; 32]) -> Self {
        Self {
            id: id.into(),
            workflow: workflow.into(),
            status: Status::Running,
            started,
            updated: started,
            wakes: None,
            labels: BTreeMap::new(),
            records: 0,
            entries: 0,
            bytes: 0,
            deaths: 0,
            plan,
        }
    }

    /// For a child run, its parent's id.
    pub fn parent(&self) -> Option<&str> {
        self.labels.get(crate::run::PARENT).map(String::as_str)
    }
}

/// Which runs to list. The default is all of them.
///
/// ```
/// use stepwell::{Status, store::Query};
///
/// let page = Query::default().workflow("approval").status(Status::Waiting).most(50);
/// ```
#[must_use]
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Query {
    /// Only those of the workflow with this name.
    pub workflow: Option<String>,
    /// Only those with this status.
    pub status: Option<Status>,
    /// Only those that were created before this one, to get the next page.
    pub before: Option<Name>,
    /// Only those whose id begins with this. That must be quick, however many others there are.
    pub prefix: Option<String>,
    /// At most this many. Defaults to all.
    pub most: Option<u32>,
}

impl Query {
    /// Only those of the workflow with this name.
    pub fn workflow(self, name: impl Into<String>) -> Self {
        Self { workflow: Some(name.into()), ..self }
    }

    /// Only those with this status.
    pub fn status(self, status: Status) -> Self {
        Self { status: Some(status), ..self }
    }

    /// Only those that were created before the run with this id: the last of the page before.
    pub fn before(self, id: impl Into<Name>) -> Self {
        Self { before: Some(id.into()), ..self }
    }

    /// Only those whose id begins with this.
    pub fn prefix(self, prefix: impl Into<String>) -> Self {
        Self { prefix: Some(prefix.into()), ..self }
    }

    /// At most this many.
    pub fn most(self, runs: u32) -> Self {
        Self { most: Some(runs), ..self }
    }
}

/// New records of one run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Append {
    /// The run as it stands afterwards.
    pub run: RunInfo,
    /// How many records it had before.
    pub from: u64,
    /// The records from `from` up to `run.records`. Where there are none, it is not kept.
    pub chunk: Vec<u8>,
    /// Replaces its snapshot, with one that stands for `run.records` records.
    pub snapshot: Option<Vec<u8>>,
    /// To be kept once each, for as long as any run that refers to them is.
    pub blobs: Vec<Blob>,
    /// Replies to messages, by their numbers.
    pub replies: Vec<(u64, Vec<u8>)>,
    /// The run has no owner afterwards.
    pub release: bool,
}

impl Append {
    /// One with nothing but records, after which the run keeps its owner.
    pub fn new(run: RunInfo, from: u64, chunk: Vec<u8>) -> Self {
        Self { run, from, chunk, snapshot: None, blobs: Vec::new(), replies: Vec::new(), release: false }
    }

    /// Whether a store must be able to take it. One that cannot would fail every run that shares its commit.
    pub(crate) fn fits(&self) -> bool {
        let blobs = self.blobs.iter().map(|blob| blob.bytes.len());
        blobs.chain(self.snapshot.iter().map(Vec::len)).chain([self.chunk.len()]).all(|size| size <= LARGEST)
    }
}

/// Bytes that are known by their SHA-256.
#[derive(Clone, Debug)]
pub struct Blob {
    /// Their SHA-256.
    pub digest: [u8; 32],
    /// The bytes.
    pub bytes: Arc<[u8]>,
}

/// What came of [`Store::claim`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Claim {
    /// This host owns the run now.
    Claimed(Box<RunInfo>),
    /// Another host owns it, and is alive.
    Busy,
    /// There is no such run.
    Missing,
}

/// What [`Store::news`] gives. A store starts from the default, which is none.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct News {
    /// The runs that other hosts have appended to since it was last asked. It may also give others.
    pub changed: Vec<RunInfo>,
    /// The messages with no reply for runs that this host owns, from hosts that are alive: each number, run and body.
    pub messages: Vec<(u64, Name, Vec<u8>)>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_append_fits_up_to_the_largest_size() {
        // Zeroed pages that nobody touches take no memory.
        let fits = |size| Append::new(RunInfo::new("it", "flow", Timestamp(0), [0; 32]), 0, vec![0; size]).fits();
        assert_eq!([LARGEST, LARGEST + 1].map(fits), [true, false]);
    }
}
