//! The Temporal workflow that each run is. It knows nothing of steps: it passes what has come to the activity
//! `advance`, which folds it into the machine, and starts the activities and the timer which that asks for.
//!
//! Histories are replayed on this code, so the order of its commands is part of the format.

use std::collections::{BTreeMap, VecDeque};
use std::pin::pin;
use std::task::Poll;
use std::time::{Duration, SystemTime};

use futures_util::FutureExt;
use futures_util::future::{LocalBoxFuture, poll_fn};
use stepwell::{Refusal, Status, Timestamp};
use stepwell_core::Ticket;
use temporalio_common::{MemoValues, RetryPolicy};
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::{
    ActivityCancellationType, ActivityOptions, ApplicationFailure, ContinueAsNewOptions, LocalActivityOptions,
    MemoValue, TimerOptions, WaitConditionOptions, WorkflowCancellationToken, WorkflowContext, WorkflowResult,
    WorkflowTermination,
};

use crate::cluster::causes;
use crate::packing::Packed;
use crate::wire::{Advance, Advanced, Carry, Seat, Task, TaskKind, WORKFLOW_TYPE};
use crate::worker::Activities;

/// A worker that has said nothing of an activity for this long is taken for dead.
const SILENCE: Duration = Duration::from_secs(10);
/// The engine's own limits end an activity, and a farther timer is set again.
const YEAR: Duration = Duration::from_secs(365 * 24 * 3600);
/// Far more than Temporal lets be in flight at once.
const ANSWERS_REMEMBERED: usize = 200;

type Context = WorkflowContext<Flow>;

#[workflow]
#[derive(Default)]
pub struct Flow {
    /// Each with its id.
    orders: Vec<(String, Packed)>,
    outcomes: BTreeMap<String, Option<Refusal>>,
}

#[workflow_methods]
impl Flow {
    #[run(name = "stepwell")]
    pub async fn run(context: &mut WorkflowContext<Self>, carry: Carry) -> WorkflowResult<String> {
        drive(context, carry).await
    }

    /// `order` is `News::Order`, and `id` is the same whenever it is sent again.
    #[update]
    pub async fn answer(context: &mut WorkflowContext<Self>, (id, order): (String, Packed)) -> Option<Refusal> {
        context.state_mut(|flow| flow.orders.push((id.clone(), order)));
        until(context, |flow| flow.outcomes.contains_key(&id)).await;
        context.state_mut(|flow| flow.outcomes.remove(&id).flatten())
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
    let mut listed = carry.first_status();
    loop {
        let (ids, orders) = context.state_mut(|flow| flow.new_orders(&carry.answers));
        let first_update = carry.inbox.len();
        let advance = Advance {
            seat: carry.pin.seat.clone(),
            journal: carry.journal.clone(),
            head: carry.head.clone(),
            inbox: carry.inbox.drain(..).chain(orders).collect(),
            first_update,
            is_cancelled: context.cancellation_token().is_cancelled(),
            leased: leases.iter().map(|lease| lease.key.clone()).collect(),
            lost: std::mem::take(&mut lost),
            is_draining: context.continue_as_new_suggested(),
        };
        let (is_draining, was_cancelled) = (advance.is_draining, advance.is_cancelled);
        let Advanced { piece, head, mut refused, tasks, recalled, sleep, summary, .. } =
            take_turn(context, advance).await;

        carry.advance(piece, head);
        if std::mem::replace(&mut listed, carry.head.status) != listed {
            context.upsert_memo([(WORKFLOW_TYPE, Some(MemoValue::new(carry.memo(listed, time(context)))))])?;
        }
        for (id, refusal) in ids.into_iter().zip((first_update..).map(|place| refused.remove(&place))) {
            carry.answers.extend(refusal.is_none().then(|| id.clone()));
            context.state_mut(|flow| flow.outcomes.insert(id, refusal));
        }
        carry.answers.drain(..carry.answers.len().saturating_sub(ANSWERS_REMEMBERED));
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
                    let mut memo = MemoValues::new();
                    memo.insert(WORKFLOW_TYPE, carry.memo(carry.first_status(), time(context)));
                    match context.continue_as_new(carry, ContinueAsNewOptions::builder().memo(memo).build())? {}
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

impl Flow {
    /// Takes the orders that have come, and their ids. One that was `taken` before is only acknowledged.
    fn new_orders(&mut self, taken: &VecDeque<String>) -> (Vec<String>, Vec<Packed>) {
        let (old, new): (Vec<_>, Vec<_>) = self.orders.drain(..).partition(|(id, _)| taken.contains(id));
        self.outcomes.extend(old.into_iter().map(|(id, _)| (id, None)));
        new.into_iter().unzip()
    }
}

/// If this worker cannot, the workflow task fails. That shows in the history, and any worker may then try it.
async fn take_turn(context: &Context, advance: Advance) -> Advanced {
    let once = RetryPolicy::builder().maximum_attempts(1).build();
    let options = LocalActivityOptions::builder().start_to_close_timeout(YEAR).retry_policy(once);
    let options = options.cancellation_token(WorkflowCancellationToken::new()).build();
    match context.execute_local_activity(Activities::advance, advance, options).await {
        Ok(advanced) => advanced,
        Err(error) => {
            context.force_task_fail(causes(&error));
            std::future::pending().await
        }
    }
}

fn time(context: &Context) -> Timestamp {
    let since_epoch = context.workflow_time().and_then(|now| now.duration_since(SystemTime::UNIX_EPOCH).ok());
    Timestamp(since_epoch.unwrap_or_default().as_millis() as u64)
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
