//! Pairs events with unkeyed waits, without going over those of every other item of a batch.

use std::collections::BTreeSet;
use std::ops::Bound::{Excluded, Unbounded};

use super::{Machine, Scope};
use crate::derived::Derived;

/// This many of the oldest are tried before an index is made.
pub(super) const FEW: usize = 8;

/// The numbers of waits or of events, by their scopes. It is made when it is first needed, and boxed so that a
/// waiting run is small.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct ByScope(Derived<Option<Box<Entries>>>);

type Entries = BTreeSet<(Scope, u64)>;

impl ByScope {
    pub fn insert(&mut self, scope: Scope, number: u64) {
        self.0.0.iter_mut().for_each(|index| _ = index.insert((scope, number)));
    }

    pub fn remove(&mut self, scope: Scope, number: u64) {
        self.0.0.iter_mut().for_each(|index| _ = index.remove(&(scope, number)));
    }

    /// `all` gives every entry, for an index that has not been made.
    pub fn make(&mut self, all: impl Iterator<Item = (Scope, u64)>) {
        self.0.0.get_or_insert_with(|| Box::new(all.collect()));
    }
}

impl Machine {
    /// Whether an event from `lineage` is for `scope`, and not for another item of a batch that both are in.
    pub(super) fn is_in_line(&self, lineage: &[Scope], scope: Scope) -> bool {
        let batch = |scope| self.batch_of(scope).map(|(id, _)| id);
        let crosses = |own: Scope| lineage.iter().any(|&other| other != own && batch(other) == batch(own));
        !self.lineage(scope).filter(|&own| own != Scope::ROOT).any(crosses)
    }

    /// The lowest number in `index` that `fits`, which none may in another item of a batch around `scope`.
    pub(super) fn oldest_in_line(&self, index: &ByScope, scope: Scope, fits: impl Fn(u64) -> bool) -> Option<u64> {
        let (index, lineage) = (index.0.0.as_ref()?, self.lineage(scope).collect::<Vec<_>>());
        let (mut oldest, mut after) = (None, Unbounded);
        while let Some(&(at, number)) = index.range((after, Unbounded)).next() {
            let beside = self.batch_of(at).and_then(|(id, batch)| {
                let items = batch.items(id);
                lineage.iter().find(|own| **own != at && items.contains(own)).map(|&own| (own, *items.end()))
            });
            after = Excluded(match beside {
                // Numbers begin at 1.
                Some((own, _)) if at < own => (own, 0),
                Some((_, last)) => (last, u64::MAX),
                None if oldest.is_some_and(|oldest| oldest < number) => (at, u64::MAX),
                None if fits(number) => (at, *oldest.insert(number)),
                None => (at, number),
            });
        }
        oldest
    }
}
