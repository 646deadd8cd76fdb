//! Batches, the scopes of their items, and the joins that close them.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::{Chain, Machine, Parcel, Turn};
use crate::graph::StepId;
use crate::{CallId, Event, RequestId};

/// The run itself, or one item of a batch.
///
/// A batch of n items takes n + 1 numbers: its own, which is no scope, and then its items'.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Scope(u64);

impl Scope {
    pub const ROOT: Self = Self(0);
}

/// Something that keeps a scope open.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Member {
    Call(CallId),
    Question(RequestId),
    Batch(Scope),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Batch {
    pub fan_out: StepId,
    pub parent: Scope,
    /// How much work each item has left.
    pub holds: Vec<u32>,
    /// How many items have any.
    pub open: u64,
    /// The joins that have not fired.
    joins: Vec<Join>,
    /// Its work, kept only where `take` may cancel it.
    members: Option<BTreeSet<Member>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Join {
    step: StepId,
    /// Each event with its item, in commit order.
    arrivals: Vec<(Scope, Event)>,
    chain: Chain,
}

impl Machine {
    /// The open batch that `scope` is an item of.
    pub(super) fn batch_of(&self, scope: Scope) -> Option<(Scope, &Batch)> {
        let (&id, batch) = self.batches.range(..scope).next_back()?;
        (scope.0 - id.0 <= batch.holds.len() as u64).then_some((id, batch))
    }

    /// `scope`, and each scope around it that is open.
    pub(super) fn lineage(&self, scope: Scope) -> impl Iterator<Item = Scope> {
        std::iter::successors(Some(scope), |&scope| self.batch_of(scope).map(|(_, batch)| batch.parent))
    }

    /// The innermost batch of `fan_out` around `scope`, and the item of it that `scope` is in.
    pub(super) fn item_of(&self, fan_out: StepId, scope: Scope) -> Option<(Scope, Scope)> {
        self.lineage(scope).find_map(|item| {
            self.batch_of(item).filter(|(_, batch)| batch.fan_out == fan_out).map(|(id, _)| (id, item))
        })
    }
}

impl Turn<'_> {
    fn batch(&mut self, id: Scope) -> &mut Batch {
        self.run.batches.get_mut(&id).expect("the batch is open")
    }

    pub(super) fn fan_out(&mut self, step: StepId, events: Vec<Event>, parent: Scope, chain: &Chain) {
        let graph = self.graph;
        if !graph[step].opens_scopes {
            let parcels = events.into_iter().map(|event| Parcel { event, scope: parent, chain: chain.clone() });
            return parcels.for_each(|parcel| self.route(step, parcel, None));
        }
        let (id, size) = (Scope(self.run.last_scope + 1), events.len());
        self.run.last_scope += size as u64 + 1;
        let joins = &graph[step].joins;
        let cancellable = !joins.is_empty() && joins.iter().all(|&join| graph[join].options.take.is_some())
            || self.run.batch_of(parent).is_some_and(|(_, batch)| batch.members.is_some());
        let batch = Batch {
            fan_out: step,
            parent,
            // Each item is held while it is routed.
            holds: vec![1; size],
            open: size as u64,
            joins: joins.iter().map(|&step| Join { step, arrivals: Vec::new(), chain: chain.clone() }).collect(),
            members: cancellable.then(BTreeSet::new),
        };
        self.run.weight += batch.weight();
        self.run.batches.insert(id, Box::new(batch));
        self.hold(parent, Some(Member::Batch(id)));
        if size == 0 {
            self.close(id);
            return self.release(parent, Some(Member::Batch(id)));
        }
        for (event, scope) in events.into_iter().zip((id.0 + 1..).map(Scope)) {
            self.route(step, Parcel { event, scope, chain: chain.clone() }, None);
            if self.is_over() {
                return;
            }
            self.release(scope, None);
        }
    }

    pub(super) fn hold(&mut self, scope: Scope, member: Option<Member>) {
        let Some((id, _)) = self.run.batch_of(scope) else { return };
        let batch = self.batch(id);
        batch.holds[(scope.0 - id.0 - 1) as usize] += 1;
        if let Some(members) = &mut batch.members {
            members.extend(member);
        }
    }

    /// Undoes a `hold`, and closes whatever has no work left.
    pub(super) fn release(&mut self, mut scope: Scope, mut member: Option<Member>) {
        while let Some((id, _)) = self.run.batch_of(scope) {
            let batch = self.batch(id);
            if let (Some(members), Some(member)) = (&mut batch.members, member) {
                members.remove(&member);
            }
            let holds = &mut batch.holds[(scope.0 - id.0 - 1) as usize];
            *holds -= 1;
            if *holds > 0 {
                return;
            }
            batch.open -= 1;
            let open = batch.open;
            self.drop_surplus(scope);
            if open > 0 {
                return;
            }
            (scope, member) = (self.close(id), Some(Member::Batch(id)));
        }
    }

    /// An event reaches the batch join `step`.
    pub(super) fn arrive(&mut self, step: StepId, Parcel { event, scope, chain }: Parcel) {
        let (fan_out, take) = (self.graph[step].closes, self.graph[step].options.take);
        let Some((id, item)) = fan_out.and_then(|fan_out| self.run.item_of(fan_out, scope)) else { return };
        let batch = self.run.batches.get_mut(&id).expect("the batch is open");
        let Some(place) = batch.joins.iter().position(|join| join.step == step) else { return };
        self.run.weight += event.weight();
        let join = &mut batch.joins[place];
        join.arrivals.push((item, event));
        join.chain.merge(&chain);
        if take.is_some_and(|take| join.arrivals.len() >= take as usize) {
            let (join, parent) = (batch.joins.remove(place), batch.parent);
            if batch.joins.is_empty() {
                self.spent.push(id);
            }
            self.fire(join, parent);
        }
    }

    fn fire(&mut self, mut join: Join, scope: Scope) {
        self.run.weight -= join.weight();
        join.arrivals.sort_by_key(|&(item, _)| item);
        self.add_call(join.step, join.arrivals.into_iter().map(|(_, event)| event).collect(), scope, join.chain);
    }

    /// Fires the joins that are left. Gives the scope around the batch, which the caller releases.
    fn close(&mut self, id: Scope) -> Scope {
        let batch = self.take_batch(id);
        batch.joins.into_iter().for_each(|join| self.fire(join, batch.parent));
        batch.parent
    }

    fn take_batch(&mut self, id: Scope) -> Batch {
        let batch = self.run.batches.remove(&id).expect("the batch is open");
        self.run.weight -= batch.weight();
        *batch
    }

    /// Cancels what is left of one batch whose joins have all fired. False if there is none.
    pub(super) fn cancel_spent_batch(&mut self) -> bool {
        let Some(id) = self.spent.pop() else { return false };
        let Some(parent) = self.run.batches.get(&id).map(|batch| batch.parent) else { return true };
        let mut doomed = vec![Member::Batch(id)];
        while let Some(member) = doomed.pop() {
            match member {
                Member::Call(call) => self.cancel_call(call),
                Member::Question(request) => drop(self.close_request(request)),
                Member::Batch(id) => {
                    let batch = self.take_batch(id);
                    self.run.weight -= batch.joins.iter().map(Join::weight).sum::<u64>();
                    self.forget_surplus(batch.items(id));
                    doomed.extend(batch.members.into_iter().flatten().rev());
                }
            }
        }
        self.release(parent, Some(Member::Batch(id)));
        true
    }
}

impl Batch {
    /// The scopes of its items, given its own number.
    pub fn items(&self, id: Scope) -> RangeInclusive<Scope> {
        Scope(id.0 + 1)..=Scope(id.0 + self.holds.len() as u64)
    }

    fn weight(&self) -> u64 {
        200 + 4 * self.holds.len() as u64
    }
}

impl Join {
    fn weight(&self) -> u64 {
        self.arrivals.iter().map(|(_, event)| event.weight()).sum()
    }
}
