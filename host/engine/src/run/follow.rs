//! A resource call that follows a child run: passes answers down and its news up, until it ends or can only wait.

use std::time::{Duration, Instant};

use stepwell_core::{ChildNews, Happening, Invocation, Machine};

use super::Order;
use super::child::{failed, id_of};
use super::driver::{Driver, Link};
use crate::workflow::Child;
use crate::{Ending, Error, Failure, Item, Json, Limit, Refusal, Status, StepError, Trace};

/// How often a child that shows nothing tells its parent what it has used. Children that work at once can together pass
/// the parent's budget by this much work.
const BEAT: Duration = Duration::from_millis(20);

impl Link {
    /// `None` if the child waits, and so has no result yet.
    pub(super) async fn follow(&self, child: &Child, invocation: Invocation) -> Result<Option<Json>, StepError> {
        let (parent, ticket, began) = (&self.driver, invocation.ticket, Instant::now());
        let (orders, trace) =
            (invocation.child.clone().expect("the call is of a workflow"), parent.trace_of(&invocation));
        let slot = parent.inner.lock().brood.get_or_insert_default().slots.entry(ticket.0).or_default().clone();
        let mut slot = slot.lock().await;
        let (run, is_new) = match slot.as_ref().filter(|run| run.id() == id_of(&parent.id, &invocation.idempotency_key))
        {
            Some(run) => (run.clone(), false),
            None => parent.find_or_start(child, &invocation, &orders).await?,
        };
        *slot = Some(run.clone());

        let (status, mut told) = run
            .driver
            .until(|machine| Some((machine.status(), machine.news(run.driver.graph()))))
            .await
            .map_err(failed)?;
        if orders.next.is_none() {
            told = if is_new { ChildNews::default() } else { ChildNews { waits: None, ..told } };
            self.submit(Happening::Followed { ticket, news: Box::new(told.clone()) });
        }
        let mut events = run.events_from(orders.next.unwrap_or(told.next));
        for order in orders_for(&invocation, status, is_new) {
            match run.driver.order(order).await {
                // It had this answer before a crash, or has stopped waiting for it.
                Ok(()) | Err(Error::Refused(Refusal::NotOpen(_) | Refusal::Ended)) => {}
                Err(error) => return Err(failed(error)),
            }
        }

        let (mut shown, mut beat) = (Vec::new(), tokio::time::interval(BEAT));
        beat.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        let take = |item, shown: &mut Vec<Item>| match item {
            Item::Preview(Trace { step, .. }, text) => {
                let step = format!("{}/{step}", invocation.call.resource).into();
                parent.preview(Item::Preview(Trace::new(step, trace.call, trace.attempt), text));
            }
            Item::Published { .. } | Item::Warning(_) => shown.push(item),
            _ => {}
        };
        loop {
            let has_paused = tokio::select! {
                biased;
                _ = beat.tick() => false,
                Some(entry) = events.next() => {
                    take(entry.item, &mut shown);
                    continue;
                }
                paused = run.driver.until(|machine| (machine.status() != Status::Running).then_some(())) => paused.map(|()| true).map_err(failed)?,
            };
            let look = |machine: &Machine| (machine.ending().cloned(), machine.news(run.driver.graph()));
            // A glance costs the child no sync. What it has shown is on disk already.
            let (ending, mut now) = match run.driver.glance(look).filter(|_| !has_paused) {
                Some((_, now)) => (None, ChildNews { next: 0, waits: None, ..now }),
                None => run.driver.until(|machine| Some(look(machine))).await.map_err(failed)?,
            };
            while events.position() < now.next {
                let Some(entry) = events.next().await else { break };
                take(entry.item, &mut shown);
            }
            (now.next, now.shown) = (events.position(), std::mem::take(&mut shown));
            let waits = now.waits.is_some();
            if waits || ending.is_some() || !now.shown.is_empty() || now.tally != told.tally {
                (now.micros, told.tally) = (began.elapsed().as_micros() as u64, now.tally.clone());
                if ending.is_some() || (waits && parent.keeper().is_ok()) {
                    parent.inner.lock().brood.get_or_insert_default().slots.remove(&ticket.0);
                }
                self.submit(Happening::Followed { ticket, news: Box::new(now) });
            }
            let Some(ending) = ending else {
                if waits {
                    return Ok(None);
                }
                continue;
            };
            let is_rationed = |limit| run.limit(limit) < run.driver.graph().limits.get(limit);
            return match parent.child_ended(&invocation, &ending, is_rationed) {
                Ok(result) => result.map(Some),
                Err(failure) => {
                    self.submit(Happening::Failed(failure));
                    Ok(None)
                }
            };
        }
    }
}

/// What a child that has this `status` is told when `invocation` begins to follow it.
pub fn orders_for(invocation: &Invocation, status: Status, is_new: bool) -> Vec<Order> {
    let Some(orders) = &invocation.child else { return Vec::new() };
    // Only its parent decides that a child is over. A failure is its result, unless the step is being tried again.
    let order = match status {
        Status::Failed if is_new || (orders.next.is_some() && !invocation.repeated) => None,
        Status::Failed | Status::Cancelled => Some(Order::Resume),
        // An answer has it go on too. Were it told to first, it might follow its own children in vain meanwhile.
        Status::Running | Status::Waiting if !is_new && orders.answers.is_empty() => Some(Order::Recover),
        _ => None,
    };
    let answers = orders.answers.iter().cloned();
    order.into_iter().chain(answers.map(|(request, event)| Order::Answer { event, request: Some(request) })).collect()
}

impl Driver {
    fn glance<T>(&self, look: impl FnOnce(&Machine) -> T) -> Option<T> {
        Some(look(&self.inner.lock().active.as_ref()?.machine))
    }

    /// The result of the call whose child has ended, or else the failure of this run. `is_rationed` says whether one of
    /// the child's limits was lowered to what this run had left.
    pub(super) fn child_ended(
        &self,
        invocation: &Invocation,
        ending: &Ending,
        is_rationed: impl Fn(Limit) -> bool,
    ) -> Result<Result<Json, StepError>, Box<Failure>> {
        let child = id_of(&self.id, &invocation.idempotency_key);
        Ok(match ending {
            // What ran out is the parent's, so it is the parent that ends, and can be resumed with more.
            Ending::Failed(failure)
                if let Some(limit @ (Limit::RunCalls | Limit::RunFuel)) = failure.limit
                    && is_rationed(limit) =>
            {
                let what = "the run and its children have used up their budget";
                return Err(Failure::past(limit, self.limit(limit), what));
            }
            Ending::Failed(failure) => Err(child_failed(&invocation.call.resource, &child, failure)),
            ending => {
                ending.result().ok_or_else(|| StepError::permanent("cancelled", format!("run `{child}` was cancelled")))
            }
        })
    }
}

fn child_failed(resource: &str, run: &str, failure: &Failure) -> StepError {
    let mut error = StepError::permanent("child-failed", format!("`{resource}` failed: {failure}"));
    let Failure { cause, step, kind, limit, details, .. } = failure;
    let details = serde_json::json!({ "run": run, "cause": cause, "step": step, "kind": kind, "limit": limit, "details": details });
    (error.retryable, error.details) = (failure.retryable, Some(details.into()));
    error
}
