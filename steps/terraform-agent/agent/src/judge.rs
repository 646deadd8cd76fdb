//! Whether to go on, try again or give up.

use std::collections::BTreeSet;

use stepwell_sdk::prelude::*;

use crate::{Attempt, Job, Judged, Problem, Valid, Wanted};

/// Warnings get one repair. If that brings nothing better, the attempt that had them is taken.
pub fn judge(mut job: Job, attempt: Attempt) -> Result<Judged, Failure> {
    let found = errors(&attempt.problems);
    let is_valid = found.is_empty();
    let is_repeat = !is_valid && job.round.past.iter().any(|problems| errors(problems) == found);
    let is_last = is_repeat || job.round.past.len() + 1 >= job.order.tries as usize;
    let is_settled = attempt.problems.is_empty() || job.order.accept_warnings || job.round.fallback.is_some();
    if !(is_last || (is_valid && is_settled)) {
        job.round.past.push(attempt.problems.clone());
        if is_valid {
            job.round.fallback = Some(attempt);
        }
        return Ok(Wanted { job }.into());
    }
    match job.round.fallback.take() {
        Some(earlier) if !is_valid || earlier.problems.len() <= attempt.problems.len() => {
            Ok(Valid { job, attempt: earlier }.into())
        }
        _ if is_valid => Ok(Valid { job, attempt }.into()),
        _ if is_repeat => Err(give_up("repeated-error", "the model made the same errors again", &job, &attempt)),
        _ => Err(give_up("out-of-tries", "no try was valid, and `tries` allows no more", &job, &attempt)),
    }
}

/// With no lines, which move from one try to the next.
fn errors(problems: &[Problem]) -> BTreeSet<&str> {
    problems.iter().filter(|problem| !problem.is_warning).map(|problem| &*problem.message).collect()
}

fn give_up(kind: &str, reason: &str, job: &Job, Attempt { code, problems }: &Attempt) -> Failure {
    let problems: Vec<_> = problems.iter().map(Problem::to_string).collect();
    let message = format!("gave up after try {}: {reason}. Its first error: {}", job.tried, problems[0]);
    let last_valid = job.round.revision.as_ref().map(|revision| &revision.code);
    let details = json!({ "tries": job.tried, "code": code, "problems": problems, "last_valid": last_valid });
    Failure::new(kind, message).permanent().with_details(details)
}
