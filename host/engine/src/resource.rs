//! What the host lends to steps: their only way to act on the world.

use std::any::Any;
use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use serde::Serialize;
use serde::de::DeserializeOwned;
use stepwell_core::text::{did_you_mean, list};

use crate::{Json, Name, StepError};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
const DEFAULT_MAX_CALLS: u64 = 100_000;

/// Something that a step can call by name, if its component was granted it. [`Methods`] makes one from closures.
///
/// Each result is recorded, so a step that runs again after a wait or a conflict does not repeat the call.
pub trait Resource: Send + Sync + 'static {
    /// Makes one call. The future is dropped if the call times out or is no longer wanted.
    fn call(&self, call: ResourceCall) -> impl Future<Output = Result<Json, StepError>> + Send;

    /// After this the step gets the retryable error `timeout`. Defaults to 60 s.
    fn timeout(&self) -> Duration {
        DEFAULT_TIMEOUT
    }

    /// The most calls since a run's start or its last answer from outside. Defaults to 100,000.
    fn max_calls(&self) -> u64 {
        DEFAULT_MAX_CALLS
    }

    /// Whether a call that was cut off may be made again when its run is resumed. If not, the step gets the error
    /// `outcome-unknown`. Defaults to true.
    fn is_safe_to_repeat(&self, _method: &str) -> bool {
        true
    }
}

/// One call of a resource. The method and the arguments are the step's words: check them as you would a request's.
#[derive(Clone, Debug)]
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
}

type Method = Box<dyn Fn(ResourceCall) -> BoxFuture<'static, Result<Json, StepError>> + Send + Sync>;

/// A resource made of async closures with typed arguments.
///
/// A closure's error reaches the step as a retryable one of the kind `error`, unless it is a [`StepError`].
#[must_use]
pub struct Methods {
    methods: BTreeMap<String, Method>,
    timeout: Duration,
    max_calls: u64,
    unsafe_to_repeat: Vec<String>,
}

impl Default for Methods {
    fn default() -> Self {
        Self {
            methods: BTreeMap::new(),
            timeout: DEFAULT_TIMEOUT,
            max_calls: DEFAULT_MAX_CALLS,
            unsafe_to_repeat: vec![],
        }
    }
}

impl Methods {
    /// A resource with no methods yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a method.
    pub fn on<A, T, E, F>(self, name: &str, method: impl Fn(A) -> F + Send + Sync + 'static) -> Self
    where
        A: DeserializeOwned,
        T: Serialize,
        E: Display + 'static,
        F: Future<Output = Result<T, E>> + Send + 'static,
    {
        self.on_call(name, move |arguments, _| method(arguments))
    }

    /// Adds a method that also wants the idempotency key, the run or its labels.
    pub fn on_call<A, T, E, F>(
        mut self,
        name: &str,
        method: impl Fn(A, ResourceCall) -> F + Send + Sync + 'static,
    ) -> Self
    where
        A: DeserializeOwned,
        T: Serialize,
        E: Display + 'static,
        F: Future<Output = Result<T, E>> + Send + 'static,
    {
        let method: Method = Box::new(move |call| {
            let misfit =
                |error| StepError::permanent("bad-arguments", format!("the arguments of `{}`: {error}", call.method));
            let pending = call.arguments.parse().map_err(misfit).map(|arguments| method(arguments, call));
            Box::pin(async move {
                let result = pending?.await.map_err(|error| {
                    let own = (&error as &dyn Any).downcast_ref::<StepError>().cloned();
                    own.unwrap_or_else(|| StepError::retryable("error", format!("{error:#}")))
                })?;
                Json::new(&result).map_err(|error| StepError::permanent("bad-result", error.to_string()))
            })
        });
        self.methods.insert(name.into(), method);
        self
    }

    /// Sets [`Resource::timeout`].
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Sets [`Resource::max_calls`].
    pub fn with_max_calls(self, max_calls: u64) -> Self {
        Self { max_calls, ..self }
    }

    /// Makes [`Resource::is_safe_to_repeat`] false for `method`.
    pub fn unsafe_to_repeat(mut self, method: &str) -> Self {
        self.unsafe_to_repeat.push(method.into());
        self
    }
}

impl Resource for Methods {
    async fn call(&self, call: ResourceCall) -> Result<Json, StepError> {
        let Some(method) = self.methods.get(&call.method) else {
            let (all, hint) = (list(self.methods.keys()), did_you_mean(&call.method, self.methods.keys()));
            let message = format!("there is no method `{}`; the methods are {all}{hint}", call.method);
            return Err(StepError::permanent("unknown-method", message));
        };
        method(call).await
    }

    fn timeout(&self) -> Duration {
        self.timeout
    }

    fn max_calls(&self) -> u64 {
        self.max_calls
    }

    fn is_safe_to_repeat(&self, method: &str) -> bool {
        self.unsafe_to_repeat.iter().all(|name| name != method)
    }
}

/// A [`Resource`] whose type is forgotten.
pub(crate) trait Lent: Send + Sync {
    fn call(&self, call: ResourceCall) -> BoxFuture<'_, Result<Json, StepError>>;
    fn timeout(&self) -> Duration;
    fn max_calls(&self) -> u64;
    fn is_safe_to_repeat(&self, method: &str) -> bool;
}

impl<R: Resource> Lent for R {
    fn call(&self, call: ResourceCall) -> BoxFuture<'_, Result<Json, StepError>> {
        // Inside the future, so that a panic before its first poll is caught with the others.
        Box::pin(async move { Resource::call(self, call).await })
    }

    fn timeout(&self) -> Duration {
        Resource::timeout(self)
    }

    fn max_calls(&self) -> u64 {
        Resource::max_calls(self)
    }

    fn is_safe_to_repeat(&self, method: &str) -> bool {
        Resource::is_safe_to_repeat(self, method)
    }
}

#[derive(Clone, Default)]
pub(crate) struct Resources(BTreeMap<String, Arc<dyn Lent>>);

impl Resources {
    pub fn insert(&mut self, name: &str, resource: impl Resource) {
        self.0.insert(name.into(), Arc::new(resource));
    }

    pub fn get(&self, name: &str) -> Option<&Arc<dyn Lent>> {
        self.0.get(name)
    }
}
