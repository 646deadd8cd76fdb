//! The options of steps, kinds and components.

use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::Value;

use crate::limits::{bare, parse_duration};
use crate::{Cause, Failure, Limits, Name};

/// A step's options. A component gives them for its own steps, and the operator may override any.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct StepOptions {
    /// The most calls at once in one run. Defaults to 4.
    pub workers: Option<u32>,
    /// Holds back other calls' state changes while one of this step's works. Defaults to false.
    pub exclusive: Option<bool>,
    /// Defaults to no retry.
    pub retry: Option<Retry>,
    /// For a batch join: fire on this many arrivals, without waiting for the rest.
    pub take: Option<u32>,
    /// For an error handler: the steps whose failures it gets. Defaults to all that no other handler names.
    pub catches: Option<Vec<Name>>,
    /// For an error handler: how often it may act along one chain of events. Defaults to 1.
    pub max_recoveries: Option<u32>,
    /// Wiring checks that do not apply to this step.
    pub skip_checks: Option<Vec<WiringCheck>>,
    /// Limits on one call. A step's own can only lower the operator's.
    pub limits: Limits,
    /// The resources that it cannot work without.
    pub resources: Option<Vec<String>>,
    /// The mounts that it cannot work without.
    pub mounts: Option<Vec<String>>,
}

/// A wiring check that a step may skip.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum WiringCheck {
    /// Some path leads from the start to the step.
    Reachability,
    /// Some path leads from the step to an ending.
    DeadEnd,
}

impl StepOptions {
    /// Keeps its own limits: the operator's are another layer, which these cannot raise.
    pub(super) fn overridden_by(self, other: Self) -> Self {
        Self {
            workers: other.workers.or(self.workers),
            exclusive: other.exclusive.or(self.exclusive),
            retry: other.retry.or(self.retry),
            take: other.take.or(self.take),
            catches: other.catches.or(self.catches),
            max_recoveries: other.max_recoveries.or(self.max_recoveries),
            skip_checks: other.skip_checks.or(self.skip_checks),
            limits: self.limits,
            resources: other.resources.or(self.resources),
            mounts: other.mounts.or(self.mounts),
        }
    }

    pub(crate) fn workers(&self) -> u32 {
        self.workers.unwrap_or(4)
    }

    pub(crate) fn is_exclusive(&self) -> bool {
        self.exclusive == Some(true)
    }

    pub(super) fn skips(&self, check: WiringCheck) -> bool {
        self.skip_checks.iter().flatten().any(|&skipped| skipped == check)
    }
}

/// When a failed call is tried again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table, such as `{ attempts = 3 }`")]
#[non_exhaustive]
pub struct Retry {
    /// Attempts in all, the first included. Defaults to 3.
    pub attempts: u32,
    /// The pause before the second attempt. Defaults to none.
    #[serde(serialize_with = "write_time", deserialize_with = "read_time")]
    pub delay: Option<Duration>,
    /// What each pause is multiplied by for the next. Defaults to 2.
    pub factor: f64,
    /// The longest pause. Defaults to no bound.
    #[serde(serialize_with = "write_time", deserialize_with = "read_time")]
    pub max_delay: Option<Duration>,
    /// The share of each pause, from 0 to 1, that may be taken off at random. Defaults to 0.
    pub jitter: f64,
    /// No attempt begins later than this after the first. Defaults to no bound.
    #[serde(serialize_with = "write_time", deserialize_with = "read_time")]
    pub within: Option<Duration>,
    /// The failure kinds and causes to retry. Defaults to step errors that say they are retryable.
    pub on: Vec<String>,
}

impl Default for Retry {
    fn default() -> Self {
        Self { attempts: 3, delay: None, factor: 2.0, max_delay: None, jitter: 0.0, within: None, on: Vec::new() }
    }
}

impl Retry {
    pub(crate) fn covers(&self, failure: &Failure) -> bool {
        if self.on.is_empty() {
            return failure.cause == Cause::StepError && failure.retryable;
        }
        self.on.contains(&failure.cause.to_string()) || failure.kind.as_ref().is_some_and(|kind| self.on.contains(kind))
    }

    /// The pause in milliseconds after `failed` attempts. `chance` is from 0 to 1.
    pub(crate) fn pause(&self, failed: u32, chance: f64) -> u64 {
        let millis = |time: Duration| time.as_millis() as f64;
        // By squaring: `powi` may round differently on another machine, and a journal must fold the same everywhere.
        let (mut pause, mut factor, mut exponent) = (self.delay.map_or(0.0, millis), self.factor, failed - 1);
        while exponent > 0 && pause > 0.0 {
            pause *= if exponent % 2 == 1 { factor } else { 1.0 };
            (factor, exponent) = (factor * factor, exponent / 2);
        }
        (pause.min(self.max_delay.map_or(1e15, millis)) * (1.0 - self.jitter * chance)) as u64
    }
}

fn read_time<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Duration>, D::Error> {
    let text = Option::<Value>::deserialize(deserializer)?.map(bare);
    let misfit = |text| de::Error::custom(format!("expected a time, such as `500ms` or `2s`, not `{text}`"));
    text.map(|text| parse_duration(&text).ok_or_else(|| misfit(text))).transpose()
}

#[expect(clippy::ref_option, reason = "serde gives the field by reference")]
fn write_time<S: Serializer>(time: &Option<Duration>, serializer: S) -> Result<S::Ok, S::Error> {
    time.map(|time| humantime::format_duration(time).to_string()).serialize(serializer)
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct KindOptions {
    pub schema: Option<Value>,
    pub extends: Vec<Name>,
    pub by_id: bool,
    pub answers: Vec<Name>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct ComponentOptions {
    pub doc: String,
    pub state_schema: Option<Value>,
    pub check: Option<CheckOptions>,
}

/// What a component says of itself if it is a check: something that `stepwell validate` gives documents to.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct CheckOptions {
    /// Patterns for the files that it is for. Empty means those of every data format.
    pub files: Vec<String>,
    /// Whether it takes each document alone.
    pub each: bool,
    /// Whether it takes all documents together.
    pub all: bool,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_grow_to_their_cap_and_jitter_only_shortens_them() {
        let retry: Retry = serde_json::from_str(r#"{"delay": "100ms", "max_delay": 1, "jitter": 0.5}"#).unwrap();
        assert_eq!([1, 2, 3, 4, 5, u32::MAX].map(|failed| retry.pause(failed, 0.0)), [100, 200, 400, 800, 1000, 1000]);
        assert_eq!(retry.pause(2, 1.0), 100);
    }
}
