//! `all` joins, which pair events of the same scope.

use std::collections::{BTreeMap, VecDeque};
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::{Chain, Parcel, Scope, Turn};
use crate::graph::StepId;
use crate::text::list;
use crate::{Event, Item, Name};

/// Events that wait for the rest of a set, oldest first within each kind.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Shelf<T>(BTreeMap<Name, VecDeque<T>>);

impl<T> Default for Shelf<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<T> Shelf<T> {
    pub fn put(&mut self, kind: Name, item: T) {
        self.0.entry(kind).or_default().push_back(item);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn items(&self) -> impl Iterator<Item = &T> {
        self.0.values().flatten()
    }

    /// How many of each kind are missing from a set of `kinds`.
    pub fn lacks(&self, kinds: &[Name]) -> Vec<(Name, usize)> {
        let mut wanted = BTreeMap::<&Name, usize>::new();
        kinds.iter().for_each(|kind| *wanted.entry(kind).or_default() += 1);
        let short = |(kind, count): (&Name, usize)| {
            let missing = count.saturating_sub(self.0.get(kind).map_or(0, VecDeque::len));
            (missing > 0).then(|| (kind.clone(), missing))
        };
        wanted.into_iter().filter_map(short).collect()
    }

    /// One item for each of `kinds`, in that order, if all are there.
    pub fn take(&mut self, kinds: &[Name]) -> Option<Vec<T>> {
        if !self.lacks(kinds).is_empty() {
            return None;
        }
        let set = kinds.iter().map(|kind| self.0.get_mut(kind)?.pop_front()).collect();
        self.0.retain(|_, items| !items.is_empty());
        set
    }

    /// "has 1 `A` and lacks 2 `B`"
    pub fn describe(&self, lacks: &[(Name, usize)]) -> String {
        let counts = |counts: &mut dyn Iterator<Item = (&Name, usize)>| {
            counts.take(10).map(|(kind, count)| format!("{count} {}", list([kind]))).collect::<Vec<_>>().join(", ")
        };
        let has = counts(&mut self.0.iter().map(|(kind, items)| (kind, items.len())));
        format!("has {has} and lacks {}", counts(&mut lacks.iter().map(|(kind, count)| (kind, *count))))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Pairings {
    shelves: BTreeMap<Scope, BTreeMap<StepId, Shelf<(Event, Chain)>>>,
    /// The first surplus that each step lost when an item ended, to explain a stall.
    dropped: BTreeMap<StepId, String>,
}

impl Turn<'_> {
    pub(super) fn pair(&mut self, step: StepId, kinds: &[Name], Parcel { event, scope, chain }: Parcel) {
        self.run.weight += event.weight();
        let shelves = self.run.pairings.shelves.entry(scope).or_default();
        let shelf = shelves.entry(step).or_default();
        shelf.put(event.kind.clone(), (event, chain));
        let Some(set) = shelf.take(kinds) else { return };
        if shelf.is_empty() {
            shelves.remove(&step);
        }
        let mut chain = Chain::default();
        for (event, other) in &set {
            self.run.weight -= event.weight();
            chain.merge(other);
        }
        self.add_call(step, set.into_iter().map(|(event, _)| event).collect(), scope, chain);
    }

    /// A scope has ended, so whatever waits in it for a partner never gets one.
    pub(super) fn drop_surplus(&mut self, scope: Scope) {
        for (step, shelf) in self.take_shelves(scope) {
            let place = if scope == Scope::ROOT { "the run" } else { "an item of its batch" };
            let warning =
                format!("{} when {place} ended; its events were dropped", self.describe_pairing(step, &shelf));
            self.run.pairings.dropped.entry(step).or_insert_with(|| warning.clone());
            self.show(warning.len() as u64 + 100, Item::Warning(warning));
        }
    }

    /// As `drop_surplus` for scopes that were cancelled, where it is expected.
    pub(super) fn forget_surplus(&mut self, scopes: RangeInclusive<Scope>) {
        for scope in self.run.pairings.shelves.range(scopes).map(|(&scope, _)| scope).collect::<Vec<_>>() {
            self.take_shelves(scope);
        }
    }

    fn take_shelves(&mut self, scope: Scope) -> BTreeMap<StepId, Shelf<(Event, Chain)>> {
        let shelves = self.run.pairings.shelves.remove(&scope).unwrap_or_default();
        self.run.weight -= shelves.values().flat_map(Shelf::items).map(|(event, _)| event.weight()).sum::<u64>();
        shelves
    }

    /// Each `all` step that is half filled, or was when an item ended.
    pub(super) fn half_filled_pairings(&self) -> impl Iterator<Item = String> {
        let Pairings { shelves, dropped } = &self.run.pairings;
        let waiting = shelves.values().flatten().map(|(&step, shelf)| self.describe_pairing(step, shelf));
        waiting.chain(dropped.values().cloned())
    }

    fn describe_pairing(&self, step: StepId, shelf: &Shelf<(Event, Chain)>) -> String {
        let step = &self.graph[step];
        format!("step `{}` {}", step.name, shelf.describe(&shelf.lacks(step.trigger.kinds())))
    }
}
