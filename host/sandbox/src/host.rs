//! The one seam between a guest and the outside.

use std::any::Any;
use std::pin::Pin;

use crate::{Lease, MemoryShare, wit};

/// Ends the execution at once. The host that raised it knows why.
#[derive(Debug, thiserror::Error)]
#[error("the host ended the execution")]
pub struct Halt;

/// An answer, an error that the guest may handle, or the end of the execution.
pub type Reply<T> = Result<Result<T, wit::Failure>, Halt>;

/// A reply that takes time. That time does not count against the call's timeout.
pub type Pending<'a, T> = Pin<Box<dyn Future<Output = Reply<T>> + Send + 'a>>;

/// Answers the WIT's `context`, and supplies all else that could differ between two executions.
pub trait Host: Any + Send {
    /// The WIT's `get`.
    fn get(&mut self, path: Vec<String>) -> Reply<Option<String>>;
    /// The WIT's `update`.
    fn update(&mut self, path: Vec<String>, change: wit::Change) -> Reply<()>;
    /// The WIT's `send`.
    fn send(&mut self, event: wit::Event, step: Option<String>) -> Reply<()>;
    /// The WIT's `publish`.
    fn publish(&mut self, event: wit::Event) -> Reply<()>;
    /// The WIT's `collect`.
    fn collect(&mut self, kinds: Vec<String>, buffer: String) -> Pending<'_, Option<Vec<wit::Event>>>;
    /// The WIT's `wait`.
    fn wait(&mut self, request: wit::WaitRequest) -> Reply<Option<wit::Event>>;
    /// Before it blocks it must ask [`Lease::park`], and halt if the answer is no.
    fn call<'a>(&'a mut self, lease: &'a mut Lease, name: String, method: String, json: String) -> Pending<'a, String>;
    /// The WIT's `info`.
    fn info(&mut self) -> Result<wit::CallInfo, Halt>;
    /// The WIT's `settings`.
    fn settings(&mut self) -> String;
    /// For an interpreter: its script's name and text.
    fn script(&self) -> Option<(&str, &str)>;
    /// For an interpreter: what it made of that script, to be given back by [`Self::compiled`].
    fn add_compiled(&mut self, _piece: &[u8]) {}
    /// For an interpreter: all that was added when it described this script.
    fn compiled(&self) -> Option<&[u8]> {
        None
    }

    /// Milliseconds since the Unix epoch, never going back.
    fn clock(&mut self) -> Result<u64, Halt>;
    /// The seed of all the guest's random sources, and a number that changes whenever the seed does.
    fn seed(&mut self) -> Result<([u64; 4], usize), Halt>;
    /// The guest learned something from a mount. `key` is the path, a NUL, and what was asked of it.
    fn saw_file(&mut self, key: &str, digest: &str) -> Result<(), Halt>;
    /// Whether an earlier execution went past this point, so that its sleeps need not be slept again.
    fn is_retracing(&self) -> bool;
    /// What the execution shares with the others of its tenant. `None` if it stands alone.
    fn memory_share(&self) -> Option<MemoryShare> {
        None
    }
}
