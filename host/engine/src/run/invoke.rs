//! Makes one resource call.

use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;
use stepwell_core::{Happening, Invocation};
use tokio::time::Instant;

use super::driver::{Driver, Link};
use crate::journal::Barrier;
use crate::{Json, Limit, ResourceCall, StepError};

impl Link {
    /// Nothing is done outside until `barrier` says that all which led to it is on disk.
    pub async fn invoke(self, invocation: Invocation, barrier: Option<Barrier>) {
        if let Some(barrier) = barrier
            && barrier.passed().await.is_err()
        {
            return;
        }
        let (ticket, began) = (invocation.ticket, Instant::now());
        let result = self.driver.call_resource(invocation).await;
        let micros = began.elapsed().as_micros() as u64;
        self.submit(Happening::Returned { ticket, result, micros });
    }
}

impl Driver {
    async fn call_resource(&self, invocation: Invocation) -> Result<Json, StepError> {
        let Invocation { step, call, idempotency_key, repeated, time_left, .. } = invocation;
        let name = format!("`{}.{}`", call.resource, call.method);
        let Some(resource) = self.resource(&call.resource) else {
            return Err(StepError::permanent("denied", format!("this host has no resource `{}`", call.resource)));
        };
        if repeated && !resource.is_safe_to_repeat(&call.method) {
            let message = format!("{name} was cut off, and may or may not have happened; it is not safe to repeat");
            return Err(StepError::permanent("outcome-unknown", message));
        }
        let call = ResourceCall {
            method: call.method,
            arguments: call.arguments,
            idempotency_key,
            run: self.id.clone(),
            step: self.graph()[step].name.clone(),
            labels: self.own.as_ref().map(|own| own.labels.clone()).unwrap_or_default(),
        };
        let timeout = resource.timeout();
        match tokio::time::timeout(timeout.min(time_left), AssertUnwindSafe(resource.call(call)).catch_unwind()).await {
            Ok(Ok(result)) => result,
            // The panic's text is the host's own, and may hold what no step should see.
            Ok(Err(_)) => Err(StepError::permanent("resource-panicked", format!("{name} panicked in the host"))),
            Err(_) => {
                let timeout = Limit::Timeout.show(timeout.as_millis() as u64);
                Err(StepError::retryable("timeout", format!("{name} did not answer within {timeout}")))
            }
        }
    }
}
