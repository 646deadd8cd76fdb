//! Where an event goes.

use super::commit::Then;
use super::{Parcel, Turn};
use crate::graph::{StepId, Trigger};
use crate::{CallId, Cause, Commit, Ending, Failure, Output, Role};

impl Turn<'_> {
    /// Routes an event that `sender` has committed: to `target`, or to all that want it.
    pub(super) fn route(&mut self, sender: StepId, parcel: Parcel, target: Option<StepId>) {
        let kind = &self.graph.kinds[&parcel.event.kind];
        match kind.role {
            _ if self.is_over() => return,
            Role::Stop => return self.end(Ending::Completed(parcel.event)),
            _ if target.is_some() => return self.deliver(parcel, target),
            Role::Request => self.ask(sender, &parcel),
            _ => {}
        }
        let question = (kind.role == Role::Response).then(|| self.question_answered_by(&parcel)).flatten();
        let wait = kind.awaited.then(|| self.wait_ended_by(&parcel)).flatten();
        match (question, wait) {
            // A response ends one request, as it does from outside: a wait that has its key, or else the older.
            (Some(question), Some(wait))
                if wait < question || self.run.requests.open[&wait].wait.matching.is_some() =>
            {
                return self.end_wait(wait, Some(parcel.event));
            }
            (None, Some(wait)) => self.end_wait(wait, Some(parcel.event.clone())),
            (None, None) if kind.awaited => {
                self.hold_event(parcel.event.clone(), self.run.lineage(parcel.scope).collect());
            }
            _ => {}
        }
        self.deliver(parcel, None);
        if let Some(request) = question {
            self.end_question(request);
        }
    }

    /// Hands an event to the steps that it triggers.
    pub(super) fn deliver(&mut self, parcel: Parcel, target: Option<StepId>) {
        let graph = self.graph;
        let steps = if target.is_some() { target.as_slice() } else { &graph.kinds[&parcel.event.kind].consumers };
        let Some((&last, others)) = steps.split_last() else { return };
        for &step in others {
            self.deliver_to(step, parcel.clone());
        }
        self.deliver_to(last, parcel);
    }

    fn deliver_to(&mut self, step: StepId, parcel: Parcel) {
        match &self.graph[step].trigger {
            Trigger::Any(_) => self.add_call(step, [parcel.event].into(), parcel.scope, parcel.chain),
            Trigger::All(kinds) => self.pair(step, kinds, parcel),
            Trigger::Batch(_) => self.arrive(step, parcel),
        }
    }

    /// Refuses an event that only batch joins take, if it is in none of their batches: it would be lost.
    pub(super) fn check_routes(&self, id: CallId, commit: &Commit, then: &Then) -> Result<(), Box<Failure>> {
        let (graph, call) = (self.graph, &self.run.calls[&id]);
        let (returned, fan_out) = match then {
            Then::Finish(output) => (output.events(), matches!(output, Output::Batch(_)).then_some(call.step)),
            Then::Wait(_) => (&[][..], None),
        };
        let sent = commit.sent.iter().map(|(event, target)| (event, target.as_slice(), None));
        for (event, target, fan_out) in sent.chain(returned.iter().map(|event| (event, &[][..], fan_out))) {
            let kind = &graph.kinds[&event.kind];
            let steps = if target.is_empty() { &kind.consumers } else { target };
            let misses = |&step: &StepId| {
                let closes = graph[step].closes;
                closes.is_some_and(|closes| {
                    Some(closes) != fan_out && self.run.item_of(closes, call.output_scope).is_none()
                })
            };
            if let Some(&join) = steps.first().filter(|_| !kind.awaited && steps.iter().all(misses)) {
                let fan_out = graph[join].closes.map_or("", |id| &graph[id].name);
                let message = format!(
                    "step `{}` emitted a `{}` outside any batch of `{fan_out}`, so the join `{}` cannot take it. Emit \
                     it only on behalf of an item, or add a step that takes it singly",
                    graph[call.step].name, event.kind, graph[join].name,
                );
                return Err(Failure::new(Cause::BadEvent, message));
            }
        }
        Ok(())
    }
}
