//! Answers from outside: which request each is for, if any.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::requests::Asker;
use super::{Machine, Parcel, Turn};
use crate::text::{did_you_mean, excerpt, list};
use crate::{Event, Graph, Happening, Json, RequestId, Role};

/// The field of a payload that may name its request.
const REQUEST_FIELD: &str = "request_id";

/// Why an event from outside was not let into a run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// The run has ended.
    #[error("the run has ended, and takes no more answers")]
    Ended,
    /// Its kind is not a response, or its payload does not fit.
    #[error("{0}")]
    Invalid(String),
    /// The request that it is for has been answered, has timed out, or was never made.
    #[error("{0}")]
    NotOpen(String),
    /// It must name one of these requests.
    #[error("the answer must name its request; it fits {}", list(.0))]
    NeedsId(Vec<String>),
}

pub(crate) type Fields = BTreeMap<String, Json>;

/// The fields of an object, with their values unparsed.
pub(crate) fn fields(object: &Json) -> Option<Fields> {
    object.parse().ok()
}

/// A wait's `matching`, in a form that can be looked up.
#[derive(PartialEq)]
pub(super) struct Pattern {
    pub fields: Vec<String>,
    pub values: String,
}

impl Pattern {
    pub fn new(matching: Option<&Json>) -> Self {
        let matching = matching.and_then(fields).unwrap_or_default();
        let fields: Vec<_> = matching.keys().cloned().collect();
        Self { values: Self::values_of(&fields, &matching).unwrap_or_default(), fields }
    }

    pub fn is_empty(&self) -> bool {
        self.fields.is_empty()
    }

    /// What remembering it costs.
    pub fn weight(&self) -> u64 {
        self.fields.iter().map(|field| field.len() as u64 + 24).sum::<u64>() + self.values.len() as u64 + 100
    }

    pub fn fits(&self, payload: &Fields) -> bool {
        Self::values_of(&self.fields, payload).is_some_and(|values| values == self.values)
    }

    /// The values of `names`, written so that equal JSON gives equal text.
    pub fn values_of(names: &[String], payload: &Fields) -> Option<String> {
        let value =
            |name| payload.get(name).map(|json| json.parse().map_or(json.to_string(), |v| normal(v).to_string()));
        Some(names.iter().map(value).collect::<Option<Vec<_>>>()?.join(","))
    }
}

/// With its keys in order, and `1.0` as `1`.
fn normal(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(normal).collect(),
        Value::Object(fields) => fields
            .into_iter()
            .map(|(key, value)| (key, normal(value)))
            .collect::<BTreeMap<_, _>>()
            .into_iter()
            .collect(),
        _ => match value.as_f64().filter(|float| value.is_f64() && float.fract() == 0.0 && float.abs() < 1e15) {
            Some(whole) => (whole as i64).into(),
            None => value,
        },
    }
}

impl RequestId {
    pub(super) fn named(name: &str) -> Option<Self> {
        name.strip_prefix('q')?.parse().ok().map(Self)
    }
}

impl Machine {
    /// What to journal for an answer from outside, which may name its request.
    pub fn admit(&self, graph: &Graph, event: Event, named: Option<&str>) -> Result<Happening, Refusal> {
        if self.ending.is_some() {
            return Err(Refusal::Ended);
        }
        let in_payload = fields(&event.payload).and_then(|payload| payload.get(REQUEST_FIELD)?.parse::<String>().ok());
        let named = named.or(in_payload.as_deref());
        if let Some(for_child) = self.admit_for_child(&event, named) {
            return for_child;
        }
        // Before the kind, which is not this workflow's if the request was a child's.
        if let Some(named) = named.filter(|_| !graph.kinds.contains_key(&event.kind))
            && let Err(closed @ Refusal::NotOpen(_)) = self.named_request(&event, &Fields::new(), named)
        {
            return Err(closed);
        }
        let payload = check_answer(graph, &event)?;
        let request = match named {
            Some(named) => Some(self.named_request(&event, &payload, named)?),
            None => self.matched_request(graph, &event)?,
        };
        Ok(Happening::Answered { event, request })
    }

    fn named_request(&self, event: &Event, payload: &Fields, named: &str) -> Result<RequestId, Refusal> {
        let Some(id) = RequestId::named(named).filter(|id| (1..=self.requests.last).contains(&id.0)) else {
            let (named, open) = (
                excerpt(named, 100),
                list(self.requests.open.keys().copied().chain(self.children_ask().map(|(id, _)| id))),
            );
            return Err(Refusal::NotOpen(format!("the run has no request `{named}`; the open ones are: {open}")));
        };
        match self.requests.open.get(&id) {
            None => Err(Refusal::NotOpen(format!("request `{id}` is closed: it was answered, or is no longer wanted"))),
            Some(open) if !open.wait.kinds.contains(&event.kind) => {
                let kinds = list(&open.wait.kinds);
                Err(Refusal::Invalid(format!("request `{id}` is not answered by `{}`, but by: {kinds}", event.kind)))
            }
            Some(open) => match open.wait.matching.as_ref().filter(|_| !open.pattern().fits(payload)) {
                Some(matching) => {
                    let matching = excerpt(matching.as_str(), 300);
                    Err(Refusal::Invalid(format!("request `{id}` takes only an answer with {matching}")))
                }
                None => Ok(id),
            },
        }
    }

    /// `None` if the answer is early, and is to be held.
    fn matched_request(&self, graph: &Graph, event: &Event) -> Result<Option<RequestId>, Refusal> {
        let fitting: Vec<_> = self.requests.fitting(event).collect();
        let ids = || fitting.iter().copied().flatten();
        let Some(&oldest) = ids().min() else {
            let kind = &event.kind;
            return match () {
                () if !fitting.is_empty() => {
                    Err(Refusal::NotOpen(format!("the request that this `{kind}` fits is closed")))
                }
                () if !graph.kinds[kind].awaited => Err(Refusal::NotOpen(format!("no open request takes a `{kind}`"))),
                () => Ok(None),
            };
        };
        let first = &self.requests.open[&oldest];
        let alike = |id| {
            let open = &self.requests.open[id];
            !open.wait.by_id && (open.step, open.scope) == (first.step, first.scope)
        };
        if fitting.iter().filter(|ids| !ids.is_empty()).count() == 1 && ids().all(alike) {
            return Ok(Some(oldest));
        }
        let mut ids: Vec<_> = ids().collect();
        ids.sort();
        Err(Refusal::NeedsId(ids.iter().map(ToString::to_string).collect()))
    }
}

fn check_answer(graph: &Graph, event: &Event) -> Result<Fields, Refusal> {
    let name = excerpt(&event.kind, 100);
    if graph.kinds.get(&event.kind).is_none_or(|kind| kind.role != Role::Response) {
        let responses = || graph.kinds.iter().filter(|(_, kind)| kind.role == Role::Response).map(|(name, _)| name);
        let (all, hint) = (list(responses()), did_you_mean(&name, responses()));
        return Err(Refusal::Invalid(format!("`{name}` cannot be sent into a run; its responses are: {all}{hint}")));
    }
    check_fields(event, |event| graph.check_payload(event, None))
}

pub(super) fn check_fields(event: &Event, check: impl Fn(&Event) -> Result<(), String>) -> Result<Fields, Refusal> {
    let (name, payload) = (&event.kind, fields(&event.payload));
    let payload = payload.ok_or_else(|| Refusal::Invalid(format!("the payload of `{name}` must be a JSON object")))?;
    // A schema need not know of the field that names the request.
    let without_id = || {
        let rest: BTreeMap<_, _> = payload.iter().filter(|(field, _)| *field != REQUEST_FIELD).collect();
        Event { kind: event.kind.clone(), payload: Json::new(&rest).expect("fields have a JSON form") }
    };
    match check(event).or_else(|_| check(&without_id())) {
        Ok(()) => Ok(payload),
        Err(reason) => Err(Refusal::Invalid(format!("the answer does not fit the schema of `{name}`: {reason}"))),
    }
}

impl Turn<'_> {
    pub(super) fn answered(&mut self, event: Event, request: Option<RequestId>) {
        let Some(id) = request else { return self.hold_event(event, Vec::new()) };
        let Some(open) = self.run.requests.open.get(&id) else { return };
        self.run.resource_calls.clear();
        match &open.asker {
            Asker::Call(_) => self.end_wait(id, Some(event)),
            Asker::Question(chain) => {
                self.deliver(Parcel { event, scope: open.scope, chain: chain.clone() }, None);
                self.end_question(id);
            }
        }
    }
}
