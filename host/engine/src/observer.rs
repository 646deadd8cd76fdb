//! The hook for metrics and tracing.

use std::time::SystemTime;

use serde_json::Value;

use crate::{Ending, Failure, Name, StepError, Timestamp, Tokens, Trace, Usage, Verdict};

/// Is told of the work that an engine does, as each piece of it ends. It hears nothing of a replay, or of a run that is
/// read back.
///
/// ```
/// use stepwell::{Name, ObservedCall, ObservedRun, Observer, WorkflowObserver};
///
/// struct Log;
///
/// impl Observer for Log {
///     fn workflow(&self, _name: &str, _steps: &[Name]) -> Box<dyn WorkflowObserver> {
///         Box::new(Log)
///     }
/// }
///
/// impl WorkflowObserver for Log {
///     fn call(&self, run: &ObservedRun, call: &ObservedCall) {
///         eprintln!("{}: `{}` burnt {} fuel", run.id, call.trace.step, call.usage.fuel);
///     }
/// }
///
/// let engine = stepwell::Engine::builder().observer(Log);
/// ```
pub trait Observer: Send + Sync + 'static {
    /// Called once for each loaded workflow, when it first does any work.
    fn workflow(&self, name: &str, steps: &[Name]) -> Box<dyn WorkflowObserver>;

    /// Asked once. Defaults to [`Detail::Counts`].
    fn detail(&self) -> Detail {
        Detail::Counts
    }
}

/// How much an observer wants. The engine gathers what the keenest of them does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Detail {
    /// Outcomes, durations and usage.
    #[default]
    Counts,
    /// Also when each run started, and the attributes of resource calls.
    Attributes,
    /// Also the attributes that hold prompts and results.
    Content,
}

/// Is called by the task that does the work, with no lock held. It must not block or panic. Each method
/// defaults to doing nothing.
pub trait WorkflowObserver: Send + Sync {
    /// A run has ended, or one that was resumed has come to rest. The store may not have that yet.
    fn run(&self, _run: &ObservedRun, _ending: Option<&Ending>, _usage: Usage) {}

    /// A call has given back its worker, or has conflicted. If it goes on later, that is told as another.
    fn call(&self, _run: &ObservedRun, _call: &ObservedCall) {}

    /// A resource call is over.
    fn resource_call(&self, _run: &ObservedRun, _call: &ObservedResourceCall, _outcome: ResourceOutcome) {}

    /// The [`origin`](ObservedRun::origin) of the child run that `call` is about to start. Defaults to none.
    fn origin(&self, _run: &ObservedRun, _call: &ObservedResourceCall) -> Option<String> {
        None
    }
}

/// The run in which something happened.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct ObservedRun<'a> {
    /// Its id.
    pub id: &'a str,
    /// The same in every host. With no store and [`Detail::Counts`], it is 0.
    pub started: Timestamp,
    /// When it was resumed after a failure or a cancellation, unless it has come to rest since.
    pub resumed: Option<Timestamp>,
    /// Its label `stepwell.origin`.
    pub origin: Option<&'a str>,
}

/// One stretch of a call's work.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ObservedCall {
    /// Which call it is.
    pub trace: Trace,
    /// Its step's place among those given to [`Observer::workflow`].
    pub place: usize,
    /// When it took its worker.
    pub began: SystemTime,
    /// When it was settled.
    pub ended: SystemTime,
    /// What came of it.
    pub verdict: Verdict,
    /// What its executions used.
    pub usage: Usage,
    /// How its last execution failed, if that did.
    pub failure: Option<Box<Failure>>,
}

/// One call of a resource.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ObservedResourceCall {
    /// The call that makes it.
    pub caller: Trace,
    /// That call's [`began`](ObservedCall::began).
    pub caller_began: SystemTime,
    /// The name that the resource is granted by.
    pub resource: Name,
    /// The step's own word, which may be anything.
    pub method: String,
    /// When it was made.
    pub began: SystemTime,
    /// What it counted.
    pub tokens: Tokens,
    /// What the resource said of it, with its secrets hidden.
    pub attributes: Vec<(&'static str, Value)>,
}

/// What came of a resource call.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum ResourceOutcome<'a> {
    /// It gave a result.
    Returned,
    /// It gave an error, which the step may yet handle.
    Failed(&'a StepError),
    /// Its child run waits. It is made again when that can go on.
    Waiting,
    /// It was cut off.
    Cancelled,
}
