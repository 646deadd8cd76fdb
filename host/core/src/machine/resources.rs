//! Resource calls: the only actions that a step has on the world.

use super::Turn;
use super::calls::Phase;
use crate::recording::{Action, digest};
use crate::{CallId, Cause, Command, Ending, Failure, Invocation, Json, ResourceCall, StepError, Ticket};

impl Turn<'_> {
    pub(super) fn invoke(&mut self, id: CallId, call: ResourceCall, max_calls: u64) {
        let made = self.run.resource_calls.entry(call.resource.clone()).or_default();
        if *made < max_calls {
            *made += 1;
            return self.issue_invocation(id, call, false);
        }
        let step = &self.graph[self.call(id).step].name;
        let message = format!(
            "step `{step}` called the resource `{}` too often; its `max_calls` is {max_calls}, counted since the run's \
             start or its last answer from outside. Raise it where the resource is defined",
            call.resource
        );
        let mut failure = Failure::new(Cause::Limit, message);
        failure.step = Some(step.clone());
        self.end(Ending::Failed(failure));
    }

    pub(super) fn issue_invocation(&mut self, id: CallId, call: ResourceCall, repeated: bool) {
        let (ticket, time_left) = self.next_ticket(id, Phase::Invoking(Box::new(call.clone())));
        let owner = &self.run.calls[&id];
        let occurrence = owner.recording.as_ref().map_or(0, |recording| recording.occurrences(&call));
        let idempotency_key = digest(&[&self.run.run, &id.to_string(), &call.digest(), &occurrence.to_string()]);
        let invocation = Invocation { ticket, step: owner.step, call, idempotency_key, repeated, time_left };
        self.commands.push(Command::Invoke(Box::new(invocation)));
    }

    pub(super) fn returned(&mut self, ticket: Ticket, result: Result<Json, StepError>, micros: u64) {
        let Some(Phase::Invoking(call)) = self.current(ticket).map(|call| &call.phase) else { return };
        let (id, call) = (ticket.0, ResourceCall::clone(call));
        self.worked(id, micros);
        if result.is_err() && self.run.is_out_of_time() {
            // The resource call was cut short, so this is no result: a resumed run makes it again.
            return;
        }
        self.record(id, |recording| recording.acted(Action { call, result }));
        self.execute(id);
    }
}
