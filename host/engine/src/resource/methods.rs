//! A resource that is made of closures.

use std::any::Any;
use std::collections::BTreeMap;
use std::fmt::Display;
use std::time::Duration;

use futures_util::future::BoxFuture;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{DEFAULT_MAX_CALLS, DEFAULT_TIMEOUT, Resource, ResourceCall};
use crate::{Json, StepError};

type Method = Box<dyn Fn(ResourceCall) -> BoxFuture<'static, Result<Json, StepError>> + Send + Sync>;

/// A resource made of async closures with typed arguments.
///
/// A closure's error reaches the step as a retryable one of the kind `error`, unless it is a [`StepError`].
///
/// ```
/// use stepwell::{Engine, Methods, StepError};
///
/// let tickets = Methods::new().on("title", async |id: u32| match id {
///     1 => Ok("The printer is on fire"),
///     _ => Err(StepError::permanent("not-found", format!("there is no ticket {id}"))),
/// });
/// let engine = Engine::builder().resource("tickets", tickets);
/// ```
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
            let pending = call.parse().map(|arguments| method(arguments, call));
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
        let method = self.methods.get(&call.method).ok_or_else(|| call.unknown_method(self.methods.keys()))?;
        method(call).await
    }

    fn timeout(&self) -> Duration {
        self.timeout
    }

    fn max_calls(&self, _: &str) -> u64 {
        self.max_calls
    }

    fn is_safe_to_repeat(&self, method: &str) -> bool {
        self.unsafe_to_repeat.iter().all(|name| name != method)
    }
}

impl std::fmt::Debug for Methods {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Methods").field("methods", &self.methods.keys()).finish_non_exhaustive()
    }
}
