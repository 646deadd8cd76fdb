//! The events that a step sends, returns and publishes.

use super::{Execution, Reply, Stop};
use crate::graph::is_name;
use crate::text::{did_you_mean, excerpt, list};
use crate::{Cause, Event, Failure, Happening, Json, Name, Output, Role, StepError, kinds};

/// A kind and a payload, as a guest gave them.
pub(super) type RawEvent = (String, String);

#[derive(Clone, Copy)]
pub(super) enum Form {
    Single,
    InBatch,
}

impl Execution {
    pub fn send(&mut self, event: RawEvent, step: Option<&str>) -> Reply<()> {
        let event = self.emitted(event, Form::Single)?;
        let refuse = |message| Stop::Refused(StepError::permanent("bad-target", message));
        let target = step.map(|name| match self.graph.by_name.get(name) {
            Some(&id) if self.graph[id].trigger.kinds().contains(&event.kind) => Ok(id),
            Some(_) => Err(refuse(format!("step `{name}` does not take `{}`", event.kind))),
            None => {
                let hint = did_you_mean(name, self.graph.by_name.keys());
                Err(refuse(format!("there is no step `{}`{hint}", excerpt(name, 100))))
            }
        });
        self.sent.push((event, target.transpose()?));
        Ok(())
    }

    /// The record to journal, unless an earlier execution has published in this place.
    pub fn publish(&mut self, (kind, payload): RawEvent) -> Reply<Option<Happening>> {
        let role = self.graph.kinds.get(&*kind).map(|kind| kind.role).or(Role::of_builtin(&kind));
        let own = |step: &crate::graph::Step| {
            step.component == self.step().component && step.gives().any(|given| **given == kind)
        };
        let reason = match role {
            _ if !is_name(&kind) => Some("is no name for a kind"),
            Some(Role::Stop | Role::Request) => Some("ends a run or asks a question: return it or send it instead"),
            Some(_) if self.graph.components.len() > 1 && !self.graph.steps.iter().any(own) => {
                Some("is not this component's to give")
            }
            _ => (kind == kinds::STEP_FAILED).then_some("is the engine's own"),
        };
        if let Some(reason) = reason {
            let message = format!("cannot publish `{}`, which {reason}", excerpt(&kind, 100));
            return Err(Stop::Refused(StepError::permanent("bad-event", message)));
        }
        let event = self.event(kind.into(), &payload)?;
        let count = self.cursor.published.entry(event.kind.clone()).or_default();
        *count += 1;
        let count = *count;
        let before = self.recorded().and_then(|segment| segment.published.get(&event.kind));
        let fresh = !self.is_committed() && before.is_none_or(|&before| before < count);
        Ok(fresh.then_some(Happening::Published { ticket: self.work.ticket, event }))
    }

    pub(super) fn output(&mut self, output: Output<RawEvent>) -> Result<Output, Box<Failure>> {
        Ok(match output {
            Output::Nothing => Output::Nothing,
            Output::One(event) => Output::One(self.emitted(event, Form::Single)?),
            Output::Batch(events) => {
                let events = events.into_iter().map(|event| self.emitted(event, Form::InBatch));
                Output::Batch(events.collect::<Result<_, _>>()?)
            }
        })
    }

    /// Checks an event that is to be routed.
    pub(super) fn emitted(&mut self, (kind, payload): RawEvent, form: Form) -> Result<Event, Box<Failure>> {
        let step = self.step();
        let (declared, how) = match form {
            Form::Single => (&step.emits, ""),
            Form::InBatch => (&step.fans_out, " in a batch"),
        };
        let Some(kind) = declared.iter().find(|name| ***name == kind).cloned() else {
            let what = format!("`{}`{how}, but declares only these: {}", excerpt(&kind, 100), list(declared));
            return Err(self.bad_event(&format!("{what}. Add it to the step's return type or its `sends`")));
        };
        let event = self.event(kind, &payload)?;
        match self.graph.check_payload(&event, Some(self.step().component)) {
            Ok(()) => Ok(event),
            Err(reason) => Err(self.bad_event(&format!("a `{}` that does not fit its schema: {reason}", event.kind))),
        }
    }

    fn event(&mut self, kind: Name, payload: &str) -> Result<Event, Box<Failure>> {
        let payload = match payload.parse::<Json>() {
            Ok(payload) if payload.is_object() => payload,
            Ok(_) => return Err(self.bad_event(&format!("a `{kind}` whose payload is not a JSON object"))),
            Err(error) => return Err(self.bad_event(&format!("a `{kind}` whose payload is not JSON: {error}"))),
        };
        self.check_value(&payload, 0, || format!("emitted a `{kind}`"))?;
        let event = Event { kind, payload };
        self.spend(event.weight())?;
        Ok(event)
    }

    fn bad_event(&self, what: &str) -> Box<Failure> {
        Failure::new(Cause::BadEvent, format!("step `{}` emitted {what}", self.step().name))
    }
}
