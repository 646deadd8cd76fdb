//! Child runs. A child is a run of its own, and this is its parent's side: what it has used, shown and asked.
//!
//! While a child only waits, so does the call that started it: that frees its worker, and the child's questions are the
//! parent's. When one is answered the step executes again, reaches the same resource call, and that passes the answer on.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::answers::{Pattern, check_fields};
use super::calls::Phase;
use super::resources::Made;
use super::{Machine, Refusal, Status, Turn};
use crate::schema::Schema;
use crate::text::list;
use crate::{
    Budget, CallId, Command, Event, Graph, Happening, Item, Name, Request, RequestId, ResourceCall, Ticket, Timestamp,
    Usage, Verdict,
};

/// What a run has spent of the budgets that it shares with its parent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    pub usage: Usage,
    made: Made,
}

/// What the driver needs to start a child, or to go on with it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChildOrders {
    /// The first entry of its stream that has not been passed up, once it has been followed at all.
    pub next: Option<u64>,
    /// By the child's own ids. It may have had them already.
    pub answers: Vec<(String, Event)>,
    /// What the parent has left.
    pub budget: Budget,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ChildNews {
    pub next: u64,
    pub tally: Tally,
    /// What it has published and warned of since the last news.
    pub shown: Vec<Item>,
    /// If it can only wait: its open requests, and when it next has something to do.
    pub waits: Option<(Vec<Request>, Option<Timestamp>)>,
    /// How long it has been followed.
    pub micros: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Child {
    call: ResourceCall,
    key: String,
    next: Option<u64>,
    tally: Tally,
    /// Each as the child has it.
    questions: BTreeMap<RequestId, Request>,
    answers: Vec<(String, Event)>,
    /// How many of those the present invocation has.
    given: usize,
}

impl Child {
    fn public(&self, id: RequestId) -> Request {
        let request = &self.questions[&id];
        Request {
            id: id.to_string(),
            step: format!("{}/{}", self.call.resource, request.step).into(),
            ..request.clone()
        }
    }
}

impl Machine {
    /// What it would tell its parent now, but for what it has shown.
    pub fn news(&self, graph: &Graph) -> ChildNews {
        let waits = (self.status() == Status::Waiting).then(|| {
            let mut requests = self.requests(graph);
            for request in requests.iter_mut().filter(|request| request.schemas.is_empty()) {
                let schema = |kind: &Name| Some((kind.clone(), graph.kinds.get(kind)?.schema()?.clone()));
                request.schemas = request.answers.iter().filter_map(schema).collect();
            }
            (requests, self.next_timer())
        });
        let tally = Tally { usage: self.usage, made: self.resource_calls.clone() };
        ChildNews { next: self.shown, tally, waits, ..ChildNews::default() }
    }

    pub(super) fn child_orders(&self, id: CallId) -> Option<ChildOrders> {
        let child = self.children.get(&id)?;
        let budget = Budget {
            calls: self.budget.calls.saturating_sub(self.usage.calls),
            fuel: self.budget.fuel.saturating_sub(self.usage.fuel),
            memory: self.budget.memory.saturating_sub(self.memory()),
            millis: self.budget.millis,
        };
        Some(ChildOrders { next: child.next, answers: child.answers[..child.given].to_vec(), budget })
    }

    pub(super) fn children_ask(&self) -> impl Iterator<Item = (RequestId, Request)> {
        self.children.values().flat_map(|child| child.questions.keys().map(|&id| (id, child.public(id))))
    }

    pub(super) fn child_asks(&self, call: CallId) -> bool {
        self.children.get(&call).is_some_and(|child| !child.questions.is_empty())
    }

    /// `None` if the answer is not for a child.
    pub(super) fn admit_for_child(&self, event: &Event, named: Option<&str>) -> Option<Result<Happening, Refusal>> {
        if self.children.is_empty() {
            return None;
        }
        let payload = super::fields(&event.payload)?;
        let fits = |asked: &Request| {
            asked.answers.contains(&event.kind) && Pattern::new(asked.matching.as_ref()).fits(&payload)
        };
        let questions = self.children.values().map(|child| &child.questions);
        let found: Vec<_> = match named {
            Some(named) => {
                let id = RequestId::named(named).filter(|id| id.to_string() == named)?;
                questions.filter_map(|questions| questions.get_key_value(&id)).take(1).collect()
            }
            None => questions.flatten().filter(|(_, asked)| fits(asked)).collect(),
        };
        let &(&request, asked) = found.first()?;
        let own = self.requests.fitting(event).flatten().filter(|_| named.is_none());
        let mut ids: Vec<_> = found.iter().map(|(id, _)| *id).chain(own).collect();
        ids.sort();
        Some(if named.is_none() && (asked.by_id || ids.len() > 1) {
            Err(Refusal::NeedsId(ids.iter().map(ToString::to_string).collect()))
        } else if asked.deadline.is_some_and(|deadline| deadline <= self.now) {
            Err(Refusal::NotOpen(format!("request `{request}` is closed: its time has passed")))
        } else if !fits(asked) {
            let matching = asked.matching.as_ref().map(|matching| format!(", with {matching}")).unwrap_or_default();
            Err(Refusal::Invalid(format!(
                "request `{request}` is answered only by: {}{matching}",
                list(&asked.answers)
            )))
        } else {
            let schema = asked.schemas.get(&event.kind).and_then(|source| Schema::new(source.clone(), &mut 0).ok());
            check_fields(event, |event| schema.as_ref().map_or(Ok(()), |schema| schema.fit(&event.payload)))
                .map(|_| Happening::AnsweredChild { event: event.clone(), request })
        })
    }
}

impl Turn<'_> {
    pub(super) fn adopt(&mut self, id: CallId, call: &ResourceCall) {
        let (next, tally, questions, answers, given) = Default::default();
        let child = Child { key: self.run.key(id, call), call: call.clone(), next, tally, questions, answers, given };
        self.run.children.insert(id, Box::new(child));
    }

    /// The call's next invocation takes all the answers that have come for its child.
    pub(super) fn give_answers(&mut self, id: CallId) {
        if let Some(child) = self.run.children.get_mut(&id) {
            child.given = child.answers.len();
        }
    }

    pub(super) fn followed(&mut self, ticket: Ticket, ChildNews { next, tally, shown, waits, micros }: ChildNews) {
        let Some(call) = self.current(ticket).filter(|call| matches!(call.phase, Phase::Invoking(_))) else { return };
        let (id, step, attempt) = (ticket.0, call.step, call.attempt);
        let Some(child) = self.run.children.get_mut(&id) else { return };
        let (resource, before) = (child.call.resource.clone(), std::mem::replace(&mut child.tally, tally.clone()));
        // The first news only says where it stands: an earlier attempt may have had it, and paid for that.
        if child.next.replace(next).is_none() {
            return;
        }
        self.count(step, tally.usage.since(before.usage));
        self.worked(id, micros);
        for item in shown {
            match item {
                Item::Published { step, event, .. } => {
                    let step = format!("{resource}/{step}").into();
                    self.show(event.weight(), Item::Published { step, call: id, attempt, event });
                }
                Item::Warning(warning) => {
                    self.show(warning.len() as u64, Item::Warning(format!("{resource}: {warning}")))
                }
                _ => {}
            }
        }
        for (key, made) in tally.made {
            let more = made.saturating_sub(before.made.get(&key).copied().unwrap_or(0));
            if more > 0 && !self.count_calls(id, key, more) {
                return;
            }
        }
        if let Some((requests, wakes)) = waits {
            self.suspend(id, requests, wakes);
        }
    }

    fn suspend(&mut self, id: CallId, requests: Vec<Request>, wakes: Option<Timestamp>) {
        let child = self.run.children.get_mut(&id).expect("the call has a child");
        child.answers.drain(..std::mem::take(&mut child.given));
        if !child.answers.is_empty() {
            let call = child.call.clone();
            return self.issue_invocation(id, call, false);
        }
        let mut open: BTreeMap<_, _> =
            requests.into_iter().enumerate().map(|(at, r)| (r.id.clone(), (at, r))).collect();
        child.questions.retain(|_, asked| open.remove(&asked.id).is_some());
        let mut new = Vec::new();
        for (_, request) in open.into_values().collect::<BTreeMap<_, _>>() {
            self.run.requests.last += 1;
            child.questions.insert(RequestId(self.run.requests.last), request);
            new.push(child.public(RequestId(self.run.requests.last)));
        }
        for request in new {
            self.show(request.payload.as_ref().map_or(0, crate::Json::size) + 1000, Item::Request(request));
        }
        self.commands.push(Command::Abort(id));
        self.free_worker(id, Verdict::Waiting);
        self.call(id).phase = Phase::Suspended(wakes);
        self.run.timers.extend(wakes.map(|at| (at, id)));
    }

    pub(super) fn answered_child(&mut self, event: Event, request: RequestId) {
        let mut children = self.run.children.iter_mut();
        let Some((id, asked, child)) =
            children.find_map(|(&id, child)| Some((id, child.questions.remove(&request)?, child)))
        else {
            return;
        };
        child.answers.push((asked.id, event));
        // The child's count begins again too.
        child.tally.made.clear();
        self.run.resource_calls.clear();
        self.rouse(id);
    }

    /// Has a call whose child waits look at it again.
    fn rouse(&mut self, id: CallId) {
        if let Phase::Suspended(wakes) = self.call(id).phase {
            if let Some(at) = wakes {
                self.run.timers.remove(&(at, id));
            }
            self.enqueue(id);
        }
    }

    /// A child that is not `cancelled` has completed.
    pub(super) fn forget_child(&mut self, id: CallId, cancelled: bool) {
        if let Some(child) = self.run.children.remove(&id).filter(|_| cancelled) {
            self.commands.push(Command::Abandon { call: id, resource: child.call.resource, key: child.key });
        }
    }

    /// The run is ending. If it is resumed, so are they.
    pub(super) fn abandon_children(&mut self) {
        let abandon = |(&call, child): (_, &Child)| Command::Abandon {
            call,
            resource: Name::clone(&child.call.resource),
            key: child.key.clone(),
        };
        self.commands.extend(self.run.children.iter().map(|(call, child)| abandon((call, child))));
    }

    pub(super) fn rouse_children(&mut self) {
        self.run.children.keys().copied().collect::<Vec<_>>().into_iter().for_each(|id| self.rouse(id));
    }

    /// The run has become a fork. The children are the original's, so it starts its own.
    pub(super) fn disown_children(&mut self) {
        for (id, child) in std::mem::take(&mut self.run.children) {
            self.adopt(id, &child.call);
            self.rouse(id);
        }
    }
}
