//! A resource through which a test sees what steps do, and decides when they go on.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use stepwell::{Json, Resource, ResourceCall, StepError};
use tokio::sync::watch;

/// Longer than any test needs. It only turns a hang into a failure.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// Its methods: `note` records its argument and gives how often it has had that one; `gate` blocks until the test opens
/// the gate of that name.
#[derive(Clone, Default)]
pub struct Probe(Arc<watch::Sender<Seen>>);

#[derive(Default)]
pub struct Seen {
    pub notes: Vec<Value>,
    /// The idempotency key of each call.
    pub keys: Vec<String>,
    /// The gates that calls are at now.
    pub blocked: Vec<String>,
    pub most_blocked: usize,
    /// The gates at which a call was dropped.
    pub dropped: Vec<String>,
    /// The processes that calls were relayed from.
    pub callers: BTreeSet<u32>,
    open: BTreeSet<String>,
    all_open: bool,
}

impl Probe {
    pub fn notes(&self) -> Vec<Value> {
        self.see(|seen| seen.notes.clone())
    }

    pub fn see<T>(&self, look: impl FnOnce(&Seen) -> T) -> T {
        look(&self.0.borrow())
    }

    pub fn open(&self, gate: impl ToString) {
        self.0.send_modify(|seen| seen.open.extend([gate.to_string()]));
    }

    pub(crate) fn called_by(&self, process: u32) {
        self.0.send_modify(|seen| seen.callers.extend([process]));
    }

    pub fn open_all(&self) {
        self.0.send_modify(|seen| seen.all_open = true);
    }

    pub async fn until(&self, holds: impl Fn(&Seen) -> bool) {
        let mut seen = self.0.subscribe();
        tokio::time::timeout(PATIENCE, seen.wait_for(holds)).await.expect("the probe never saw it").unwrap();
    }

    pub async fn until_blocked(&self, calls: usize) {
        self.until(|seen| seen.blocked.len() == calls).await;
    }
}

struct AtGate<'a>(&'a Probe, String, bool);

impl Drop for AtGate<'_> {
    fn drop(&mut self) {
        let Self(probe, gate, passed) = self;
        probe.0.send_modify(|seen| {
            seen.blocked.remove(seen.blocked.iter().position(|other| other == gate).unwrap());
            seen.dropped.extend((!*passed).then(|| gate.clone()));
        });
    }
}

impl Resource for Probe {
    async fn call(&self, call: ResourceCall) -> Result<Json, StepError> {
        let argument: Value = call.arguments.parse().unwrap();
        self.0.send_modify(|seen| seen.keys.push(call.idempotency_key));
        if call.method == "note" {
            let mut count = 0;
            self.0.send_modify(|seen| {
                seen.notes.push(argument.clone());
                count = seen.notes.iter().filter(|note| **note == argument).count();
            });
            return Ok(Value::from(count).into());
        }
        let gate = argument.as_str().map_or(argument.to_string(), String::from);
        self.0.send_modify(|seen| {
            seen.blocked.push(gate.clone());
            seen.most_blocked = seen.most_blocked.max(seen.blocked.len());
        });
        let mut at = AtGate(self, gate, false);
        drop(self.0.subscribe().wait_for(|seen| seen.all_open || seen.open.contains(&at.1)).await);
        at.2 = true;
        Ok(Value::Null.into())
    }

    fn timeout(&self) -> Duration {
        PATIENCE
    }
}
