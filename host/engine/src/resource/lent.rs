//! A resource whose type is forgotten, with all that the engine does around each of its calls.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::Secrets;
use super::{Resource, ResourceCall};
use crate::{Json, Limit, StepError};

/// A resource that is ready to be called. Cloning it is cheap.
#[derive(Clone)]
pub struct Lent(pub(super) Arc<Held>);

pub(super) struct Held {
    pub resource: Box<dyn Erased>,
    pub secrets: Secrets,
    /// What its table says, in place of its own.
    pub timeout: Option<Duration>,
    pub max_calls: Option<u64>,
}

pub(super) trait Erased: Send + Sync {
    fn call(&self, call: ResourceCall) -> BoxFuture<'_, Result<Json, StepError>>;
    fn probe(&self) -> BoxFuture<'_, Result<Json, StepError>>;
    fn timeout(&self) -> Duration;
    fn max_calls(&self, method: &str) -> u64;
    fn is_safe_to_repeat(&self, method: &str) -> bool;
}

impl<R: Resource> Erased for R {
    fn call(&self, call: ResourceCall) -> BoxFuture<'_, Result<Json, StepError>> {
        // Inside the future, so that a panic before its first poll is caught with the others.
        Box::pin(async move { Resource::call(self, call).await })
    }

    fn probe(&self) -> BoxFuture<'_, Result<Json, StepError>> {
        Box::pin(async move { Ok(serde_json::Value::from(Resource::probe(self).await?).into()) })
    }

    fn timeout(&self) -> Duration {
        Resource::timeout(self)
    }

    fn max_calls(&self, method: &str) -> u64 {
        Resource::max_calls(self, method)
    }

    fn is_safe_to_repeat(&self, method: &str) -> bool {
        Resource::is_safe_to_repeat(self, method)
    }
}

impl Lent {
    pub(super) fn new(resource: impl Resource) -> Self {
        Self(Arc::new(Held {
            resource: Box::new(resource),
            secrets: Secrets::default(),
            timeout: None,
            max_calls: None,
        }))
    }

    /// Makes one call, within the resource's timeout and with its secrets hidden. Nothing is recorded.
    pub async fn call(&self, call: ResourceCall) -> Result<Json, StepError> {
        self.call_as(&format!("`{}`", call.method), call).await
    }

    /// As [`Resource::probe`].
    pub async fn probe(&self) -> Result<String, StepError> {
        Ok(self
            .guard("it", self.0.resource.probe(), StepError::retryable("timeout", ""))
            .await?
            .parse()
            .unwrap_or_default())
    }

    pub(crate) async fn call_as(&self, name: &str, mut call: ResourceCall) -> Result<Json, StepError> {
        call.secrets = self.0.secrets.clone();
        let late = match self.is_safe_to_repeat(&call.method) {
            true => StepError::retryable("timeout", ""),
            false => {
                StepError::permanent("outcome-unknown", ". It may or may not have happened, and is not safe to repeat")
            }
        };
        self.guard(name, self.0.resource.call(call), late).await
    }

    async fn guard(
        &self,
        name: &str,
        work: BoxFuture<'_, Result<Json, StepError>>,
        mut late: StepError,
    ) -> Result<Json, StepError> {
        let timeout = self.0.timeout.unwrap_or_else(|| self.0.resource.timeout());
        match tokio::time::timeout(timeout, AssertUnwindSafe(work).catch_unwind()).await {
            Ok(Ok(result)) => self.0.secrets.hide_in(result),
            // The panic's text is the host's own, and may hold what no step should see.
            Ok(Err(_)) => Err(StepError::permanent("resource-panicked", format!("{name} panicked in the host"))),
            Err(_) => {
                let timeout = Limit::Timeout.show(timeout.as_millis() as u64);
                late.message.insert_str(0, &format!("{name} did not answer within {timeout}"));
                Err(late)
            }
        }
    }

    pub(crate) fn max_calls(&self, method: &str) -> u64 {
        self.0.max_calls.unwrap_or_else(|| self.0.resource.max_calls(method))
    }

    pub(crate) fn is_safe_to_repeat(&self, method: &str) -> bool {
        self.0.resource.is_safe_to_repeat(method)
    }
}

impl std::fmt::Debug for Lent {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Lent")
    }
}
