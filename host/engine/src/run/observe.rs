//! Gathers what observers are told, while the run is locked, and tells them once it is not.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::SystemTime;

use stepwell_core::{Command, End, Happening, Invocation, Ticket, Work};

use super::driver::{Active, Driver, now};
use super::stored::rests;
use crate::resource::Sink;
use crate::{
    Ending, Failure, Item, Json, ObservedCall, ObservedResourceCall, ObservedRun, ResourceOutcome, Status, StepError,
    Timestamp, Trace, Usage, WorkflowObserver,
};

const ORIGIN: &str = "stepwell.origin";

tokio::task_local! {
    /// The origin of the child run that this task starts.
    static CHILD_ORIGIN: Option<String>;
}

/// One call's work since it took a worker.
#[derive(Default)]
pub(super) struct Stretch {
    began: Option<SystemTime>,
    usage: Usage,
    failure: Option<Box<Failure>>,
}

/// When a run started, and when it was resumed.
type Times = (Timestamp, Option<Timestamp>);

/// What came of one list of commands.
pub(super) struct Seen {
    at: SystemTime,
    times: Times,
    /// Apart from the others, so that the usual single one needs no allocation.
    call: Option<ObservedCall>,
    other_calls: Vec<ObservedCall>,
    run: Option<(Option<Ending>, Usage)>,
}

/// A resource call that is under way. If this is dropped before `finish`, it was cut off.
pub(super) struct Watched<'a> {
    driver: &'a Driver,
    times: Times,
    sink: &'a Sink,
    call: Option<ObservedResourceCall>,
}

impl Driver {
    fn is_observed(&self) -> bool {
        !self.workflow.0.engine.0.observers.is_empty()
    }

    fn observers(&self) -> &[Box<dyn WorkflowObserver>] {
        let workflow = &self.workflow;
        workflow.0.observers.get_or_init(|| {
            let steps: Vec<_> = self.graph().steps.iter().map(|step| step.name.clone()).collect();
            workflow.0.engine.0.observers.iter().map(|observer| observer.workflow(workflow.name(), &steps)).collect()
        })
    }

    fn times(&self, active: &Active) -> Times {
        match &active.journal {
            Some(journal) => (journal.run.started, journal.resumed),
            None => (self.own.as_ref().map(|own| own.started).unwrap_or_default(), None),
        }
    }

    fn observed(&self, (started, resumed): Times) -> ObservedRun<'_> {
        let origin = self.own.as_ref().and_then(|own| own.labels.get(ORIGIN)).map(String::as_str);
        ObservedRun { id: &self.id, started, resumed, origin }
    }

    /// Before the machine has `what`.
    pub(super) fn note(&self, active: &mut Active, what: &Happening) {
        match what {
            _ if !self.is_observed() => {}
            Happening::Executed { ticket, usage, end, .. } if let Some(live) = active.live.get_mut(&ticket.0) => {
                live.stretch.usage += *usage;
                live.stretch.failure = if let End::Failed(failure) = end { Some(failure.clone()) } else { None };
            }
            Happening::Resumed { .. } if active.machine.ending().is_some() => {
                active.journal.iter_mut().for_each(|journal| journal.resumed = Some(now()));
            }
            _ => {}
        }
    }

    /// Before a list of commands is carried out. `None` with no observer.
    pub(super) fn look(&self, active: &mut Active) -> Option<Seen> {
        if !self.is_observed() {
            return None;
        }
        let times = self.times(active);
        // It is about to leave memory, and with that goes the time when it was resumed.
        let leaves = times.1.is_some() && active.machine.status() == Status::Waiting && rests(&active.machine);
        if let Some(journal) = active.journal.as_mut().filter(|_| leaves) {
            journal.resumed = None;
        }
        let run = leaves.then(|| (None, active.machine.usage()));
        Some(Seen { at: SystemTime::now(), times, call: None, other_calls: Vec::new(), run })
    }

    /// `None` with no observer, and if the call is no longer wanted.
    pub(super) fn watch<'a>(&'a self, invocation: &Invocation, sink: &'a Sink) -> Option<Box<Watched<'a>>> {
        if !self.is_observed() {
            return None;
        }
        let (times, caller_began) = {
            let inner = self.inner.lock();
            let active = inner.active.as_deref()?;
            (self.times(active), active.live.get(&invocation.ticket.0)?.stretch.began?)
        };
        let call = ObservedResourceCall {
            caller: self.trace_of(invocation),
            caller_began,
            resource: invocation.call.resource.clone(),
            method: invocation.call.method.clone(),
            began: SystemTime::now(),
            tokens: Default::default(),
            attributes: Vec::new(),
        };
        Some(Box::new(Watched { driver: self, times, sink, call: Some(call) }))
    }
}

impl Seen {
    /// Before `command` is carried out.
    pub fn add(&mut self, driver: &Driver, active: &mut Active, command: &Command) {
        match *command {
            // After a conflict a call executes again in the worker that it has.
            Command::Began { call, .. } | Command::Execute(Work { ticket: Ticket(call, _), .. }) => {
                active.live.entry(call).or_default().stretch.began.get_or_insert(self.at);
            }
            Command::Settled { call, step, attempt, verdict } => {
                let stretch = active.live.get_mut(&call).map(|live| std::mem::take(&mut live.stretch));
                // A call that was left by another host did no work here.
                let Some(Stretch { began: Some(began), usage, failure }) = stretch else { return };
                let (trace, place) = (Trace::new(driver.graph()[step].name.clone(), call, attempt), step.0 as usize);
                let call = ObservedCall { trace, place, began, ended: self.at, verdict, usage, failure };
                self.other_calls.extend(self.call.replace(call));
            }
            Command::Show(ref entry) if let Item::Ended(ending) = &entry.item => {
                self.run = Some((Some(ending.clone()), active.machine.usage()));
            }
            _ => {}
        }
    }

    pub fn tell(&self, driver: &Driver) {
        let run = driver.observed(self.times);
        for observer in driver.observers() {
            self.other_calls.iter().chain(&self.call).for_each(|call| observer.call(&run, call));
            self.run.iter().for_each(|(ending, usage)| observer.run(&run, ending.as_ref(), *usage));
        }
    }
}

impl Watched<'_> {
    /// `result` is `None` if its child run waits.
    pub fn finish(&mut self, result: Option<&Result<Json, StepError>>) {
        self.tell(match result {
            Some(Ok(_)) => ResourceOutcome::Returned,
            Some(Err(error)) => ResourceOutcome::Failed(error),
            None => ResourceOutcome::Waiting,
        });
    }

    fn tell(&mut self, outcome: ResourceOutcome) {
        let Some(mut call) = self.call.take() else { return };
        (call.tokens, call.attributes) =
            (self.sink.used.lock().tokens, std::mem::take(&mut *self.sink.attributes.lock()));
        let run = self.driver.observed(self.times);
        self.driver.observers().iter().for_each(|observer| observer.resource_call(&run, &call, outcome));
    }
}

impl Drop for Watched<'_> {
    fn drop(&mut self) {
        self.tell(ResourceOutcome::Cancelled);
    }
}

/// A child run that `follow` starts has its origin in the call that is `watched`.
pub(super) fn as_origin<F: Future>(watched: Option<&Watched>, follow: F) -> impl Future<Output = F::Output> + use<F> {
    let origin = watched.and_then(|Watched { driver, times, call, .. }| {
        driver.observers().iter().find_map(|observer| observer.origin(&driver.observed(*times), call.as_ref()?))
    });
    CHILD_ORIGIN.scope(origin, follow)
}

/// For a child run that is about to start. A label is stored, so every host finds it.
pub(super) fn label_origin(labels: &mut Arc<BTreeMap<String, String>>) {
    if let Ok(Some(origin)) = CHILD_ORIGIN.try_with(Clone::clone) {
        Arc::make_mut(labels).insert(ORIGIN.into(), origin);
    }
}
