//! What follows a failed attempt: a retry, an error handler, or the end of the run.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Turn;
use super::calls::Phase;
use crate::graph::StepId;
use crate::limits::millis;
use crate::recording::digest;
use crate::{CallId, Cause, Ending, Event, Failure, Json, Timestamp, Usage, Verdict, kinds};

/// How often each error handler has acted along the events that led here.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Chain(BTreeMap<StepId, u32>);

impl Chain {
    pub fn merge(&mut self, other: &Self) {
        for (&handler, &count) in &other.0 {
            let own = self.0.entry(handler).or_default();
            *own = count.max(*own);
        }
    }
}

#[derive(Serialize)]
struct StepFailed<'a> {
    step: &'a str,
    input: &'a [Event],
    cause: Cause,
    kind: Option<&'a str>,
    message: &'a str,
    details: Option<&'a Json>,
    attempts: u32,
}

impl Turn<'_> {
    pub(super) fn attempt_failed(&mut self, id: CallId, mut failure: Box<Failure>, usage: Usage) {
        if failure.cause == Cause::Timeout && self.run.is_out_of_time() {
            // The run's time ran out, not the step's. The budget check ends the run, and a resumed one executes again.
            return;
        }
        self.forget_child(id, true);
        let call = &self.run.calls[&id];
        let (step, first) = (&self.graph[call.step], call.first.map_or(1, |(attempt, _)| attempt));
        (failure.step, failure.input) = (Some(step.name.clone()), call.input.to_vec());
        (failure.attempts, failure.usage) = (call.attempt - first + 1, usage);

        let retry_at = self.retry_at(id, &failure);
        let verdict =
            if retry_at.is_some() { Verdict::Retrying(failure.cause) } else { Verdict::Failed(failure.cause) };
        self.free_worker(id, verdict);
        if self.call(id).recording.is_some() {
            self.record(id, |recording| recording.retried());
        }
        let call = self.call(id);
        (call.attempt, call.counted) = (call.attempt.saturating_add(1), false);
        match retry_at {
            Some(at) if at <= self.run.now => self.enqueue(id),
            Some(at) => {
                self.call(id).phase = Phase::Backoff(at);
                self.run.timers.insert((at, id));
            }
            None if self.recover(id, &failure) => self.remove_call(id),
            None => {
                // It stays queued, with fresh attempts, for a run that is resumed.
                self.call(id).first = None;
                self.enqueue(id);
                self.end(Ending::Failed(failure));
            }
        }
    }

    fn retry_at(&self, id: CallId, failure: &Failure) -> Option<Timestamp> {
        let call = &self.run.calls[&id];
        let retry = self.graph[call.step].options.retry.as_ref()?;
        if failure.attempts >= retry.attempts || !retry.covers(failure) {
            return None;
        }
        // A hash spreads retries as well as a random number would, and folds the same every time.
        let hash = digest(&[&self.run.run, &id.to_string(), &call.attempt.to_string()]);
        let chance = f64::from(u32::from_str_radix(&hash[..8], 16).unwrap_or(0)) / f64::from(u32::MAX);
        let at = self.run.now.0.saturating_add(retry.pause(failure.attempts, chance));
        let began = call.first.map_or(self.run.now, |(_, began)| began);
        retry.within.is_none_or(|within| at.saturating_sub(began.0) <= millis(within)).then_some(Timestamp(at))
    }

    /// Hands the failure to the step's error handler. False if it has none, or that has acted too often.
    fn recover(&mut self, id: CallId, failure: &Failure) -> bool {
        let call = &self.run.calls[&id];
        let step = &self.graph[call.step];
        let Some(handler) = step.handler.filter(|_| failure.cause != Cause::Host) else { return false };
        let mut chain = call.chain.clone();
        let recoveries = chain.0.entry(handler).or_default();
        if *recoveries >= self.graph[handler].options.max_recoveries.unwrap_or(1) {
            return false;
        }
        *recoveries += 1;
        let Failure { input, cause, kind, message, details, attempts, .. } = failure;
        let (kind, details) = (kind.as_deref(), details.as_ref());
        let payload =
            StepFailed { step: &step.name, input, cause: *cause, kind, message, details, attempts: *attempts };
        let payload = Json::new(&payload).expect("a failure has a JSON form");
        self.add_call(handler, [Event { kind: kinds::STEP_FAILED.into(), payload }].into(), call.scope, chain);
        true
    }
}
