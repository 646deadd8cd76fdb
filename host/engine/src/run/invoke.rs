//! Makes one resource call.

use std::sync::Arc;

use stepwell_core::{Happening, Invocation};
use tokio::time::Instant;

use super::driver::{Driver, Link};
use super::observe::as_origin;
use crate::journal::Barrier;
use crate::resource::{Lent, Opened, Sink};
use crate::workflow::Child;
use crate::{Item, Json, Limit, ResourceCall, StepError, Trace};

/// The error of a resource call that outlasts its run's `run_timeout`.
pub fn out_of_time() -> StepError {
    StepError::retryable("timeout", "the run's time ran out")
}

impl Link {
    /// Nothing is done outside until `barrier` says that all which led to it is on disk.
    pub async fn invoke(self, invocation: Invocation, barrier: Option<Barrier>) {
        if let Some(barrier) = barrier
            && barrier.passed().await.is_err()
        {
            return;
        }
        let (ticket, time_left, began) = (invocation.ticket, invocation.time_left, Instant::now());
        let (driver, trace) = (Arc::downgrade(&self.driver), self.driver.trace_of(&invocation));
        let preview = move |text| {
            driver
                .upgrade()
                .iter()
                .for_each(|driver| driver.preview(Item::Preview(trace.clone(), String::clone(&text))))
        };
        let sink = Arc::new(Sink { preview: Some(Box::new(preview)), ..Sink::default() });
        let watched = self.driver.watch(&invocation, &sink);
        let call = async {
            match self.driver.child(&invocation.call.resource).filter(|_| invocation.child.is_some()) {
                // Boxed, because it is large and most calls never need it.
                Some(child) => {
                    Box::pin(as_origin(watched.as_deref(), self.follow(child, invocation))).await.transpose()
                }
                None => Some(self.driver.call_resource(invocation, sink.clone()).await),
            }
        };
        let result = tokio::time::timeout(time_left, call).await.unwrap_or_else(|_| Some(Err(out_of_time())));
        if let Some(mut watched) = watched {
            watched.finish(result.as_ref());
        }
        if let Some(result) = result {
            let used = *sink.used.lock();
            self.submit(Happening::returned(ticket, result, began.elapsed().as_micros() as u64, used));
        }
    }
}

impl Driver {
    /// The run's own, the engine's, or else the manifest's.
    pub(super) fn resource(&self, name: &str) -> Option<&Lent> {
        let (own, workflow) = (self.own.as_ref().and_then(|own| own.resources.get(name)), &self.workflow.0);
        own.or_else(|| workflow.engine.0.resources.get(name)).or_else(|| match workflow.declared.get(name) {
            Some(Ok(Opened::Lent(lent))) => Some(lent),
            _ => None,
        })
    }

    pub(super) fn child(&self, name: &str) -> Option<&Arc<Child>> {
        match self.workflow.0.declared.get(name) {
            Some(Ok(Opened::Child(child))) if self.resource(name).is_none() => Some(child),
            _ => None,
        }
    }

    pub(super) fn trace_of(&self, invocation: &Invocation) -> Trace {
        Trace::new(self.graph()[invocation.step].name.clone(), invocation.ticket.0, invocation.attempt)
    }

    pub(super) fn preview(&self, item: Item) {
        self.inner.lock().log.live(item);
        self.changed.notify_waiters();
    }

    pub(super) async fn call_resource(&self, invocation: Invocation, sink: Arc<Sink>) -> Result<Json, StepError> {
        let Invocation { step, call, idempotency_key, repeated, .. } = invocation;
        let name = format!("`{}.{}`", call.resource, call.method);
        let Some(resource) = self.resource(&call.resource) else {
            return Err(match self.workflow.0.declared.get(&*call.resource) {
                Some(Ok(Opened::Absent(error))) => StepError::permanent(
                    "not-configured",
                    format!("the resource `{}` is left out: {error}", call.resource),
                ),
                _ => StepError::permanent("denied", format!("this host has no resource `{}`", call.resource)),
            });
        };
        if repeated && !resource.is_safe_to_repeat(&call.method) {
            let message = format!("{name} was cut off, and may or may not have happened; it is not safe to repeat");
            return Err(StepError::permanent("outcome-unknown", message));
        }
        let own_limits = self.own.as_ref().map(|own| own.limits.clone()).unwrap_or_default();
        let call = ResourceCall {
            method: call.method,
            arguments: call.arguments,
            idempotency_key,
            run: self.id.clone(),
            step: self.graph()[step].name.clone(),
            labels: self.own.as_ref().map(|own| own.labels.clone()).unwrap_or_default(),
            result_size: self.graph().limit(step, Limit::EventSize, &own_limits),
            sink,
            detail: self.workflow.0.engine.0.detail,
            secrets: Default::default(),
        };
        resource.call_as(&name, call).await
    }
}
