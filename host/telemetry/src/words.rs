//! The words for outcomes, which metrics and spans share.

use stepwell::{Ending, ResourceOutcome, Verdict};

pub const ENDINGS: [&str; 3] = ["completed", "failed", "cancelled"];
pub const VERDICTS: [&str; 6] = ["committed", "waiting", "conflicted", "retrying", "failed", "cancelled"];

/// Its place in `ENDINGS`.
pub fn ending(ending: &Ending) -> usize {
    match ending {
        Ending::Completed(_) => 0,
        Ending::Failed(_) => 1,
        _ => 2,
    }
}

/// Its place in `VERDICTS`.
pub fn verdict(verdict: Verdict) -> usize {
    match verdict {
        Verdict::Committed => 0,
        Verdict::Waiting => 1,
        Verdict::Conflicted => 2,
        Verdict::Retrying(_) => 3,
        Verdict::Failed(_) => 4,
        _ => 5,
    }
}

pub fn resource_outcome(outcome: ResourceOutcome) -> &'static str {
    match outcome {
        ResourceOutcome::Returned => "returned",
        ResourceOutcome::Failed(_) => "failed",
        ResourceOutcome::Waiting => "waiting",
        _ => "cancelled",
    }
}
