//! Every limit, with its unit and its default.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use bytesize::ByteSize;
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::Value;

use crate::text::{did_you_mean, list};

const KIB: u64 = 1 << 10;
const MIB: u64 = 1 << 20;
const GIB: u64 = 1 << 30;
const SECOND: u64 = 1000;
const BILLION: u64 = 1_000_000_000;

#[derive(Clone, Copy, PartialEq)]
enum Unit {
    Count,
    Bytes,
    Millis,
}

/// What a limit bounds, from the narrowest.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Level {
    Call,
    Run,
    Host,
}

macro_rules! limits {
    ($($(#[$doc:meta])+ $variant:ident $name:literal: $level:ident, $unit:ident, $default:expr, $most:expr;)+) => {
        /// A bound on a call, a run or the host. Sizes are in bytes, and times in milliseconds.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
        #[non_exhaustive]
        pub enum Limit { $($(#[$doc])+ #[serde(rename = $name)] $variant,)+ }

        impl Limit {
            /// Every limit.
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            /// The name in a manifest and after `--limit`.
            pub const fn name(self) -> &'static str { match self { $(Self::$variant => $name,)+ } }
            /// Its value when nobody sets it.
            pub const fn default_value(self) -> u64 { match self { $(Self::$variant => $default,)+ } }
            const fn most(self) -> u64 { match self { $(Self::$variant => $most,)+ } }
            const fn level(self) -> Level { match self { $(Self::$variant => Level::$level,)+ } }
            const fn unit(self) -> Unit { match self { $(Self::$variant => Unit::$unit,)+ } }
        }
    };
}

/// Small enough to add to a clock reading or a total without overflow.
const ANY: u64 = 1 << 60;

limits! {
    /// Instructions in one execution. Defaults to 10 billion: a few seconds of computing.
    Fuel "fuel": Call, Count, 10 * BILLION, ANY;
    /// One execution's memories and tables together. Defaults to 256 MiB.
    Memory "memory": Call, Bytes, 256 * MIB, 4 * GIB;
    /// One execution's time. Defaults to 30 s. Does not count queueing, yielding, resources or waits.
    Timeout "timeout": Call, Millis, 30 * SECOND, 1 << 40;
    /// One payload, state value or resource result. Defaults to 16 MiB.
    EventSize "event_size": Call, Bytes, 16 * MIB, GIB;
    /// Nesting in any of those. Defaults to 100, and is at most 120, because the JSON parser stops at 128.
    JsonDepth "json_depth": Call, Count, 100, 120;
    /// All that one call emits, publishes, writes and has recorded. Defaults to 128 MiB.
    OutputSize "output_size": Call, Bytes, 128 * MIB, ANY;
    /// The head and tail that are kept of one call's stdout and stderr. Defaults to 64 KiB. Never fails the call.
    LogSize "log_size": Call, Bytes, 64 * KIB, GIB;
    /// Attempts in one run. Defaults to a million.
    RunCalls "run_calls": Run, Count, 1_000_000, ANY;
    /// Fuel in one run. Defaults to 1,000 billion.
    RunFuel "run_fuel": Run, Count, 1000 * BILLION, ANY;
    /// One run's state, queued events and retained stream. Defaults to 512 MiB.
    RunMemory "run_memory": Run, Bytes, 512 * MIB, ANY;
    /// What one stored run has written. Defaults to 2 GiB.
    RunJournal "run_journal": Run, Bytes, 2 * GIB, ANY;
    /// One run's working time. Defaults to 30 min. Does not count waiting, queueing, backoff or downtime.
    RunTimeout "run_timeout": Run, Millis, 30 * 60 * SECOND, 1 << 40;
    /// How deep workflows may call each other. Defaults to 8.
    ChildDepth "child_depth": Run, Count, 8, 100;
    /// All instances and runs together; work past it queues. Defaults to half of the machine's or the cgroup's.
    HostMemory "host_memory": Host, Bytes, ANY, ANY;
    /// Compiled code on disk; the least recently used goes. Defaults to 2 GiB.
    CacheSize "cache_size": Host, Bytes, 2 * GIB, ANY;
    /// A component to load. Defaults to 64 MiB.
    ComponentSize "component_size": Host, Bytes, 64 * MIB, 4 * GIB;
    /// Compiling one. Defaults to 120 s.
    CompileTimeout "compile_timeout": Host, Millis, 120 * SECOND, 1 << 40;
}

/// A limit's name or value that cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct LimitError(String);

impl Limit {
    /// Whether it bounds the whole host, and so can be set only on the engine.
    pub fn is_for_host(self) -> bool {
        self.level() == Level::Host
    }

    /// Whether it bounds one call, and so can be set on a component or a step.
    pub fn is_for_call(self) -> bool {
        self.level() == Level::Call
    }

    /// Reads `64 MiB`, `30s` or `1_000_000`. A bare number is bytes, or seconds.
    pub fn parse(self, text: &str) -> Result<u64, LimitError> {
        let text = text.trim().replace('_', "");
        let (value, example) = match self.unit() {
            Unit::Count => {
                let whole = text.parse::<f64>().ok().filter(|count| count.fract() == 0.0 && *count >= 0.0);
                (text.parse().ok().or(whole.map(|count| count as u64)), "a whole number, such as `1_000_000`")
            }
            Unit::Bytes => (text.parse().ok().map(|size: ByteSize| size.0), "a size, such as `64MiB`"),
            Unit::Millis => (parse_duration(&text).map(millis), "a time, such as `30s`"),
        };
        match value {
            None => Err(LimitError(format!("the limit `{self}` takes {example}, not `{text}`"))),
            Some(0) => Err(LimitError(format!("the limit `{self}` must be above 0"))),
            Some(value) if value > self.most() => {
                Err(LimitError(format!("the limit `{self}` is at most {}", self.show(self.most()))))
            }
            Some(value) => Ok(value),
        }
    }

    /// `value` with this limit's unit.
    pub fn show(self, value: u64) -> String {
        match self.unit() {
            Unit::Count => value.to_string(),
            Unit::Bytes => ByteSize(value).display().iec().to_string().replace(".0 ", " "),
            Unit::Millis => humantime::format_duration(Duration::from_millis(value)).to_string(),
        }
    }

    /// How to raise it from `value`.
    pub fn remedy(self, value: u64) -> String {
        match value.saturating_mul(2).min(self.most()) {
            raised if raised <= value => "It cannot be raised further".into(),
            raised => format!("Raise it with `--limit {self}={}`", self.show(raised).replace(' ', "")),
        }
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Limit {
    type Err = LimitError;

    fn from_str(name: &str) -> Result<Self, LimitError> {
        Self::ALL.iter().copied().find(|limit| limit.name() == name).ok_or_else(|| {
            let hint = did_you_mean(name, Self::ALL.iter().map(|limit| limit.name()));
            let hint = if hint.is_empty() { format!("; the limits are {}", list(Self::ALL)) } else { hint };
            LimitError(format!("unknown limit `{name}`{hint}"))
        })
    }
}

impl<'de> Deserialize<'de> for Limit {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}

/// The limits that someone has set. The others keep the value from a wider level, or their default.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Limits(BTreeMap<Limit, u64>);

impl Limits {
    /// Sets `limit`, in its unit. A value past what the limit allows becomes the most that it allows.
    #[must_use]
    pub fn with(mut self, limit: Limit, value: u64) -> Self {
        self.0.insert(limit, value.min(limit.most()));
        self
    }

    /// These limits, with those of `narrower` in their place.
    #[must_use]
    pub fn overridden_by(&self, narrower: &Self) -> Self {
        Self(self.iter().chain(narrower.iter()).collect())
    }

    /// The value of `limit`, if it was set.
    pub fn explicit(&self, limit: Limit) -> Option<u64> {
        self.0.get(&limit).copied()
    }

    /// The value of `limit`, or its default.
    pub fn get(&self, limit: Limit) -> u64 {
        self.explicit(limit).unwrap_or(limit.default_value())
    }

    /// The limits that were set.
    pub fn iter(&self) -> impl Iterator<Item = (Limit, u64)> + '_ {
        self.0.iter().map(|(&limit, &value)| (limit, value))
    }
}

impl Serialize for Limits {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let exact = |limit: Limit, value| format!("{value}{}", if limit.unit() == Unit::Millis { "ms" } else { "" });
        serializer.collect_map(self.iter().map(|(limit, value)| (limit, exact(limit, value))))
    }
}

impl<'de> Deserialize<'de> for Limits {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let given = BTreeMap::<Limit, Value>::deserialize(deserializer)?;
        let parsed = given.into_iter().map(|(limit, value)| Ok((limit, limit.parse(&bare(value))?)));
        parsed.collect::<Result<_, LimitError>>().map(Self).map_err(de::Error::custom)
    }
}

/// The limits of a run as a whole. They are in its journal, because they decide how it ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Budget {
    pub calls: u64,
    pub fuel: u64,
    pub memory: u64,
    pub millis: u64,
}

impl Budget {
    pub fn new(get: impl Fn(Limit) -> u64) -> Self {
        Self {
            calls: get(Limit::RunCalls),
            fuel: get(Limit::RunFuel),
            memory: get(Limit::RunMemory),
            millis: get(Limit::RunTimeout),
        }
    }
}

/// A string without its quotes, and anything else as JSON.
pub(crate) fn bare(value: Value) -> String {
    if let Value::String(text) = value { text } else { value.to_string() }
}

pub(crate) fn parse_duration(text: &str) -> Option<Duration> {
    text.parse().map_or_else(|_| humantime::parse_duration(text).ok(), |secs| Duration::try_from_secs_f64(secs).ok())
}

pub(crate) fn millis(time: Duration) -> u64 {
    time.as_millis().try_into().unwrap_or(u64::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_read_as_people_write_them() {
        for (limit, text, value) in [
            (Limit::Memory, "64 MiB", 64 * MIB),
            (Limit::Memory, "64mib", 64 * MIB),
            (Limit::Memory, "1.5GB", 1_500_000_000),
            (Limit::Fuel, "1_000_000", 1_000_000),
            (Limit::Fuel, "1e9", BILLION),
            (Limit::Timeout, "1m 30s", 90_000),
            (Limit::Timeout, "0.5", 500),
        ] {
            assert_eq!(limit.parse(text), Ok(value), "{text}");
        }
        for (limit, text) in [(Limit::Fuel, "-1"), (Limit::Fuel, "0"), (Limit::Memory, "5GiB"), (Limit::Timeout, "x")] {
            assert!(limit.parse(text).is_err(), "{text}");
        }
    }

    #[test]
    fn the_value_that_a_remedy_suggests_can_be_typed() {
        for &limit in Limit::ALL.iter().filter(|limit| limit.default_value() < limit.most()) {
            let remedy = limit.remedy(limit.default_value());
            let suggested = remedy.rsplit_once('=').unwrap().1.trim_end_matches('`');
            assert!(limit.parse(suggested).unwrap() > limit.default_value(), "{remedy}");
        }
    }
}
