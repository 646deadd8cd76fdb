//! The Temporal workflow that each run is. It knows nothing of steps: it passes what has come to the activity
//! `advance`, which folds it into the machine, and starts the activities and the timer which that asks for.
//!
//! Histories are replayed on this code, so the order of its commands is part of the format.

use std::collections::BTreeMap;
use std::pin::pin;
use std::task::Poll;
use std::time::{Duration, SystemTime};

use futures_util::FutureExt;
use futures_util::future::{LocalBoxFuture, poll_fn};
use stepwell::{Refusal, Status, Timestamp};
use stepwell_core::Ticket;
use temporalio_common::RetryPolicy;
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::{
    ActivityCancellationType, ActivityOptions, ApplicationFailure, LocalActivityOptions, MemoValue, TimerOptions,
    WaitConditionOptions, WorkflowCancellationToken, WorkflowContext, WorkflowResult, WorkflowTermination,
};

use crate::packing::Packed;
use crate::wire::{Advance, Advanced, Carry, Seat, Task, TaskKind, WORKFLOW_TYPE};
use crate::worker::Activities;

/// A worker that has said nothing of an activity for this long is taken for dead.
const SILENCE: Duration = Duration::from_secs(10);
/// The engine's own limits end an activity, and a farther timer is set again.
const YEAR: Duration = Duration::from_secs(365 * 24 * 3600);

type Context = WorkflowContext<Flow>;

#[workflow]
#[derive(Default)]
pub struct Flow {
    /// Each with its number.
    orders: Vec<(u64, Packed)>,
    last_order: u64,
    outcomes: BTreeMap<u64, Option<Refusal>>,
}

#[workflow_methods]
impl Flow {
    #[run(name = "stepwell")]
    pub async fn run(context: &mut WorkflowContext<Self>, carry: Carry) -> WorkflowResult<String> {
        drive(context, carry).await
    }

    /// `order` is `News::Order`.
    #[update]
    pub async fn answer(context: &mut WorkflowContext<Self>, order: Packed) -> Option<Refusal> {
        let number = context.state_mut(|flow| {
            flow.last_order += 1;
            flow.orders.push((flow.last_order, order));
            flow.last_order
        });
        until(context, |flow| flow.outcomes.contains_key(&number)).await;
        context.state_mut(|flow| flow.outcomes.remove(&number).flatten())
    }
}

/// A pending activity or timer. It has a token of its own, because cancelling a run is for its machine to do.
struct Pending<'a, K, T> {
    key: K,
    token: WorkflowCancellationToken,
    done: LocalBoxFuture<'a, T>,
}

type Lease<'a> = Pending<'a, Vec<Ticket>, Option<Packed>>;

async fn drive(context: &Context, mut carry: Carry) -> WorkflowResult<String> {
    let (mut leases, mut timer) = (Vec::<Lease>::new(), None::<Pending<Timestamp, ()>>);
    let (mut lost, mut cancelled) = (Vec::new(), pin!(context.cancelled().map(drop).fuse()));
    loop {
        let (numbers, orders): (Vec<_>, Vec<_>) = context.state_mut(|flow| flow.orders.drain(..).unzip());
        let first_order = carry.inbox.len();
        let advance = Advance {
            seat: carry.pin.seat.clone(),
            journal: carry.journal.clone(),
            head: carry.head.clone(),
            inbox: carry.inbox.drain(..).chain(orders).collect(),
            is_cancelled: context.cancellation_token().is_cancelled(),
            leased: leases.iter().map(|lease| lease.key.clone()).collect(),
            lost: std::mem::take(&mut lost),
            is_draining: context.continue_as_new_suggested(),
        };
        let (is_draining, was_cancelled, before) = (advance.is_draining, advance.is_cancelled, carry.head.status);
        let options = LocalActivityOptions::builder().start_to_close_timeout(YEAR).retry_policy(retries());
        let options = options.cancellation_token(WorkflowCancellationToken::new()).build();
        let Advanced { piece, head, mut refused, tasks, recalled, sleep, summary, .. } =
            context.execute_local_activity(Activities::advance, advance, options).await?;

        carry.advance(piece, head);
        if carry.head.status != before {
            let since_epoch = context.workflow_time().and_then(|now| now.duration_since(SystemTime::UNIX_EPOCH).ok());
            let memo = carry.memo(Timestamp(since_epoch.unwrap_or_default().as_millis() as u64));
            context.upsert_memo([(WORKFLOW_TYPE, Some(MemoValue::new(memo)))])?;
        }
        let outcomes = numbers.into_iter().zip(first_order..).map(|(number, place)| (number, refused.remove(&place)));
        context.state_mut(|flow| flow.outcomes.extend(outcomes));
        recalled.into_iter().for_each(|place| leases[place].token.cancel());
        let is_alone = leases.is_empty() && tasks.len() == 1;
        leases.extend(tasks.into_iter().map(|task| lease(context, &carry.pin.seat, task, is_alone)));
        if carry.head.wakes != timer.as_ref().map(|timer| timer.key) {
            timer.take().iter().for_each(|timer| timer.token.cancel());
            timer = carry.head.wakes.map(|wakes| ring(context, wakes, sleep));
        }

        let is_over = carry.head.has_ended() && !carry.head.owes;
        if leases.is_empty() && (is_over || is_draining) {
            until(context, |flow| flow.outcomes.is_empty()).await;
            let is_cancelled = context.cancellation_token().is_cancelled();
            if context.state(|flow| !flow.orders.is_empty()) || is_cancelled != was_cancelled {
                continue;
            }
            return match carry.head.status {
                _ if !is_over => {
                    carry.earlier = Some(context.run_id().into());
                    match context.continue_as_new(carry, Default::default())? {}
                }
                Status::Completed => Ok(summary),
                Status::Cancelled => Err(WorkflowTermination::cancelled()),
                _ => Err(ApplicationFailure::non_retryable(summary).into()),
            };
        }

        let mut ordered = pin!(until(context, |flow| !flow.orders.is_empty()));
        // All are polled, in one order, so that a replay finds the same ones ready.
        poll_fn(|task| {
            let pending = leases.len();
            leases.retain_mut(|lease| match lease.done.poll_unpin(task) {
                Poll::Pending => true,
                Poll::Ready(news) => {
                    news.map_or_else(|| lost.append(&mut lease.key), |news| carry.inbox.push(news));
                    false
                }
            });
            let has_rung = timer.take_if(|timer| timer.done.poll_unpin(task).is_ready()).is_some();
            let is_told = cancelled.poll_unpin(task).is_ready() | ordered.poll_unpin(task).is_ready();
            if leases.len() < pending || has_rung || is_told { Poll::Ready(()) } else { Poll::Pending }
        })
        .await;
    }
}

/// Without end: a step's own failure is a result, so an activity fails only if its worker cannot do the job.
fn retries() -> RetryPolicy {
    let policy = RetryPolicy::builder().initial_interval(Duration::from_millis(50)).backoff_coefficient(1.2);
    policy.maximum_interval(Duration::from_secs(30)).build()
}

fn lease<'a>(
    context: &'a Context,
    seat: &Seat,
    Task { kind, tickets, summary, job }: Task,
    is_alone: bool,
) -> Lease<'a> {
    let (token, input) = (WorkflowCancellationToken::new(), (seat.clone(), job));
    let options = ActivityOptions::with_start_to_close_timeout(YEAR)
        .heartbeat_timeout(SILENCE)
        .retry_policy(retries())
        .summary(summary)
        .cancellation_token(token.clone())
        // A child is cancelled only once nothing can still be starting it.
        .cancellation_type(match kind {
            TaskKind::Follow => ActivityCancellationType::WaitCancellationCompleted,
            _ => ActivityCancellationType::TryCancel,
        })
        // This worker can take it with no wait in the queue, but should share several with the others.
        .do_not_eagerly_execute(!is_alone)
        .build();
    let done = match kind {
        TaskKind::Execute => context.execute_activity(Activities::execute, input, options).boxed_local(),
        TaskKind::Invoke => context.execute_activity(Activities::invoke, input, options).boxed_local(),
        TaskKind::Follow => context.execute_activity(Activities::follow, input, options).boxed_local(),
        TaskKind::Abandon => context.execute_activity(Activities::abandon, input, options).boxed_local(),
    };
    Pending { key: tickets, token, done: done.map(Result::ok).boxed_local() }
}

fn ring(context: &Context, wakes: Timestamp, sleep: u64) -> Pending<'_, Timestamp, ()> {
    let token = WorkflowCancellationToken::new();
    let timer = TimerOptions::builder(Duration::from_millis(sleep.max(1)).min(YEAR)).cancellation_token(token.clone());
    Pending { key: wakes, token, done: context.timer(timer.build()).map(drop).boxed_local() }
}

async fn until(context: &Context, holds: impl FnMut(&Flow) -> bool) {
    let uncancelled = WaitConditionOptions::builder().cancellation_token(WorkflowCancellationToken::new()).build();
    context.wait_condition_with_options(holds, uncancelled).await.ok();
}
