//! The children of a run: finding or starting each within its parent's budgets, and cancelling it.
//!
//! The child's id comes from the call's idempotency key, so after a crash the parent finds the same child.

use std::collections::BTreeMap;
use std::sync::Arc;

use stepwell_core::{Budget, ChildOrders, Invocation};

use super::driver::{Driver, Inner};
use super::start::Own;
use super::{Open, Order, Start};
use crate::workflow::Child;
use crate::{CallId, Error, Failure, Limit, Name, Run, Status, StepError, Usage, Workflow};

/// The label of a child run that has its parent's id.
pub const PARENT: &str = "stepwell.parent";
/// The one that has how many runs are above it.
const DEPTH: &str = "stepwell.depth";

/// Locked for as long as the child is being followed, so that a cancellation comes after a start that is under way.
type Slot = Arc<tokio::sync::Mutex<Option<Run>>>;

/// A run's children. With no store, this is all that keeps one that waits.
#[derive(Default)]
pub(super) struct Brood {
    pub slots: BTreeMap<CallId, Slot>,
    /// Cancellations that are under way. The run's ending is not reported before they are done.
    pub cancelling: u32,
}

/// What the ids of a run's children begin with.
pub fn children_of(parent: &str) -> String {
    format!("child-{:.16}-", stepwell_sandbox::Digest::of(parent.as_bytes()).to_string())
}

/// The id of the child that a resource call with this idempotency `key` starts.
pub fn id_of(parent: &str, key: &str) -> String {
    format!("{}{key:.16}", children_of(parent))
}

/// The error of a call whose child was followed before, and is gone.
pub fn lost(id: &str) -> StepError {
    let message = format!("its child run `{id}` is not in this store, and starting it again would repeat what it did");
    StepError::permanent("child-lost", message)
}

/// The error of a call whose child cannot be started or reached.
pub fn failed(error: Error) -> StepError {
    match error {
        Error::Input(reason) => StepError::permanent("bad-arguments", reason),
        error => StepError::retryable("unavailable", error.to_string()),
    }
}

/// The error for acting on a child whose parent still follows it.
pub fn followed(child: &str, parent: &str) -> Error {
    Error::Unavailable(format!("run `{child}` is a child of `{parent}`. Answer, resume or cancel that one"))
}

impl Driver {
    pub(super) fn is_child(&self) -> bool {
        self.own.as_ref().is_some_and(|own| own.labels.contains_key(PARENT))
    }

    /// A child is acted on through its parent, which would otherwise take answers for questions that are closed. One
    /// whose parent has ended or is gone is nobody's.
    pub(super) async fn check_not_followed(&self) -> Result<(), Error> {
        let Some(parent) = self.own.as_ref().and_then(|own| own.labels.get(PARENT)) else { return Ok(()) };
        match self.workflow.0.engine.run_info(parent).await?.map(|parent| parent.status) {
            Some(Status::Running | Status::Waiting) => Err(followed(&self.id, parent)),
            _ => Ok(()),
        }
    }

    /// The workflow of the child that `call` asks for, and the labels and limits that it has from its parent.
    pub(super) async fn conceive<'a>(
        &'a self,
        child: &'a Child,
        call: &Invocation,
    ) -> Result<(&'a Workflow, Box<Own>), StepError> {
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
        // What `--limit` and the run's own limits say holds for its children too.
        self.given_limits().for_each(|(limit, value)| own.set_limit(limit, value));
        Ok((child.load(&self.workflow.0.engine, &[]).await.map_err(failed)?, own))
    }

    /// The limits that were forced on its workflow or given to it alone, the stronger last.
    pub(super) fn given_limits(&self) -> impl Iterator<Item = (Limit, u64)> {
        let given = self.workflow.0.manifest.forced.iter().chain(self.own.iter().flat_map(|own| own.limits.iter()));
        given.filter(|(limit, _)| !limit.is_for_host())
    }

    /// Holds a child that has `used` so much to what its parent has `left`.
    pub(super) fn ration(&self, workflow: &Workflow, own: &mut Own, left: Budget, used: Usage) {
        for (limit, most) in [
            (Limit::RunCalls, left.calls.saturating_add(used.calls)),
            (Limit::RunFuel, left.fuel.saturating_add(used.fuel)),
            (Limit::RunMemory, left.memory),
            (Limit::ChildDepth, self.limit(Limit::ChildDepth)),
        ] {
            own.set_limit(limit, most.min(super::start::run_limit(workflow, Some(own), limit)));
        }
    }

    /// Also says whether it is new.
    pub(super) async fn find_or_start(
        &self,
        child: &Child,
        call: &Invocation,
        orders: &ChildOrders,
    ) -> Result<(Run, bool), StepError> {
        let ((workflow, mut own), id) = (self.conceive(child, call).await?, id_of(&self.id, &call.idempotency_key));
        let stored = self.stored_child(workflow, &id).await.map_err(failed)?;
        let used = match &stored {
            Some(run) => run.report().await.map_err(failed)?.usage,
            None => Default::default(),
        };
        self.ration(workflow, &mut own, orders.budget, used);
        // A handle that is dropped leaves the engine, so the next one has these limits.
        let is_new = stored.is_none();
        drop(stored);
        if is_new && orders.next.is_some() {
            return Err(lost(&id));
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
            let (engine, id) = (&parent.workflow.0.engine, id_of(&parent.id, &key));
            let run = match (slot.lock().await.take(), parent.child(&resource)) {
                (None, Some(child))
                    if let Ok(workflow) = child.load(engine, &[]).await
                        && let Ok(run) = parent.stored_child(workflow, &id).await =>
                {
                    run
                }
                // Today's manifests no longer lead to it, but the store has its code.
                (None, _) => engine.open(&id).await.ok(),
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
