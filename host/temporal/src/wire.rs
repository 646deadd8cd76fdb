//! All that a run keeps in its Temporal history. Later releases must read it, so a change needs a new [`FORMAT`].
//!
//! What can grow is [`Packed`], and only activities and clients unpack it.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use serde::{Deserialize, Serialize};
use stepwell::detached::Terms;
use stepwell::{CallId, Limit, Refusal, Status, Timestamp};
use stepwell_core::{Happening, Invocation, Order, State, Ticket, Work};

use crate::packing::Packed;

pub const FORMAT: u32 = 1;
/// The type of every Temporal workflow that is a run.
pub const WORKFLOW_TYPE: &str = "stepwell";

/// The input of an execution: a new run, one that continues as new, or one that is resumed.
#[derive(Clone, Serialize, Deserialize)]
pub struct Carry {
    pub pin: Pin,
    pub journal: Vec<Piece>,
    pub head: Head,
    /// Each is [`News`].
    pub inbox: Vec<Packed>,
    /// The ids of the last answers that it took. Temporal knows an Update again only within one execution.
    pub answers: VecDeque<String>,
    /// The execution before this one.
    pub earlier: Option<String>,
}

/// What never changes about a run.
#[derive(Clone, Serialize, Deserialize)]
pub struct Pin {
    pub format: u32,
    pub workflow: String,
    pub started: Timestamp,
    pub parent: Option<String>,
    /// The digest of its input, which tells whether its id is given again for the same run.
    pub input: String,
    /// The largest answer that a client should read for it.
    pub event_size: u64,
    pub seat: Seat,
    /// With this a client folds the run, though it has none of its code.
    pub blueprint: Packed,
    /// The census of each member's mounts, unless there are none.
    pub files: Option<Packed>,
}

/// Which run an activity is for.
#[derive(Clone, Serialize, Deserialize)]
pub struct Seat {
    pub run: String,
    /// Its workflow's place in the family that the task queue is for.
    pub member: usize,
    /// The digest of [`Pin::files`].
    pub files: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Piece {
    /// The whole machine, in place of all before it.
    Snapshot(Packed),
    Records(Packed),
}

/// Where a run stands after its journal.
#[derive(Clone, Serialize, Deserialize)]
pub struct Head {
    /// Unique to the journal as it is, so that a worker knows whether the machine that it kept is current.
    pub version: String,
    pub status: Status,
    /// The length of its stream.
    pub shown: u64,
    /// When it is next to be advanced, if nothing comes.
    pub wakes: Option<Timestamp>,
    /// It has ended, but has children still to cancel.
    pub owes: bool,
    pub notes: Packed,
}

/// What one advance tells the next.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Notes {
    pub terms: Terms,
    /// About how many microseconds an execution takes, by the step's place.
    pub costs: BTreeMap<u32, u64>,
    /// Resource calls that are still to be handed out, and may have been made before.
    pub repeated: BTreeSet<Ticket>,
    /// How many microseconds each call has followed its child for.
    pub followed: BTreeMap<CallId, (Ticket, u64)>,
    /// The ids of children that are still to be cancelled.
    pub abandoned: BTreeMap<CallId, String>,
    /// The length of the records' JSON since the last snapshot.
    pub unsnapped: usize,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum News {
    /// The limits are the run's own from now on.
    Order(Order, BTreeMap<Limit, u64>),
    Happened(Vec<Happening>),
    /// These calls' children are cancelled.
    Abandoned(Vec<CallId>),
}

/// The input of the local activity that moves a run on. It is not in the history.
#[derive(Serialize, Deserialize)]
pub struct Advance {
    pub seat: Seat,
    pub journal: Vec<Piece>,
    pub head: Head,
    /// Each is [`News`].
    pub inbox: Vec<Packed>,
    /// From this place on, the inbox has Updates.
    pub first_update: usize,
    pub is_cancelled: bool,
    /// Those of each activity that is pending.
    pub leased: Vec<Vec<Ticket>>,
    /// Those of activities that ended with no result.
    pub lost: Vec<Ticket>,
    /// The history is long, and can continue as new only once no activity is pending.
    pub is_draining: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Advanced {
    pub piece: Option<Piece>,
    pub head: Head,
    /// The stream's new entries.
    pub shown: Option<Packed>,
    /// What was refused, by its place in the inbox.
    pub refused: BTreeMap<usize, Refusal>,
    pub tasks: Vec<Task>,
    /// The activities that are no longer wanted, by their place in `leased`.
    pub recalled: Vec<usize>,
    /// How many milliseconds it is until `head.wakes`.
    pub sleep: u64,
    /// The start of its result or failure, for Temporal's own tools.
    pub summary: String,
}

/// One activity.
#[derive(Serialize, Deserialize)]
pub struct Task {
    pub kind: TaskKind,
    /// Nothing else is handed out for these calls while it is pending.
    pub tickets: Vec<Ticket>,
    pub summary: String,
    pub job: Packed,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskKind {
    /// Its job is [`Executions`].
    Execute,
    /// Its job is a [`ResourceCall`].
    Invoke,
    /// The same, of a child.
    Follow,
    /// Its job is part of [`Notes::abandoned`].
    Abandon,
}

#[derive(Serialize, Deserialize)]
pub struct Executions {
    pub terms: Terms,
    pub works: Vec<Work>,
    /// Empty if the step may not read it.
    pub state: State,
}

#[derive(Serialize, Deserialize)]
pub struct ResourceCall {
    pub terms: Terms,
    pub invocation: Invocation,
    /// How many microseconds earlier activities have followed its child for.
    pub followed: u64,
}

/// An execution's memo, which is all that a list of runs reads.
#[derive(Serialize, Deserialize)]
pub struct Memo {
    pub workflow: String,
    pub status: Status,
    pub started: Timestamp,
    pub updated: Timestamp,
}

impl Head {
    pub fn has_ended(&self) -> bool {
        !matches!(self.status, Status::Running | Status::Waiting)
    }
}

impl Carry {
    /// What the memo of an execution with this input says. One that has ended is about to be resumed.
    pub fn first_status(&self) -> Status {
        if self.head.has_ended() { Status::Running } else { self.head.status }
    }

    pub fn memo(&self, status: Status, updated: Timestamp) -> Memo {
        Memo { workflow: self.pin.workflow.clone(), status, started: self.pin.started, updated }
    }

    /// Takes in what an advance did.
    pub fn advance(&mut self, piece: Option<Piece>, head: Head) {
        if let Some(Piece::Snapshot(_)) = piece {
            self.journal.clear();
        }
        self.journal.extend(piece);
        self.head = head;
    }
}

impl Piece {
    pub fn size(&self) -> usize {
        let (Self::Snapshot(packed) | Self::Records(packed)) = self;
        packed.size() + 30
    }
}
