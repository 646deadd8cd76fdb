//! What the outside can tell a run to do, and the records that come of it.

use serde::{Deserialize, Serialize};

use super::{Machine, Refusal, Status};
use crate::{Budget, Event, Graph, Happening, Timestamp};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    Answer {
        event: Event,
        request: Option<String>,
    },
    Cancel,
    /// Fire the timers that are due.
    Tick,
    /// Go on, if the run's host has died.
    Recover,
    /// Go on, also after a failure, a cancellation or many deaths.
    Resume,
}

/// A machine, in the hands of whoever journals its records.
pub trait Driven {
    fn look<T>(&self, look: impl FnOnce(&Machine, &Graph) -> T) -> T;
    fn apply(&mut self, what: Happening);
}

/// How things stand with the host that obeys.
#[derive(Clone, Copy, Debug)]
pub struct Standing {
    /// What it allows the run today.
    pub budget: Budget,
    pub now: Timestamp,
    /// Nothing is being done yet for the calls that the machine has under way.
    pub is_new_host: bool,
    /// A run that ends keeps its work, so it can be resumed.
    pub is_kept: bool,
}

impl Order {
    pub fn obey(&self, run: &mut impl Driven, host: Standing) -> Result<(), Refusal> {
        let resumes = run.look(|machine, _| match (self, machine.status()) {
            (Self::Cancel, _) | (_, Status::Completed) => false,
            (_, Status::Failed | Status::Cancelled) => matches!(self, Self::Resume) && host.is_kept,
            (_, Status::Running) => host.is_new_host,
            (_, Status::Waiting) => host.budget != machine.budget(),
        });
        if resumes {
            run.apply(Happening::Resumed { budget: host.budget });
        }
        // A wait whose deadline has passed is over, even if its timer has yet to ring.
        if !matches!(self, Self::Cancel) && run.look(|machine, _| machine.next_timer().is_some_and(|at| at < host.now))
        {
            run.apply(Happening::Ticked);
        }
        match self {
            Self::Answer { event, request } => {
                let answered = run.look(|machine, graph| machine.admit(graph, event.clone(), request.as_deref()))?;
                run.apply(answered);
            }
            Self::Cancel => run.apply(Happening::Cancelled),
            Self::Tick | Self::Recover | Self::Resume => {}
        }
        Ok(())
    }
}
