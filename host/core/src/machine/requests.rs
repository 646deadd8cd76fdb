//! Open requests: waits, and questions that a step emitted as events.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::answers::{Fields, Pattern, fields};
use super::batch::Member;
use super::calls::Phase;
use super::held::Held;
use super::in_line::{ByScope, FEW};
use super::{Chain, Machine, Parcel, Scope, Turn};
use crate::graph::StepId;
use crate::text::list;
use crate::{CallId, Event, Graph, Item, Json, Name, Request, RequestId, Role, Status, Timestamp, Wait};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Requests {
    pub open: BTreeMap<RequestId, Box<Open>>,
    pub last: u64,
    /// The open requests of each pattern. One for a response stays when none is left, so that a late answer is refused.
    patterns: Vec<Family>,
    pub held: Held,
    /// How many open requests the outside can answer.
    answerable: u64,
}

/// The requests for one kind that match on the same fields, by the values of those.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Family {
    pub kind: Name,
    pub fields: Vec<String>,
    /// Boxed, because a map's first node has room for eleven, and a waiting run should be small.
    #[expect(clippy::box_collection, reason = "see above")]
    pub by_values: BTreeMap<Box<str>, Box<BTreeSet<RequestId>>>,
    #[serde(skip)]
    by_scope: ByScope,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Open {
    pub step: StepId,
    pub scope: Scope,
    pub wait: Wait,
    pub deadline: Option<Timestamp>,
    pub asker: Asker,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Asker {
    /// A call waits for the answer.
    Call(CallId),
    /// It was emitted, and its answer is routed.
    Question(Chain),
}

impl Open {
    pub fn pattern(&self) -> Pattern {
        Pattern::new(self.wait.matching.as_ref())
    }

    fn is_answerable(&self, graph: &Graph) -> bool {
        self.wait.kinds.iter().any(|kind| graph.kinds[kind].role == Role::Response)
    }

    fn public(&self, graph: &Graph, id: RequestId) -> Request {
        let Wait { kinds, matching, prompt, by_id, .. } = &self.wait;
        Request {
            id: id.to_string(),
            step: graph[self.step].name.clone(),
            kind: prompt.as_ref().map(|prompt| prompt.kind.clone()),
            payload: prompt.as_ref().map(|prompt| prompt.payload.clone()),
            answers: kinds.iter().filter(|kind| graph.kinds[*kind].role == Role::Response).cloned().collect(),
            matching: matching.clone(),
            by_id: *by_id,
            deadline: self.deadline,
            schemas: BTreeMap::new(),
        }
    }
}

impl Machine {
    /// The open requests that the outside can answer, oldest first.
    pub fn requests(&self, graph: &Graph) -> Vec<Request> {
        if self.ending.is_some() {
            return Vec::new();
        }
        let open = self.requests.open.iter().filter(|(_, open)| open.is_answerable(graph));
        let all: BTreeMap<_, _> =
            open.map(|(&id, open)| (id, open.public(graph, id))).chain(self.children_ask()).collect();
        all.into_values().collect()
    }

    /// Whether it will do nothing before `until` unless it is answered, or a request times out.
    pub fn is_idle(&self, graph: &Graph, until: Timestamp) -> bool {
        let is_for_answer = |(_, call): &(_, CallId)| match self.calls[call].phase {
            Phase::Waiting(request) => self.requests.open[&request].is_answerable(graph),
            _ => self.child_asks(*call),
        };
        self.status() == Status::Waiting && self.timers.iter().take_while(|(at, _)| *at < until).all(is_for_answer)
    }

    pub(super) fn can_be_woken(&self) -> bool {
        !self.timers.is_empty()
            || self.requests.answerable > 0
            || self.children.keys().any(|&call| self.child_asks(call))
    }
}

impl Turn<'_> {
    pub(super) fn begin_wait(&mut self, id: CallId, mut wait: Wait) {
        let deadline = wait.timeout_ms.map(|timeout| Timestamp(self.run.now.0.saturating_add(timeout)));
        let call = self.call(id);
        let (step, scope, attempt) = (call.step, call.output_scope, call.attempt);
        let asked = wait.clone();
        wait.by_id |= wait.prompt.as_ref().is_some_and(|prompt| self.graph.kinds[&prompt.kind].by_id);
        let held = self.take_held(&wait, scope);
        let open = Open { step, scope, wait, deadline, asker: Asker::Call(id) };
        // A question whose answer has come already is not put.
        if let Some(prompt) = open.wait.prompt.clone().filter(|_| held.is_none() && !open.is_answerable(self.graph)) {
            let step = self.graph[step].name.clone();
            self.show(prompt.weight(), Item::Published { step, call: id, attempt, event: prompt });
        }
        let request = self.open_request(open, held.is_none());
        self.run.timers.extend(deadline.map(|deadline| (deadline, id)));
        self.call(id).phase = Phase::Waiting(request);
        self.record(id, |recording| recording.waited(asked));
        if held.is_some() {
            self.end_wait(request, held);
        }
    }

    /// Lets the waiting call go on, with `None` for a timeout.
    pub(super) fn end_wait(&mut self, request: RequestId, answer: Option<Event>) {
        if let Asker::Call(id) = self.close_request(request).asker {
            self.record(id, |recording| recording.answered(answer));
            self.enqueue(id);
        }
    }

    /// A step has emitted a request event.
    pub(super) fn ask(&mut self, step: StepId, Parcel { event, scope, chain }: &Parcel) {
        let kind = &self.graph.kinds[&event.kind];
        let (kinds, prompt) = (kind.answers.clone(), Some(event.clone()));
        let wait = Wait { kinds, matching: None, prompt, timeout_ms: None, by_id: kind.by_id };
        let open = Open { step, scope: *scope, wait, deadline: None, asker: Asker::Question(chain.clone()) };
        if open.wait.kinds.is_empty() {
            // No step takes an answer, so it is only the announcement of a wait to come.
            let request = open.public(self.graph, RequestId(self.run.requests.last + 1));
            self.run.requests.last += 1;
            return self.show(event.weight(), Item::Request(request));
        }
        let request = self.open_request(open, true);
        self.hold(*scope, Some(Member::Question(request)));
    }

    /// The oldest question in its own scope that an event from a step answers.
    pub(super) fn question_answered_by(&self, parcel: &Parcel) -> Option<RequestId> {
        let requests = &self.run.requests;
        let is_its = |id: &RequestId| {
            let open = &requests.open[id];
            open.scope == parcel.scope && matches!(open.asker, Asker::Question(_))
        };
        requests.fitting(&parcel.event).filter_map(|ids| ids.iter().copied().find(is_its)).min()
    }

    pub(super) fn end_question(&mut self, request: RequestId) {
        let scope = self.close_request(request).scope;
        self.release(scope, Some(Member::Question(request)));
    }

    /// The oldest wait that may take an event from a step.
    pub(super) fn wait_ended_by(&mut self, &Parcel { ref event, scope, .. }: &Parcel) -> Option<RequestId> {
        let Requests { patterns, open, .. } = &mut self.run.requests;
        let unkeyed = patterns.iter().position(|family| family.kind == event.kind && family.fields.is_empty());
        if let Some(Family { by_values, by_scope, .. }) = unkeyed.map(|family| &mut patterns[family])
            && let Some(ids) = by_values.values().next().filter(|ids| ids.len() > FEW)
        {
            by_scope.make(ids.iter().map(|id| (open[id].scope, id.0)));
        }
        let (run, lineage) = (&*self.run, self.run.lineage(scope).collect::<Vec<_>>());
        let may_take = |id: &&RequestId| {
            let open = &run.requests.open[id];
            matches!(open.asker, Asker::Call(_))
                && (open.wait.matching.is_some() || run.is_in_line(&lineage, open.scope))
        };
        let oldest = |ids: &BTreeSet<RequestId>| match unkeyed.filter(|_| ids.len() > FEW) {
            Some(family) if ids.first().is_some_and(|id| run.requests.open[id].wait.matching.is_none()) => {
                let by_scope = &run.requests.patterns[family].by_scope;
                let indexed = || run.oldest_in_line(by_scope, scope, |id| may_take(&&RequestId(id))).map(RequestId);
                ids.iter().take(FEW).find(may_take).copied().or_else(indexed)
            }
            _ => ids.iter().find(may_take).copied(),
        };
        run.requests.fitting(event).filter_map(oldest).min()
    }

    fn open_request(&mut self, open: Open, announce: bool) -> RequestId {
        let requests = &mut self.run.requests;
        requests.last += 1;
        let (id, pattern) = (RequestId(requests.last), open.pattern());
        for kind in &open.wait.kinds {
            let family = requests.family(kind, &pattern);
            let Family { by_values, by_scope, .. } = &mut requests.patterns[family];
            by_scope.insert(open.scope, id.0);
            if !by_values.contains_key(&*pattern.values) {
                self.run.weight += pattern.weight();
            }
            by_values.entry(pattern.values.as_str().into()).or_default().insert(id);
        }
        if open.is_answerable(self.graph) {
            requests.answerable += 1;
            if announce {
                let weight = open.wait.prompt.as_ref().map_or(200, Event::weight)
                    + open.wait.matching.as_ref().map_or(0, Json::size);
                self.show(weight, Item::Request(open.public(self.graph, id)));
            }
        }
        self.run.requests.open.insert(id, Box::new(open));
        id
    }

    /// Closes a request, but does not release the scope of a question.
    pub(super) fn close_request(&mut self, id: RequestId) -> Box<Open> {
        let requests = &mut self.run.requests;
        let open = requests.open.remove(&id).expect("the request is open");
        let pattern = open.pattern();
        for kind in &open.wait.kinds {
            let family = requests.family(kind, &pattern);
            let Family { by_values, by_scope, .. } = &mut requests.patterns[family];
            by_scope.remove(open.scope, id.0);
            let is_last = by_values.get_mut(&*pattern.values).is_some_and(|ids| ids.remove(&id) && ids.is_empty());
            if is_last && self.graph.kinds[kind].role != Role::Response {
                by_values.remove(&*pattern.values);
                self.run.weight -= pattern.weight();
            }
            if by_values.is_empty() {
                requests.patterns.remove(family);
            }
        }
        requests.answerable -= u64::from(open.is_answerable(self.graph));
        if let (Some(deadline), Asker::Call(call)) = (open.deadline, &open.asker) {
            self.run.timers.remove(&(deadline, *call));
        }
        open
    }

    /// The waits of a stalled run: only a step could end them, and none is left to run.
    pub(super) fn hopeless_waits(&self) -> impl Iterator<Item = String> {
        let waits = self.run.requests.open.values();
        waits.map(|open| format!("step `{}` waits for {}", self.graph[open.step].name, list(&open.wait.kinds)))
    }
}

impl Requests {
    /// Its place in `patterns`, where it is added if it is new.
    fn family(&mut self, kind: &Name, pattern: &Pattern) -> usize {
        let place = self.patterns.iter().position(|family| family.kind == *kind && family.fields == pattern.fields);
        place.unwrap_or_else(|| {
            self.patterns.reserve_exact(1);
            self.patterns.push(Family {
                kind: kind.clone(),
                fields: pattern.fields.clone(),
                by_values: BTreeMap::new(),
                by_scope: ByScope::default(),
            });
            self.patterns.len() - 1
        })
    }

    /// For each pattern that `event` fits, the requests that are still open.
    pub fn fitting(&self, event: &Event) -> impl Iterator<Item = &BTreeSet<RequestId>> {
        let mut payload: Option<Fields> = None;
        self.patterns.iter().filter(|family| family.kind == event.kind).filter_map(move |family| {
            if family.fields.is_empty() {
                return family.by_values.values().next().map(|ids| &**ids);
            }
            let payload = payload.get_or_insert_with(|| fields(&event.payload).unwrap_or_default());
            family.by_values.get(&*Pattern::values_of(&family.fields, payload)?).map(|ids| &**ids)
        })
    }
}
