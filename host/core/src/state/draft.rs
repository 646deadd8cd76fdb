//! A call's uncommitted changes, and the reads that they rest on.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Change, Editor, Path, below, lookup};
use crate::{Commit, Json};

/// What a call found at a path. As a guard, it lets a commit through only if the path still holds that.
///
/// Comparing values rather than versions needs no history of writes, and a write that changed nothing conflicts with
/// nobody: the call would do the same again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Observed {
    pub path: Path,
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "crate::json::present")]
    pub value: Option<Json>,
}

struct Read {
    json: Option<Json>,
    parsed: OnceCell<Option<Value>>,
}

/// What a call saw at a path with many changes, so that it need not go over those again at its next read.
struct Seen {
    committed: Option<Json>,
    /// How many changes there were.
    changes: usize,
    value: Json,
}

/// Going over this many changes again is cheaper than remembering their outcome.
const FEW_CHANGES: usize = 8;
/// No limit counts these, and each may be as large as an event.
const MOST_SEEN: usize = 8;

#[derive(Default)]
pub(crate) struct Draft {
    /// `None` where a later change has overwritten it.
    changes: Vec<Option<(Path, Change)>>,
    /// The places in `changes` of each path's changes.
    index: BTreeMap<Path, Vec<usize>>,
    reads: BTreeMap<Path, Vec<Read>>,
    guards: Vec<Observed>,
    /// What was read before a wait, and has been neither changed by this call nor read again.
    earlier: BTreeMap<Path, Vec<Read>>,
    stale: Vec<Observed>,
    seen: BTreeMap<Path, Seen>,
}

impl Draft {
    /// Whether this call has overwritten `path`, so that the committed value no longer shows through.
    pub fn covers(&self, path: &[String]) -> bool {
        let overwrites = |&at: &usize| self.changes[at].as_ref().is_some_and(|(_, change)| change.overwrites());
        (0..=path.len()).any(|n| self.index.get(&path[..n]).and_then(|places| places.first()).is_some_and(overwrites))
    }

    pub fn note_read(&mut self, path: &[String], json: Option<Json>) {
        take_below(&mut self.earlier, path).for_each(drop);
        let reads = self.reads.entry(path.into()).or_default();
        if reads.last().is_none_or(|last| last.json != json) {
            reads.push(Read { json, parsed: OnceCell::new() });
        }
    }

    /// What the call sees at `path`, given what is committed there.
    pub fn overlay(&mut self, path: &[String], committed: Option<Json>) -> Result<Option<Json>, String> {
        let seen = self.seen.get(path).filter(|seen| seen.committed == committed);
        let (base, since) = seen.map_or((committed.clone(), 0), |seen| (Some(seen.value.clone()), seen.changes));
        let above = (0..path.len()).filter_map(|n| self.index.get(&path[..n]));
        let places = above.chain(below(&self.index, path).map(|(_, places)| places));
        let mut places: Vec<_> =
            places.flat_map(|places| &places[places.partition_point(|&at| at < since)..]).collect();
        if places.is_empty() {
            return Ok(base);
        }
        places.sort();
        let (mut root, base) = (Value::Object(Map::new()), base.map(|base| (path.into(), Change::Set(base))));
        Editor::new(&mut root).apply(base.iter().chain(places.iter().flat_map(|&&at| &self.changes[at])))?;
        let value = lookup(&root, path).map(Json::from);
        if let Some(value) = value.clone().filter(|_| places.len() > FEW_CHANGES) {
            if self.seen.len() == MOST_SEEN {
                self.seen.pop_first();
            }
            self.seen.insert(path.into(), Seen { committed, changes: self.changes.len(), value });
        }
        Ok(value)
    }

    pub fn push(&mut self, path: Path, change: Change) {
        // What was seen stays a base only for changes that add to it.
        let here = self.seen.remove_entry(&path).filter(|_| !change.overwrites());
        take_below(&mut self.seen, &path).for_each(drop);
        self.seen.extend(here);
        if change.overwrites() {
            (0..path.len()).for_each(|n| drop(self.seen.remove(&path[..n])));
            if !self.covers(&path) {
                if (0..=path.len()).all(|n| !self.reads.contains_key(&path[..n])) {
                    guard(&mut self.earlier, &path, &mut self.stale);
                }
                guard(&mut self.reads, &path, &mut self.guards);
            }
            for at in take_below(&mut self.index, &path).flat_map(|(_, places)| places) {
                self.changes[at] = None;
            }
        }
        self.index.entry(path.clone()).or_default().push(self.changes.len());
        self.changes.push(Some((path, change)));
    }

    /// The changes and their guards, with no events yet. The draft is then that of the stretch after a wait.
    pub fn commit(&mut self) -> Commit {
        let Self { changes, index, reads, guards, mut earlier, stale, .. } = std::mem::take(self);
        earlier.extend(reads.into_iter().map(|(path, mut reads)| (path, reads.split_off(reads.len() - 1))));
        for path in index.keys() {
            take_below(&mut earlier, path).for_each(drop);
            (0..path.len()).for_each(|n| drop(earlier.remove(&path[..n])));
        }
        self.earlier = earlier;
        Commit { changes: changes.into_iter().flatten().collect(), guards, stale, sent: Vec::new() }
    }
}

/// Guards whatever part of `path` is among `reads`.
fn guard(reads: &mut BTreeMap<Path, Vec<Read>>, path: &[String], guards: &mut Vec<Observed>) {
    for n in 0..path.len() {
        for read in reads.get(&path[..n]).into_iter().flatten() {
            let whole = read.parsed.get_or_init(|| read.json.as_ref()?.parse().ok());
            let value = whole.as_ref().and_then(|whole| lookup(whole, &path[n..])).map(Json::from);
            guards.push(Observed { path: path.into(), value });
        }
    }
    for (path, reads) in take_below(reads, path) {
        guards.extend(reads.into_iter().map(|read| Observed { path: path.clone(), value: read.json }));
    }
}

fn take_below<'a, T>(map: &'a mut BTreeMap<Path, T>, path: &[String]) -> impl Iterator<Item = (Path, T)> + use<'a, T> {
    let keys: Vec<_> = below(map, path).map(|(key, _)| key.clone()).collect();
    keys.into_iter().filter_map(|key| map.remove_entry(&key))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn path(keys: &str) -> Path {
        keys.split('.').map(String::from).collect()
    }

    #[test]
    fn a_call_sees_its_own_changes_above_and_below_a_path() {
        let mut draft = Draft::default();
        draft.push(path("a.n"), Change::Add(json!(1).into()));
        draft.push(path("a"), Change::Merge(json!({"m": 5}).into()));
        let seen = draft.overlay(&path("a"), Some(json!({"n": 1}).into()));
        assert_eq!(seen, Ok(Some(json!({"n": 2, "m": 5}).into())));
        assert_eq!(draft.overlay(&path("a.m"), None), Ok(Some(json!(5).into())));
        assert!(!draft.covers(&path("a.n")));

        draft.push(path("a"), Change::Delete);
        assert!(draft.covers(&path("a.n")));
        assert_eq!(draft.overlay(&path("a.n"), None), Ok(None));
    }

    #[test]
    fn a_read_does_not_depend_on_the_reads_before_it() {
        use rand::prelude::*;
        let (mut dice, mut draft) = (StdRng::seed_from_u64(1), Draft::default());
        let mut pushed = Vec::new();
        for turn in 0..600 {
            let (keys, change) = match dice.random_range(0..40) {
                0 => ("a", Change::Merge(json!({ "n": turn }).into())),
                1 => ("a.n", Change::Set(json!(0.1).into())),
                2 => ("a.list", Change::Delete),
                3..20 => ("a.list", Change::Append(json!(turn).into())),
                _ => ("a.n", Change::Add(json!(0.7).into())),
            };
            draft.push(path(keys), change.clone());
            pushed.push((path(keys), change));
            let mut fresh = Draft::default();
            pushed.iter().cloned().for_each(|(path, change)| fresh.push(path, change));
            for (keys, committed) in [("a", json!({ "n": turn / 50 })), ("a.n", json!(turn / 50))] {
                let read = |draft: &mut Draft| draft.overlay(&path(keys), Some((&committed).into())).unwrap();
                assert_eq!(read(&mut draft), read(&mut fresh));
            }
        }
    }

    #[test]
    fn only_what_was_read_and_then_overwritten_is_guarded() {
        let mut draft = Draft::default();
        draft.note_read(&path("a"), Some(json!({"x": 1, "y": 2}).into()));
        draft.note_read(&path("b.x"), None);
        draft.note_read(&path("c"), None);
        for keys in ["a.x", "b", "unread"] {
            draft.push(path(keys), Change::Set(json!(9).into()));
        }
        draft.push(path("c"), Change::Add(json!(1).into()));
        let guards =
            [Observed { path: path("a.x"), value: Some(json!(1).into()) }, Observed { path: path("b.x"), value: None }];
        assert_eq!(draft.commit().guards, guards);
    }
}
