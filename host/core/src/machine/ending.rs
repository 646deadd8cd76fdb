//! How a run ends, and how it is taken up again.

use super::calls::Phase;
use super::{Machine, Scope, Turn};
use crate::{Budget, Cause, Command, Ending, Failure, Item, Limit, Verdict};

impl Machine {
    pub(super) fn is_out_of_time(&self) -> bool {
        self.worked / 1000 >= self.budget.millis
    }

    /// Lets go of the work of a run that has ended and will never be resumed.
    pub fn discard_work(&mut self) {
        self.calls = Default::default();
        self.lanes.iter_mut().flatten().for_each(|lane| (lane.queue, lane.active) = Default::default());
        (self.active, self.weight, self.shown_weight, self.exclusive) = Default::default();
        (self.timers, self.held_back, self.next_exclusive) = Default::default();
        (self.children, self.batches, self.pairings, self.buffers, self.requests) = Default::default();
    }
}

impl Turn<'_> {
    /// A failed or cancelled run keeps its work, so that it can be resumed.
    pub(super) fn end(&mut self, ending: Ending) {
        if self.is_over() {
            return;
        }
        if self.run.active > 0 {
            for id in self.calls_at_work() {
                self.commands.push(Command::Abort(id));
                self.settled(id, Verdict::Cancelled);
            }
        }
        self.abandon_children();
        if let Ending::Completed(_) = ending {
            self.drop_surplus(Scope::ROOT);
            self.run.discard_work();
        }
        self.show(0, Item::Ended(ending.clone()));
        self.run.ending = Some(ending);
    }

    pub(super) fn check_budget(&mut self) {
        let (run, budget) = (&*self.run, self.run.budget);
        let (limit, value, what) = match () {
            () if self.is_over() => return,
            () if run.usage.fuel > budget.fuel => (Limit::RunFuel, budget.fuel, "the run burnt too much fuel"),
            () if run.usage.calls > budget.calls && !run.children.is_empty() => {
                (Limit::RunCalls, budget.calls, "the run and its children made too many calls")
            }
            () if run.is_out_of_time() => (Limit::RunTimeout, budget.millis, "the run worked for too long"),
            () if run.memory() > budget.memory => {
                (Limit::RunMemory, budget.memory, "the run's state, queued events and stream grew too large")
            }
            () => return,
        };
        self.end(Ending::Failed(Failure::past(limit, value, what)));
    }

    pub(super) fn stall(&mut self) {
        let clues = self.half_filled_pairings().chain(self.half_filled_buffers()).chain(self.hopeless_waits());
        let clues: Vec<_> = clues.take(20).collect();
        let detail = if clues.is_empty() {
            "Its last step emitted nothing that another takes".into()
        } else {
            format!("Left unfinished: {}", clues.join("; "))
        };
        let message = format!("the run has nothing left to do, and no step emitted `{}`. {detail}", self.graph.stop);
        self.end(Ending::Failed(Failure::new(Cause::Stalled, message)));
    }

    /// Asks again for all that was under way.
    pub(super) fn resume(&mut self, budget: Budget) {
        if let Some(Ending::Completed(_)) = self.run.ending {
            return;
        }
        (self.run.ending, self.run.budget) = (None, budget);
        for id in self.calls_at_work() {
            let call = self.call(id);
            let (step, attempt, phase) = (call.step, call.attempt, call.phase.clone());
            self.commands.push(Command::Began { call: id, step, attempt });
            match phase {
                Phase::Executing => self.execute(id),
                Phase::Invoking(call) => self.issue_invocation(id, *call, true),
                _ => {}
            }
        }
        self.rouse_children();
        self.ready.extend(self.graph.ids());
        self.fire_timers();
    }

    fn calls_at_work(&self) -> Vec<crate::CallId> {
        self.run.calls.iter().filter(|(_, call)| call.holds_worker()).map(|(&id, _)| id).collect()
    }
}
