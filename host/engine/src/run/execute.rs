//! Runs executions in the sandbox, one after another on one task.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use futures_util::future::{AbortRegistration, Abortable, Aborted, BoxFuture};
use stepwell_core::{End, Execution, Happening, Output, Work};
use stepwell_sandbox::{Call, Outcome, wit};

use super::driver::{Driver, Slot};
use super::faults::{Explained, call_limits, explain};
use super::seam::{Seam, from_event, to_event};
use crate::{Cause, Failure, Limit, StepError, Usage};

/// A chain of short calls gives way to the runtime's other tasks this often.
const TURN: Duration = Duration::from_millis(1);

pub(super) struct Job {
    pub work: Work,
    pub abort: AbortRegistration,
    pub slot: Option<Slot>,
}

impl Driver {
    // Boxed, because a job can spawn another and the type would otherwise contain itself.
    pub(super) fn work(self: Arc<Self>, first: Job) -> BoxFuture<'static, ()> {
        Box::pin(async move {
            let (mut next, mut turn) = (Some(first), Instant::now());
            while let Some(Job { work, abort, slot }) = next {
                if turn.elapsed() > TURN {
                    tokio::task::yield_now().await;
                    turn = Instant::now();
                }
                let job = async { self.submit_and_continue(self.execute(work, slot).await?) };
                next = match Abortable::new(AssertUnwindSafe(job).catch_unwind(), abort).await {
                    Ok(Ok(next)) => next,
                    Ok(Err(_)) => {
                        let message =
                            "the host panicked while it ran a step. That is a fault in Stepwell: please report it";
                        self.submit_and_continue(Happening::Failed(Failure::new(Cause::Host, message)))
                    }
                    Err(Aborted) => None,
                };
            }
        })
    }

    /// `None` if the call was cancelled meanwhile.
    async fn execute(self: &Arc<Self>, work: Work, slot: Option<Slot>) -> Option<Happening> {
        let workflow = &*self.workflow.0;
        let engine = &workflow.engine;
        if let Some((slot, slots)) = slot.zip(engine.0.run_slots.as_ref()) {
            slot.get_or_try_init(|| slots.clone().acquire_owned()).await.ok()?;
        }
        let share = self.share.clone().acquire_owned().await.ok()?;

        let step = &workflow.graph[work.step];
        let plugin = &workflow.plugins[step.component];
        let events: Vec<_> = work.input.iter().map(to_event).collect();
        let execution = Execution::new(workflow.graph.clone(), self.own.as_ref().map(|own| own.limits.clone()), work);
        let limits = call_limits(|limit| execution.limit(limit), execution.time_allowed());
        let host = Box::new(Seam::new(self.clone(), execution, share));
        let call = Call { code: &plugin.code, mounts: plugin.mounts.clone(), limits, host };
        let Outcome { result, mut host, fuel, memory, time, logs } =
            engine.0.sandbox.run(call, &step.name, &events).await;

        let Seam { execution, halt, cancelled, .. } = &mut *host;
        if *cancelled {
            return None;
        }
        let mut end = match (halt.take(), result) {
            (Some(halt), _) => halt.into(),
            (None, Ok(returned)) => execution.returned(returned.map(from_output).map_err(from_failure)),
            (None, Err(fault)) => {
                let mut failure = match explain(engine, &fault.kind, &logs, limits.memory) {
                    Explained::Past(Limit::HostMemory, did) => {
                        let what = format!("step `{}` {did}", step.name);
                        Failure::past(Limit::HostMemory, engine.0.limits.get(Limit::HostMemory), what)
                    }
                    Explained::Past(limit, did) => execution.past(limit, did),
                    Explained::Other(cause, did) => Failure::new(cause, format!("step `{}` {did}", step.name)),
                };
                failure.backtrace = fault.backtrace;
                End::Failed(failure)
            }
        };
        if let End::Failed(failure) = &mut end {
            failure.logs = logs;
        }
        Some(execution.report(end, Usage::new(fuel, memory, time)))
    }
}

fn from_output(output: wit::Output) -> Output<(String, String)> {
    match output {
        wit::Output::Nothing => Output::Nothing,
        wit::Output::One(event) => Output::One(from_event(event)),
        wit::Output::Batch(events) => Output::Batch(events.into_iter().map(from_event).collect()),
    }
}

fn from_failure(wit::Failure { kind, message, retryable, details }: wit::Failure) -> (StepError, Option<String>) {
    (if retryable { StepError::retryable(kind, message) } else { StepError::permanent(kind, message) }, details)
}
