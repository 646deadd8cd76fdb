//! Puts the sandbox's faults into the words of a failure.

use std::time::Duration;

use stepwell_core::text::excerpt;
use stepwell_sandbox::{CallLimits, FaultKind};

use crate::{Cause, Engine, Limit};

/// What a guest did, in words that go on from its name.
pub enum Explained {
    Past(Limit, String),
    Other(Cause, String),
}

pub fn call_limits(limit: impl Fn(Limit) -> u64, time: Duration) -> CallLimits {
    let [fuel, memory, output, log] = [Limit::Fuel, Limit::Memory, Limit::OutputSize, Limit::LogSize].map(limit);
    CallLimits { fuel, memory, time, output, log }
}

/// `memory` is the call's limit.
pub fn explain(engine: &Engine, fault: &FaultKind, logs: &str, memory: u64) -> Explained {
    use Explained::{Other, Past};
    match fault {
        FaultKind::OutOfFuel => Past(Limit::Fuel, fault.to_string()),
        FaultKind::Timeout => Past(Limit::Timeout, fault.to_string()),
        FaultKind::Oversized => Past(Limit::OutputSize, fault.to_string()),
        FaultKind::OutOfMemory { needed } => {
            let limit = if engine.0.sandbox.most_memory() < memory { Limit::HostMemory } else { Limit::Memory };
            Past(limit, format!("needed {} of memory", limit.show(*needed)))
        }
        FaultKind::StackOverflow => Other(Cause::StackOverflow, format!("{fault}. Bound its recursion, or use a loop")),
        FaultKind::TooMany { .. } => Other(Cause::Limit, format!("{fault}. That limit is fixed")),
        FaultKind::Host(_) => Other(Cause::Host, fault.to_string()),
        FaultKind::Halted => Other(Cause::Panic, "asked for what only a run can give".into()),
        FaultKind::Aborted => Other(Cause::Panic, format!("{fault}{}", panic_text(logs).unwrap_or_default())),
        FaultKind::Exited(_) | FaultKind::Trapped(_) => Other(Cause::Panic, fault.to_string()),
    }
}

/// The place and message of a Rust panic. They are only on stderr, and are the guest's word: shown, never acted on.
fn panic_text(logs: &str) -> Option<String> {
    let (_, text) = logs.rsplit_once(" panicked at ")?;
    let text = text.split("\nnote: run with `RUST_BACKTRACE").next()?;
    Some(format!(" at {}", excerpt(text.replacen(":\n", ": ", 1).trim_end(), 2000)))
}
