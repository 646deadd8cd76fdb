//! Resource calls: the only actions that a step has on the world.

use std::collections::BTreeMap;

use super::Turn;
use super::calls::Phase;
use crate::recording::Action;
use crate::{CallId, Cause, Command, Ending, Failure, Invocation, Json, Name, ResourceCall, StepError, Ticket, Usage};

/// Counts of calls, by `"{max_calls} {resource}"`: the methods of a resource that have one bound share it.
pub(super) type Made = BTreeMap<Name, u64>;

impl Turn<'_> {
    pub(super) fn invoke(&mut self, id: CallId, call: ResourceCall, max_calls: u64, is_child: bool) {
        // A call whose child has waited comes here again, and is still the same call.
        if !self.run.children.contains_key(&id) {
            if !self.count_calls(id, format!("{max_calls} {}", call.resource).into(), 1) {
                return;
            }
            if is_child {
                self.adopt(id, &call);
            }
        }
        self.issue_invocation(id, call, false);
    }

    /// False if they are too many, which ends the run.
    pub(super) fn count_calls(&mut self, id: CallId, key: Name, more: u64) -> bool {
        let (max_calls, resource) = key.split_once(' ').unwrap_or_default();
        let made = self.run.resource_calls.entry(key.clone()).or_default();
        if made.saturating_add(more) <= max_calls.parse().unwrap_or(u64::MAX) {
            *made = made.saturating_add(more);
            return true;
        }
        let step = &self.graph[self.call(id).step].name;
        let message = format!(
            "step `{step}` called the resource `{resource}` too often; its `max_calls` is {max_calls}, counted since the \
             run's start or its last answer from outside. Raise it where the resource is defined"
        );
        let mut failure = Failure::new(Cause::Limit, message);
        failure.step = Some(step.clone());
        self.end(Ending::Failed(failure));
        false
    }

    pub(super) fn issue_invocation(&mut self, id: CallId, call: ResourceCall, repeated: bool) {
        self.next_command(id, Phase::Invoking(Box::new(call.clone())));
        self.give_answers(id);
        let invocation = Invocation { repeated, ..self.run.invocation(id, call) };
        self.commands.push(Command::Invoke(Box::new(invocation)));
    }

    pub(super) fn returned(&mut self, ticket: Ticket, result: Result<Json, StepError>, micros: u64, used: Usage) {
        let Some((step, Phase::Invoking(call))) = self.current(ticket).map(|call| (call.step, &call.phase)) else {
            return;
        };
        let (id, call) = (ticket.0, ResourceCall::clone(call));
        self.count(step, used);
        self.worked(id, micros);
        if result.is_err() && self.run.is_out_of_time() {
            // The resource call was cut short, so this is no result: a resumed run makes it again.
            return;
        }
        self.forget_child(id, result.is_err());
        self.record(id, |recording| recording.acted(Action { call, result }));
        self.execute(id);
    }
}
