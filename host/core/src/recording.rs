//! An attempt's record: all that its executions have learned from outside.
//!
//! Each kind of knowledge has a list of its own. After a conflict the reads are made afresh while the rest is kept,
//! and a resource call that was given the time or a random id must be given the same ones again.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::state::Observed;
use crate::{Event, Json, Name, Path, ResourceCall, StepError, Wait};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Recording {
    /// The stretches that a wait has ended. They are committed, so no retry or conflict touches them.
    pub(crate) closed: Vec<Waited>,
    pub(crate) open: Segment,
    /// What `collect` gave, by buffer. It acts once for a call, whatever happens to the attempt.
    pub(crate) collected: BTreeMap<String, Option<Vec<Event>>>,
    pub(crate) weight: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Waited {
    pub segment: Segment,
    pub wait: Wait,
    pub answer: Option<Event>,
}

/// What was learned between two commits.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Segment {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) reads: Vec<Observed>,
    /// Milliseconds since the epoch, each with the number of readings in a row that gave it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) clock: Vec<(u64, u64)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) seed: Option<[u64; 4]>,
    /// The run's id and the attempt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) info: Option<(Name, u32)>,
    /// A digest of each file and folder that was read, by its path in the guest.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) files: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) actions: Vec<Action>,
    /// How often each resource call has been made, by its digest.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) occurrences: BTreeMap<String, u64>,
    /// How many events of each kind have been published.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) published: BTreeMap<Name, u64>,
    /// The key of the last conflict.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) conflict: Option<Path>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Action {
    pub call: ResourceCall,
    pub result: Result<Json, StepError>,
}

impl Recording {
    pub(crate) fn learn(&mut self, learned: Segment) {
        self.weight += learned.weight();
        let open = &mut self.open;
        open.reads.extend(learned.reads);
        open.clock.extend(learned.clock);
        open.files.extend(learned.files);
        open.seed = open.seed.or(learned.seed);
        open.info = open.info.take().or(learned.info);
    }

    pub(crate) fn acted(&mut self, action: Action) {
        self.weight += action.weight();
        *self.open.occurrences.entry(action.call.digest()).or_default() += 1;
        self.open.actions.push(action);
    }

    /// How often `call` has been made in this attempt.
    pub(crate) fn occurrences(&self, call: &ResourceCall) -> u64 {
        let (digest, segments) = (call.digest(), self.closed.iter().map(|waited| &waited.segment));
        segments.chain([&self.open]).filter_map(|segment| segment.occurrences.get(&digest)).sum()
    }

    pub(crate) fn waited(&mut self, wait: Wait) {
        self.weight +=
            500 + wait.prompt.as_ref().map_or(0, Event::weight) + wait.matching.as_ref().map_or(0, Json::size);
        // Most calls wait once, and a waiting run should be small.
        self.closed.reserve_exact(usize::from(self.closed.is_empty()));
        self.closed.push(Waited { segment: std::mem::take(&mut self.open), wait, answer: None });
    }

    pub(crate) fn answered(&mut self, answer: Option<Event>) {
        self.weight += answer.as_ref().map_or(0, Event::weight);
        if let Some(waited) = self.closed.last_mut() {
            waited.answer = answer;
        }
    }

    pub(crate) fn conflicted(&mut self, path: Path) {
        self.weight -= Segment { reads: std::mem::take(&mut self.open.reads), ..Segment::default() }.weight();
        self.open.conflict = Some(path);
    }

    /// Forgets what came after the last commit.
    pub(crate) fn retried(&mut self) {
        self.weight -= std::mem::take(&mut self.open).weight();
    }
}

impl Segment {
    fn weight(&self) -> u64 {
        let reads = self.reads.iter().map(Observed::weight);
        let files = self.files.keys().map(|path| path.len() as u64 + 100);
        reads.chain(files).chain(self.actions.iter().map(Action::weight)).sum::<u64>() + self.clock.len() as u64 * 16
    }
}

impl Observed {
    pub(crate) fn weight(&self) -> u64 {
        path_weight(&self.path) + self.value.as_ref().map_or(0, Json::size)
    }
}

impl Action {
    pub fn weight(&self) -> u64 {
        let result = self.result.as_ref().map_or_else(|error| error.message.len() as u64, Json::size);
        self.call.arguments.size() + self.call.method.len() as u64 + result + 300
    }
}

impl ResourceCall {
    pub(crate) fn digest(&self) -> String {
        digest(&[&self.resource, &self.method, self.arguments.as_str()])
    }
}

pub(crate) fn path_weight(path: &[String]) -> u64 {
    path.iter().map(|key| key.len() as u64 + 32).sum::<u64>() + 64
}

/// 128 bits of SHA-256, in hexadecimal.
pub(crate) fn digest(parts: &[&str]) -> String {
    let mut hash = Sha256::new();
    for part in parts {
        hash.update((part.len() as u64).to_le_bytes());
        hash.update(part);
    }
    format!("{:.32x}", hash.finalize())
}
