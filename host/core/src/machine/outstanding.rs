//! The commands that a run has given and has had no answer to.

use std::time::Duration;

use super::Machine;
use super::calls::{Call, Phase};
use crate::recording::digest;
use crate::{Budget, CallId, Command, Invocation, ResourceCall, Ticket, Work};

impl Call {
    /// Its last command, if that was to execute.
    pub(super) fn work(&self, id: CallId, budget: Budget) -> Work {
        let (input, recording, time_left) = (self.input.clone(), self.recording.clone(), self.time_left(budget));
        Work { ticket: Ticket(id, self.commands), step: self.step, attempt: self.attempt, input, recording, time_left }
    }

    fn time_left(&self, budget: Budget) -> Duration {
        Duration::from_millis(budget.millis).saturating_sub(Duration::from_micros(self.worked_before))
    }
}

impl Machine {
    /// The ticket of each, for a driver that keeps no commands of its own.
    pub fn outstanding(&self) -> impl Iterator<Item = Ticket> {
        let tickets = self.calls.iter().filter(|(_, call)| call.holds_worker());
        tickets.map(|(&id, call)| Ticket(id, call.commands)).filter(|&ticket| self.is_outstanding(ticket))
    }

    pub fn is_outstanding(&self, Ticket(id, commands): Ticket) -> bool {
        let call = self.calls.get(&id).filter(|call| call.commands == commands && self.ending.is_none());
        call.is_some_and(|call| matches!(call.phase, Phase::Executing | Phase::Invoking(_)))
    }

    /// The command of an outstanding ticket. The machine does not know whether a resource call is `repeated`.
    pub fn command(&self, ticket @ Ticket(id, _): Ticket) -> Option<Command> {
        let call = self.calls.get(&id).filter(|_| self.is_outstanding(ticket))?;
        Some(match &call.phase {
            Phase::Invoking(made) => Command::Invoke(Box::new(self.invocation(id, ResourceCall::clone(made)))),
            _ => Command::Execute(call.work(id, self.budget)),
        })
    }

    pub(super) fn invocation(&self, id: CallId, made: ResourceCall) -> Invocation {
        let call = &self.calls[&id];
        Invocation {
            ticket: Ticket(id, call.commands),
            step: call.step,
            idempotency_key: self.key(id, &made),
            call: made,
            repeated: false,
            time_left: call.time_left(self.budget),
            attempt: call.attempt,
            child: self.child_orders(id),
        }
    }

    pub(super) fn key(&self, id: CallId, call: &ResourceCall) -> String {
        let occurrence = self.calls[&id].recording.as_ref().map_or(0, |recording| recording.occurrences(call));
        digest(&[&self.run, &id.to_string(), &call.digest(), &occurrence.to_string()])
    }
}
