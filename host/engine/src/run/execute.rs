//! Runs executions in the sandbox, one after another on one task.

use std::panic::AssertUnwindSafe;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use futures_util::future::{AbortRegistration, Abortable, Aborted, BoxFuture};
use stepwell_core::{End, Execution, Happening, Need, Output, Work};
use stepwell_sandbox::{Call, Outcome, wit};

use super::driver::{Driver, Link, Room};
use super::faults::{Explained, call_limits, explain};
use super::seam::{Outside, Seam, from_event, to_event};
use crate::journal::Barrier;
use crate::{Cause, Event, Failure, Limit, StepError, Usage, Workflow};

/// A chain of short calls gives way to the runtime's other tasks this often.
const TURN: Duration = Duration::from_millis(1);

pub(super) struct Job {
    pub link: Link,
    pub work: Work,
    pub abort: AbortRegistration,
    pub room: Room,
    /// Set when the run is so far ahead of its store that it must let that catch up.
    pub barrier: Option<Barrier>,
}

impl Job {
    // Boxed, because a job can spawn another and the type would otherwise contain itself.
    pub fn work(self) -> BoxFuture<'static, ()> {
        Box::pin(async move {
            let (mut next, mut turn) = (Some(self), Instant::now());
            while let Some(Self { link, work, abort, room, barrier }) = next {
                if turn.elapsed() > TURN {
                    tokio::task::yield_now().await;
                    turn = Instant::now();
                }
                // Pinned first, or each wrapper would copy its kilobytes.
                let job =
                    std::pin::pin!(async { link.submit_and_continue(link.execute(work, room, barrier).await?, None) });
                next = match Abortable::new(AssertUnwindSafe(job).catch_unwind(), abort).await {
                    Ok(Ok(next)) => next,
                    Ok(Err(_)) => {
                        let message =
                            "the host panicked while it ran a step. That is a fault in Stepwell: please report it";
                        link.submit_and_continue(Happening::Failed(Failure::new(Cause::Host, message)), None)
                    }
                    Err(Aborted) => None,
                };
            }
        })
    }
}

impl Link {
    /// `None` if the call was cancelled meanwhile.
    async fn execute(&self, work: Work, room: Room, barrier: Option<Barrier>) -> Option<Happening> {
        let Room { share, memory, slot, overdraft } = room;
        let workflow = &self.driver.workflow;
        if let Some(barrier) = barrier {
            barrier.passed().await.ok()?;
        }
        if let Some((slot, slots)) = slot.zip(workflow.0.engine.0.run_slots.as_ref()) {
            slot.get_or_try_init(|| slots.clone().acquire_owned()).await.ok()?;
        }
        if let Some(overdraft) = overdraft.filter(|_| !self.driver.is_child()) {
            workflow.0.engine.0.run_memory.room_or_turn(&overdraft).await;
        }
        let outside = Outside::Run { link: self.clone(), share: Some(share.acquire_owned().await.ok()?), memory };
        let (mut seam, end, usage) = execute(workflow, Seam::new(outside, self.driver.execution(work))).await;
        (!seam.cancelled).then(|| seam.report(end, usage))
    }
}

impl Driver {
    pub(super) fn execution(&self, work: Work) -> Execution {
        Execution::new(self.workflow.0.graph.clone(), self.own.as_ref().map(|own| own.limits.clone()), work)
    }
}

/// Runs a step again on its record. Gives how it ended, and what it published.
pub async fn replay(workflow: &Workflow, run: &crate::Name, execution: Execution) -> (End, Vec<Event>) {
    let outside = Outside::Replay { workflow: workflow.clone(), run: run.clone(), published: Vec::new() };
    let (seam, end, _) = execute(workflow, Seam::new(outside, execution)).await;
    (end, if let Outside::Replay { published, .. } = seam.outside { published } else { Vec::new() })
}

pub(super) async fn execute(Workflow(workflow): &Workflow, host: Box<Seam>) -> (Box<Seam>, End, Usage) {
    let (engine, execution) = (&workflow.engine, &host.execution);
    let step = &workflow.graph[execution.work().step];
    let plugin = &workflow.plugins[step.component];
    let events: Vec<_> = execution.work().input.iter().map(to_event).collect();
    let limits = call_limits(|limit| execution.limit(limit), execution.time_allowed());
    let call = Call { code: &plugin.code, mounts: plugin.mounts.clone(), limits, host };
    let Outcome { result, mut host, fuel, memory, time, logs } = engine.0.sandbox.run(call, &step.name, &events).await;

    let Seam { execution, halt, .. } = &mut *host;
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
            // An interpreter's frames say nothing of its script.
            failure.backtrace = if plugin.script.is_none() { fault.backtrace } else { Vec::new() };
            End::Failed(failure)
        }
    };
    match &mut end {
        End::Failed(failure) => failure.logs = logs,
        // The execution after it prints the same again.
        End::Needs(need) if !matches!(**need, Need::Wait { .. }) => {}
        _ => host.logs = logs,
    }
    (host, end, Usage::new(fuel, memory, time))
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
