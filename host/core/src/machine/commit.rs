//! A call's state changes and events take effect together, or not at all.

use serde::{Deserialize, Serialize};

use super::calls::Phase;
use super::{Parcel, Turn};
use crate::{CallId, Cause, Commit, Failure, Output, StepError, Usage, Verdict, Wait};

/// What a call does once it has committed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Then {
    Finish(Output),
    Wait(Box<Wait>),
}

impl Turn<'_> {
    pub(super) fn commit(&mut self, id: CallId, commit: Commit, then: Then) {
        if !commit.changes.is_empty() && self.run.exclusive.is_some_and(|holder| holder != id) {
            self.call(id).phase = Phase::HeldBack(Box::new((commit, then)));
            self.run.held_back.push_back(id);
            return;
        }
        if let Some(guard) = commit.stale.iter().find(|guard| self.run.state.get(&guard.path) != guard.value) {
            let message = format!(
                "step `{}` read {} before a wait and set it afterwards, and another call changed it meanwhile. Read it \
                 again after the wait, or use `add`, `append` or `merge`",
                self.graph[self.run.calls[&id].step].name,
                crate::state::show(&guard.path),
            );
            return self.attempt_failed(id, Failure::new(Cause::Conflict, message), Usage::default());
        }
        if let Some(guard) = commit.guards.iter().find(|guard| self.run.state.get(&guard.path) != guard.value) {
            self.record(id, |recording| recording.conflicted(guard.path.clone()));
            self.settled(id, Verdict::Conflicted);
            return self.execute(id);
        }
        if let Err(failure) = self.check_routes(id, &commit, &then).and_then(|()| self.change_state(id, &commit)) {
            return self.attempt_failed(id, failure, Usage::default());
        }

        let call = self.call(id);
        let (step, scope, chain) = (call.step, call.output_scope, call.chain.clone());
        let parcel = |event| Parcel { event, scope, chain: chain.clone() };
        self.free_worker(id, if matches!(then, Then::Wait(_)) { Verdict::Waiting } else { Verdict::Committed });
        self.call(id).phase = Phase::Queued;
        for (event, target) in commit.sent {
            self.route(step, parcel(event), target);
        }
        match then {
            _ if self.is_over() => return,
            Then::Wait(wait) => return self.begin_wait(id, *wait),
            Then::Finish(Output::Nothing) => {}
            Then::Finish(Output::One(event)) => self.route(step, parcel(event), None),
            Then::Finish(Output::Batch(events)) => self.fan_out(step, events, scope, &chain),
        }
        if !self.is_over() {
            self.remove_call(id);
        }
    }

    /// Lets one commit through that an `exclusive` call held back. False if there is none to let through.
    pub(super) fn release_held_commit(&mut self) -> bool {
        let Some(id) = self.run.held_back.pop_front_if(|_| self.run.exclusive.is_none()) else { return false };
        if let Some(call) = self.run.calls.get_mut(&id)
            && let Phase::HeldBack(held) = std::mem::replace(&mut call.phase, Phase::Executing)
        {
            self.commit(id, held.0, held.1);
        }
        true
    }

    fn change_state(&mut self, id: CallId, commit: &Commit) -> Result<(), Box<Failure>> {
        if commit.changes.is_empty() {
            return Ok(());
        }
        let graph = self.graph;
        self.run.state.apply(&commit.changes, &graph.state_schemas).map_err(|reason| {
            Failure::of_step(&graph[self.call(id).step].name, StepError::permanent("bad-state", reason))
        })
    }
}
