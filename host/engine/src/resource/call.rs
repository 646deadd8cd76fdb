//! One call of a resource.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde_json::Value;
use stepwell_core::text::{did_you_mean, list};

use super::Secrets;
use crate::{Detail, Json, Name, StepError, Tokens, Usage};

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
    pub(crate) detail: Detail,
}

/// Where a call puts what is not its result.
#[derive(Default)]
pub(crate) struct Sink {
    /// Its tokens and its fuel.
    pub used: Mutex<Usage>,
    pub attributes: Mutex<Vec<(&'static str, Value)>>,
    pub preview: Option<Box<dyn Fn(String) + Send + Sync>>,
}

impl ResourceCall {
    /// A call that is no step's, for [`Lent::call`](crate::Lent::call).
    pub fn new(method: impl Into<String>, arguments: impl Into<Json>) -> Self {
        let (run, step, labels, sink, secrets, detail) = Default::default();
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
            detail,
        }
    }

    /// A call of another resource, on behalf of this one. Its tokens and fuel count for the same step; its attributes are dropped.
    #[must_use]
    pub fn onward(&self, method: impl Into<String>, arguments: impl Into<Json>) -> Self {
        Self { method: method.into(), arguments: arguments.into(), detail: Detail::Counts, ..self.clone() }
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
        self.sink.used.lock().tokens += tokens;
    }

    /// Adds to the run's fuel, for a resource that runs guests of its own.
    pub fn count_fuel(&self, fuel: u64) {
        *self.sink.used.lock() += Usage::new(fuel, 0, Default::default());
    }

    /// Tells the engine's observers something of this call, under its name in OpenTelemetry's conventions: a text, a
    /// number, a boolean or a list of texts. It replaces an earlier value, and null is left out.
    pub fn attribute(&self, name: &'static str, value: impl Into<Value>) {
        if self.detail == Detail::Counts {
            return;
        }
        let hide = |value| match value {
            Value::String(text) => self.secrets.hide(&text).into(),
            Value::Array(_) | Value::Object(_) => self.secrets.hide(&value.to_string()).into(),
            plain => plain,
        };
        let value = match value.into() {
            Value::Null => return,
            Value::Array(items) => items.into_iter().map(hide).collect(),
            value => hide(value),
        };
        let mut attributes = self.sink.attributes.lock();
        attributes.retain(|(other, _)| *other != name);
        attributes.push((name, value));
    }

    /// An attribute that holds a prompt, arguments or a result. It is made only if the operator has asked for those.
    pub fn content<T: std::fmt::Display>(&self, name: &'static str, text: impl FnOnce() -> T) {
        if self.detail == Detail::Content {
            self.attribute(name, text().to_string());
        }
    }
}

impl std::fmt::Debug for ResourceCall {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { method, arguments, run, step, .. } = self;
        write!(f, "ResourceCall({method}({arguments}) by {step} of {run})")
    }
}
