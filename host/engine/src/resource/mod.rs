//! What the host lends to steps: their only way to act on the world.

mod call;
mod declared;
mod lent;
mod methods;
mod secrets;
mod setting;
mod spelling;

use std::collections::BTreeMap;
use std::time::Duration;

pub use call::ResourceCall;
pub(crate) use call::Sink;
pub(crate) use declared::{Declared, Kinds, Opened};
pub use declared::{OpenError, Site};
pub use lent::Lent;
pub use methods::Methods;
pub use secrets::Secrets;
pub use setting::Setting;

use crate::{Json, StepError};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
const DEFAULT_MAX_CALLS: u64 = 100_000;

/// Something that a step can call by name, if its component was granted it. [`Methods`] makes one from closures.
///
/// Each result is recorded, so a step that runs again after a wait or a conflict does not repeat the call.
///
/// ```
/// use stepwell::{Json, Resource, ResourceCall, StepError};
///
/// struct Shout;
///
/// impl Resource for Shout {
///     async fn call(&self, call: ResourceCall) -> Result<Json, StepError> {
///         match call.method.as_str() {
///             "shout" => Ok(serde_json::json!(call.parse::<String>()?.to_uppercase()).into()),
///             _ => Err(call.unknown_method(["shout"])),
///         }
///     }
/// }
/// ```
pub trait Resource: Send + Sync + 'static {
    /// Makes one call. The future is dropped if the call times out or is no longer wanted.
    fn call(&self, call: ResourceCall) -> impl Future<Output = Result<Json, StepError>> + Send;

    /// After this the step gets the retryable error `timeout`, or `outcome-unknown` if the call is not safe to repeat.
    /// Defaults to 60 s.
    fn timeout(&self) -> Duration {
        DEFAULT_TIMEOUT
    }

    /// The most calls since a run's start or its last answer from outside. Methods with the same bound share it.
    /// Defaults to 100,000.
    fn max_calls(&self, _method: &str) -> u64 {
        DEFAULT_MAX_CALLS
    }

    /// Whether a call that was cut off may be made again when its run is resumed. If not, the step gets the error
    /// `outcome-unknown`. Defaults to true.
    fn is_safe_to_repeat(&self, _method: &str) -> bool {
        true
    }

    /// Reaches whatever is behind it, and changes nothing, for `stepwell check --resources`. Gives a line on what it found.
    fn probe(&self) -> impl Future<Output = Result<String, StepError>> + Send {
        async { Ok("ready".into()) }
    }
}

#[derive(Clone, Default)]
pub(crate) struct Resources(BTreeMap<String, Lent>);

impl Resources {
    pub fn insert(&mut self, name: &str, resource: impl Resource) {
        self.0.insert(name.into(), Lent::new(resource));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get(&self, name: &str) -> Option<&Lent> {
        self.0.get(name)
    }
}
