//! One call of a resource.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use stepwell_core::text::{did_you_mean, list};

use super::setting::Secrets;
use crate::{Json, Name, StepError, Tokens};

/// One call of a resource. The method and the arguments are the step's words: check them as you would a request's.
#[derive(Clone)]
#[non_exhaustive]
pub struct ResourceCall {
    /// What the step asks for.
    pub method: String,
    /// What it passes.
    pub arguments: Json,
    /// The same whenever this call is made again: on a retry, or after a crash.
    pub idempotency_key: String,
    /// The run's id.
    pub run: Name,
    /// The step that calls.
    pub step: Name,
    /// The run's labels.
    pub labels: Arc<BTreeMap<String, String>>,
    /// The step's `event_size`, in bytes. A larger result fails its call, so there is no use in reading more.
    pub result_size: u64,
    pub(crate) sink: Arc<Sink>,
    pub(crate) secrets: Secrets,
}

/// Where a call puts what is not its result.
#[derive(Default)]
pub(crate) struct Sink {
    pub tokens: Mutex<Tokens>,
    pub preview: Option<Box<dyn Fn(String) + Send + Sync>>,
}

impl ResourceCall {
    /// A call that is no step's, for [`Lent::call`](crate::Lent::call).
    pub fn new(method: impl Into<String>, arguments: impl Into<Json>) -> Self {
        let (run, step, labels, sink, secrets) = Default::default();
        let (idempotency_key, result_size) =
            (uuid::Uuid::now_v7().to_string(), crate::Limit::EventSize.default_value());
        Self {
            method: method.into(),
            arguments: arguments.into(),
            idempotency_key,
            run,
            step,
            labels,
            result_size,
            sink,
            secrets,
        }
    }

    /// A call of another resource, on behalf of this one. Its tokens count for the same step.
    #[must_use]
    pub fn onward(&self, method: impl Into<String>, arguments: impl Into<Json>) -> Self {
        Self { method: method.into(), arguments: arguments.into(), ..self.clone() }
    }

    /// The arguments as a `T`, or the error `bad-arguments`.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, StepError> {
        let misfit =
            |error| StepError::permanent("bad-arguments", format!("the arguments of `{}`: {error}", self.method));
        self.arguments.parse().map_err(misfit)
    }

    /// The error `unknown-method`, for a resource that has these.
    pub fn unknown_method<S: AsRef<str>>(&self, methods: impl IntoIterator<Item = S>) -> StepError {
        let methods: Vec<_> = methods.into_iter().map(|method| method.as_ref().to_owned()).collect();
        let (all, hint) = (list(&methods), did_you_mean(&self.method, &methods));
        StepError::permanent(
            "unknown-method",
            format!("there is no method `{}`; the methods are {all}{hint}", self.method),
        )
    }

    /// Shows the run's readers a piece of the result to come. It is not stored, and the step does not see it.
    pub fn preview(&self, text: &str) {
        if let Some(preview) = &self.sink.preview {
            preview(self.secrets.hide(text).into_owned());
        }
    }

    /// Adds to the run's usage, whether or not the call then succeeds.
    pub fn count(&self, tokens: Tokens) {
        *self.sink.tokens.lock() += tokens;
    }
}

impl std::fmt::Debug for ResourceCall {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { method, arguments, run, step, .. } = self;
        write!(f, "ResourceCall({method}({arguments}) by {step} of {run})")
    }
}
