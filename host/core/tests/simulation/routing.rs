//! The model's routing and joins. A scope is a path, and a batch is open while a search finds work under it.

use std::collections::BTreeMap;

use stepwell_core::graph::Trigger;
use stepwell_core::{CallId, Event, Name, kinds};

use crate::model::{Model, Outcome, Phase};
use crate::workflows::Habit;

#[derive(Clone, Debug, Default)]
pub struct Place {
    /// Each batch and item, outermost first.
    pub scope: Vec<(u64, usize)>,
    /// How often each handler has acted on the way here.
    pub recoveries: BTreeMap<usize, u32>,
}

impl Place {
    fn is_in(&self, batch: u64) -> bool {
        self.scope.iter().any(|&(id, _)| id == batch)
    }

    fn follows(&mut self, other: &Self) {
        for (&handler, &count) in &other.recoveries {
            self.recoveries.entry(handler).and_modify(|own| *own = count.max(*own)).or_insert(count);
        }
    }
}

#[derive(Clone, Debug)]
pub struct Parcel {
    pub event: Event,
    pub place: Place,
}

pub struct Batch {
    id: u64,
    fan_out: usize,
    place: Place,
    /// The joins that have not fired, with what has reached each.
    joins: BTreeMap<usize, Vec<Parcel>>,
    /// Its last join fired early.
    spent: bool,
}

impl Model {
    fn consumers(&self, kind: &Name) -> Vec<usize> {
        (0..self.flow.steps.len()).filter(|&step| self.flow.steps[step].trigger.kinds().contains(kind)).collect()
    }

    fn batch_for(&self, join: usize, place: &Place) -> Option<usize> {
        let closes = self.flow.steps[join].closes;
        self.batches.iter().rposition(|batch| Some(batch.fan_out) == closes && place.is_in(batch.id))
    }

    pub fn is_lost(&self, kind: &Name, place: &Place) -> bool {
        let misses = |&step: &usize| self.flow.steps[step].closes.is_some() && self.batch_for(step, place).is_none();
        let steps = self.consumers(kind);
        !steps.is_empty() && steps.iter().all(misses)
    }

    pub fn route(&mut self, parcel: Parcel, target: Option<usize>) {
        let kind = &parcel.event.kind;
        if &**kind == kinds::STOP {
            self.outcome = Some(Outcome::Completed(parcel.event));
        } else if self.answer_of(kind).is_some() {
            self.questions.push(parcel);
        } else if self.flow.steps.iter().any(|step| step.habit == Habit::Await(kind.clone())) {
            self.signal(parcel);
        } else {
            // A response from a step ends the oldest question of its scope.
            let is_answered = |question: &Parcel| {
                question.place.scope == parcel.place.scope
                    && self.answer_of(&question.event.kind).as_ref() == Some(kind)
            };
            if let Some(at) = self.questions.iter().position(is_answered) {
                self.questions.remove(at);
            }
            self.trigger(parcel, target);
        }
    }

    pub fn trigger(&mut self, parcel: Parcel, target: Option<usize>) {
        let steps = target.map_or_else(|| self.consumers(&parcel.event.kind), |step| vec![step]);
        steps.into_iter().for_each(|step| self.deliver(step, parcel.clone()));
    }

    fn deliver(&mut self, step: usize, parcel: Parcel) {
        match self.flow.steps[step].trigger.clone() {
            Trigger::Any(_) => self.expect_call(step, vec![parcel.event], parcel.place),
            Trigger::All(kinds) => {
                let mut place = Place { scope: parcel.place.scope.clone(), ..Place::default() };
                self.shelved.push((step, parcel));
                if let Some(set) = take_set(&mut self.shelved, step, &kinds, |other| other.scope == place.scope) {
                    set.iter().for_each(|parcel| place.follows(&parcel.place));
                    self.expect_call(step, set.into_iter().map(|parcel| parcel.event).collect(), place);
                    self.seen.insert("paired");
                }
            }
            Trigger::Batch(_) => {
                let Some(at) = self.batch_for(step, &parcel.place) else { return };
                let Some(arrivals) = self.batches[at].joins.get_mut(&step) else { return };
                arrivals.push(parcel);
                if Some(arrivals.len()) == self.flow.steps[step].take {
                    self.fire(at, step);
                    self.batches[at].spent = self.batches[at].joins.is_empty();
                }
            }
        }
    }

    pub fn fan_out(&mut self, fan_out: usize, events: Vec<Event>, around: &Place) {
        let opens_scopes = self.flow.steps[fan_out].opens_scopes;
        self.last_batch += 1;
        let id = self.last_batch;
        if opens_scopes {
            let joins = (0..self.flow.steps.len()).filter(|&step| self.flow.steps[step].closes == Some(fan_out));
            let joins = joins.map(|step| (step, Vec::new())).collect();
            self.batches.push(Batch { id, fan_out, place: around.clone(), joins, spent: false });
            self.seen.extend(events.is_empty().then_some("empty batch"));
            self.seen.extend((!around.scope.is_empty()).then_some("nested batch"));
        }
        for (item, event) in events.into_iter().enumerate() {
            let mut place = around.clone();
            place.scope.extend(opens_scopes.then_some((id, item)));
            self.route(Parcel { event, place }, None);
        }
    }

    fn fire(&mut self, at: usize, join: usize) {
        let (mut arrivals, mut place) = (self.batches[at].joins.remove(&join).unwrap(), self.batches[at].place.clone());
        arrivals.sort_by_key(|parcel| parcel.place.scope[place.scope.len()]);
        arrivals.iter().for_each(|parcel| place.follows(&parcel.place));
        self.expect_call(join, arrivals.into_iter().map(|parcel| parcel.event).collect(), place);
    }

    fn work(&self) -> impl Iterator<Item = &Place> {
        let (calls, questions) = (self.calls.iter().map(|call| &call.place), self.questions.iter().map(|q| &q.place));
        calls.chain(questions).chain(self.batches.iter().map(|batch| &batch.place))
    }

    pub fn close_batches(&mut self) {
        while self.outcome.is_none() {
            self.drop_surplus();
            if let Some(at) = self.batches.iter().rposition(|batch| !self.work().any(|place| place.is_in(batch.id))) {
                let joins: Vec<_> = self.batches[at].joins.keys().copied().collect();
                joins.into_iter().for_each(|join| self.fire(at, join));
                self.batches.remove(at);
            } else if let Some(at) = self.batches.iter().rposition(|batch| batch.spent) {
                let id = self.batches.remove(at).id;
                let cancelled = self.calls.extract_if(.., |call| call.place.is_in(id));
                self.doomed.extend(cancelled.filter(|call| call.phase == Phase::Working).filter_map(|call| call.id));
                self.questions.retain(|question| !question.place.is_in(id));
                self.batches.retain(|batch| !batch.place.is_in(id));
                self.shelved.retain(|(_, parcel)| !parcel.place.is_in(id));
                self.seen.insert("taken");
            } else {
                return;
            }
        }
    }

    fn drop_surplus(&mut self) {
        let is_open = |scope: &[_]| scope.is_empty() || self.work().any(|place| place.scope.starts_with(scope));
        let ended = self.shelved.iter().map(|(step, parcel)| (*step, parcel.place.scope.clone()));
        let ended: std::collections::BTreeSet<_> = ended.filter(|(_, scope)| !is_open(scope)).collect();
        self.shelved.retain(|(step, parcel)| !ended.contains(&(*step, parcel.place.scope.clone())));
        self.warnings += ended.len();
        self.seen.extend(ended.first().map(|_| "surplus"));
    }

    pub fn collect(&mut self, id: CallId, kinds: &[Name]) {
        let at = self.find(id);
        let call = &mut self.calls[at];
        assert_eq!(call.collected, None, "it collected twice");
        self.buffered.push((call.step, Parcel { event: call.input[0].clone(), place: call.out.clone() }));
        let set = take_set(&mut self.buffered, call.step, kinds, |_| true);
        for Parcel { place, .. } in set.iter().flatten() {
            call.out.scope.truncate(call.out.scope.iter().zip(&place.scope).take_while(|(a, b)| a == b).count());
            call.out.follows(place);
            self.seen.insert("collected");
        }
        call.collected = Some(set.map(|set| set.into_iter().map(|parcel| parcel.event).collect()));
    }
}

/// The oldest of each of `kinds`, if all are there.
fn take_set(
    shelf: &mut Vec<(usize, Parcel)>,
    step: usize,
    kinds: &[Name],
    fits: impl Fn(&Place) -> bool,
) -> Option<Vec<Parcel>> {
    let (mut rest, mut set) = (shelf.clone(), Vec::new());
    for kind in kinds {
        let at =
            rest.iter().position(|(own, parcel)| *own == step && parcel.event.kind == *kind && fits(&parcel.place))?;
        set.push(rest.remove(at).1);
    }
    *shelf = rest;
    Some(set)
}
