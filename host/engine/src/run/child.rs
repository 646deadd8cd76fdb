//! A resource call that runs another workflow: starts the child, passes its news up and answers down, and cancels it.
//!
//! The child's id comes from the call's idempotency key, so after a crash the parent finds the same child.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use stepwell_core::{ChildNews, ChildOrders, Happening, Invocation, Machine};

use super::driver::{Driver, Inner, Link};
use super::start::Own;
use super::{Open, Order, Start};
use crate::workflow::Child;
use crate::{
    CallId, Ending, Error, Failure, Item, Json, Limit, Name, Refusal, Run, Status, StepError, Trace, Workflow,
};

/// The labels of a child run: its parent's id, and how many runs are above it.
pub const PARENT: &str = "stepwell.parent";
const DEPTH: &str = "stepwell.depth";

/// How often a child that shows nothing tells its parent what it has used. Children that work at once can together pass
/// the parent's budget by this much work.
const BEAT: Duration = Duration::from_millis(20);

/// Locked for as long as the child is being followed, so that a cancellation comes after a start that is under way.
type Slot = Arc<tokio::sync::Mutex<Option<Run>>>;

/// A run's children. With no store, this is all that keeps one that waits.
#[derive(Default)]
pub(super) struct Brood {
    slots: BTreeMap<CallId, Slot>,
    /// Cancellations that are under way. The run's ending is not reported before they are done.
    pub cancelling: u32,
}

/// What the ids of a run's children begin with.
pub fn children_of(parent: &str) -> String {
    format!("child-{:.16}-", stepwell_sandbox::Digest::of(parent.as_bytes()).to_string())
}

fn id_of(parent: &str, key: &str) -> String {
    format!("{}{key:.16}", children_of(parent))
}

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

        let (status, mut told) =
            run.driver.until(|machine| Some((machine.status(), news(machine, &run)))).await.map_err(failed)?;
        if orders.next.is_none() {
            told = if is_new { ChildNews::default() } else { ChildNews { waits: None, ..told } };
            self.submit(Happening::Followed { ticket, news: Box::new(told.clone()) });
        }
        let mut events = run.events_from(orders.next.unwrap_or(told.next));
        // Only its parent decides that a child is over. A failure is its result, unless the step is being tried again.
        let order = match status {
            Status::Failed if is_new || (orders.next.is_some() && !invocation.repeated) => None,
            Status::Failed | Status::Cancelled => Some(Order::Resume),
            Status::Running | Status::Waiting if !is_new => Some(Order::Recover),
            _ => None,
        };
        let answers =
            orders.answers.into_iter().map(|(request, event)| Order::Answer { event, request: Some(request) });
        for order in order.into_iter().chain(answers) {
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
                parent.preview(Item::Preview(Trace { step, ..trace.clone() }, text));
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
            let look = |machine: &Machine| (machine.ending().cloned(), news(machine, &run));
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
            match ending {
                // What ran out is the parent's, so it is the parent that ends, and can be resumed with more.
                Some(Ending::Failed(failure))
                    if let Some(limit @ (Limit::RunCalls | Limit::RunFuel)) = failure.limit
                        && run.limit(limit) < run.driver.graph().limits.get(limit) =>
                {
                    let what = "the run and its children have used up their budget";
                    self.submit(Happening::Failed(Failure::past(limit, parent.limit(limit), what)));
                    return Ok(None);
                }
                Some(Ending::Failed(failure)) => return Err(child_failed(&invocation.call.resource, &run, &failure)),
                Some(Ending::Cancelled) => {
                    return Err(StepError::permanent("cancelled", format!("run `{}` was cancelled", run.id())));
                }
                Some(completed) => return Ok(completed.result()),
                None if waits => return Ok(None),
                None => {}
            }
        }
    }
}

fn news(machine: &Machine, run: &Run) -> ChildNews {
    let graph = run.driver.graph();
    let waits = (machine.status() == Status::Waiting).then(|| {
        let mut requests = machine.requests(graph);
        for request in requests.iter_mut().filter(|request| request.schemas.is_empty()) {
            let schema = |kind: &Name| Some((kind.clone(), graph.kinds.get(kind)?.schema()?.clone()));
            request.schemas = request.answers.iter().filter_map(schema).collect();
        }
        (requests, machine.next_timer())
    });
    ChildNews { next: machine.shown(), tally: machine.tally(), waits, ..ChildNews::default() }
}

fn failed(error: Error) -> StepError {
    match error {
        Error::Input(reason) => StepError::permanent("bad-arguments", reason),
        error => StepError::retryable("unavailable", error.to_string()),
    }
}

fn child_failed(resource: &str, run: &Run, failure: &Failure) -> StepError {
    let mut error = StepError::permanent("child-failed", format!("`{resource}` failed: {failure}"));
    let Failure { cause, step, kind, limit, details, .. } = failure;
    let details = serde_json::json!({ "run": run.id(), "cause": cause, "step": step, "kind": kind, "limit": limit, "details": details });
    (error.retryable, error.details) = (failure.retryable, Some(details.into()));
    error
}

impl Driver {
    pub(super) fn is_child(&self) -> bool {
        self.own.as_ref().is_some_and(|own| own.labels.contains_key(PARENT))
    }

    /// A child is acted on through its parent, which would otherwise take answers for questions that are closed. One
    /// whose parent has ended or is gone is nobody's.
    pub(super) async fn check_not_followed(&self) -> Result<(), Error> {
        let Some(parent) = self.own.as_ref().and_then(|own| own.labels.get(PARENT)) else { return Ok(()) };
        match self.workflow.0.engine.run(parent).await?.map(|parent| parent.status) {
            Some(Status::Running | Status::Waiting) => Err(Error::Unavailable(format!(
                "run `{}` is a child of `{parent}`. Answer, resume or cancel that one",
                self.id
            ))),
            _ => Ok(()),
        }
    }

    fn glance<T>(&self, look: impl FnOnce(&Machine) -> T) -> Option<T> {
        Some(look(&self.inner.lock().active.as_ref()?.machine))
    }

    /// Also says whether it is new.
    async fn find_or_start(
        &self,
        child: &Child,
        call: &Invocation,
        orders: &ChildOrders,
    ) -> Result<(Run, bool), StepError> {
        if call.call.method != "run" {
            return Err(
                crate::ResourceCall::new(&call.call.method, call.call.arguments.clone()).unknown_method(["run"])
            );
        }
        let mut own = Box::new(Own {
            labels: self.own.as_ref().map(|own| own.labels.clone()).unwrap_or_default(),
            ..Own::default()
        });
        let depth = own.labels.get(DEPTH).and_then(|depth| depth.parse().ok()).unwrap_or(0u64) + 1;
        if depth > self.limit(Limit::ChildDepth) {
            let failure = Failure::past(Limit::ChildDepth, self.limit(Limit::ChildDepth), "workflows nest too deeply");
            return Err(StepError::permanent("limit", failure.message));
        }
        Arc::make_mut(&mut own.labels)
            .extend([(PARENT.into(), self.id.to_string()), (DEPTH.into(), depth.to_string())]);
        let (workflow, id) =
            (child.load(&self.workflow.0.engine, &[]).await.map_err(failed)?, id_of(&self.id, &call.idempotency_key));
        // What `--limit` and the run's own limits say holds for its children too.
        let given = self.workflow.0.manifest.forced.iter().chain(self.own.iter().flat_map(|own| own.limits.iter()));
        given.filter(|(limit, _)| !limit.is_for_host()).for_each(|(limit, value)| own.set_limit(limit, value));
        let stored = self.stored_child(workflow, &id).await.map_err(failed)?;
        let used = match &stored {
            Some(run) => run.report().await.map_err(failed)?.usage,
            None => Default::default(),
        };
        for (limit, most) in [
            (Limit::RunCalls, orders.budget.calls.saturating_add(used.calls)),
            (Limit::RunFuel, orders.budget.fuel.saturating_add(used.fuel)),
            (Limit::RunMemory, orders.budget.memory),
            (Limit::ChildDepth, self.limit(Limit::ChildDepth)),
        ] {
            own.set_limit(limit, most.min(super::start::run_limit(workflow, Some(&own), limit)));
        }
        // A handle that is dropped leaves the engine, so the next one has these limits.
        let is_new = stored.is_none();
        drop(stored);
        if is_new && orders.next.is_some() {
            let message =
                format!("its child run `{id}` is not in this store, and starting it again would repeat what it did");
            return Err(StepError::permanent("child-lost", message));
        }
        let run = match is_new {
            true => Start::new(workflow.clone(), &call.call.arguments).id(&id).owning(own).await,
            false => Open::new(&workflow.0.engine, Some(workflow), &id, Some(own)).await,
        };
        Ok((run.map_err(failed)?, is_new))
    }

    async fn stored_child(&self, workflow: &Workflow, id: &str) -> Result<Option<Run>, Error> {
        let Ok(keeper) = self.keeper() else { return Ok(None) };
        match keeper.find(id) {
            Some(driver) => Ok(Some(Run::new(driver))),
            None => match workflow.open(id).await {
                Err(Error::UnknownRun(_)) => Ok(None),
                run => run.map(Some),
            },
        }
    }

    /// Cancels the child of `call`, wherever it is.
    pub(super) fn abandon(self: &Arc<Self>, brood: &mut Brood, call: CallId, resource: Name, key: String) {
        brood.cancelling += 1;
        let (parent, slot) = (self.clone(), brood.slots.remove(&call).unwrap_or_default());
        let cancel = async move {
            let run = match (slot.lock().await.take(), parent.child(&resource)) {
                (None, Some(child)) if let Ok(workflow) = child.load(&parent.workflow.0.engine, &[]).await => {
                    parent.stored_child(workflow, &id_of(&parent.id, &key)).await.ok().flatten()
                }
                (run, _) => run,
            };
            // If the store fails, the child stops as its parent does.
            if let Some(run) = run {
                run.driver.order(Order::Cancel).await.ok();
                run.driver.children_cancelled().await;
            }
            parent.inner.lock().brood.get_or_insert_default().cancelling -= 1;
            parent.changed.notify_waiters();
        };
        self.runtime.spawn(cancel);
    }

    /// Waits until the children that it has abandoned are cancelled.
    pub(super) async fn children_cancelled(&self) {
        loop {
            let changed = self.changed.notified();
            if !self.inner.lock().is_cancelling() {
                return;
            }
            changed.await;
        }
    }
}

impl Inner {
    pub fn is_cancelling(&self) -> bool {
        self.brood.as_ref().is_some_and(|brood| brood.cancelling > 0)
    }
}
