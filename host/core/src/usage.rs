//! What has been used.

use std::ops::AddAssign;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// What a call, a step or a run has used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Usage {
    /// Attempts begun.
    pub calls: u64,
    /// Fuel burnt.
    pub fuel: u64,
    /// The most bytes that one instance held.
    pub peak_memory: u64,
    /// Time spent executing, in microseconds, summed over parallel calls.
    pub micros: u64,
    /// What its models have read and written. It is left out of the JSON form while that is nothing.
    #[serde(default, skip_serializing_if = "Tokens::is_zero")]
    pub tokens: Tokens,
}

impl Usage {
    /// What one execution used.
    #[doc(hidden)]
    pub fn new(fuel: u64, peak_memory: u64, time: Duration) -> Self {
        Self { fuel, peak_memory, micros: time.as_micros().try_into().unwrap_or(u64::MAX), ..Self::default() }
    }

    /// What has been used since `before`.
    pub(crate) fn since(self, before: Self) -> Self {
        Self {
            calls: self.calls.saturating_sub(before.calls),
            fuel: self.fuel.saturating_sub(before.fuel),
            peak_memory: self.peak_memory,
            micros: self.micros.saturating_sub(before.micros),
            tokens: Tokens {
                input: self.tokens.input.saturating_sub(before.tokens.input),
                output: self.tokens.output.saturating_sub(before.tokens.output),
            },
        }
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.calls = self.calls.saturating_add(other.calls);
        self.tokens += other.tokens;
        self.fuel = self.fuel.saturating_add(other.fuel);
        self.peak_memory = self.peak_memory.max(other.peak_memory);
        self.micros = self.micros.saturating_add(other.micros);
    }
}

/// A model's tokens, as its server counts them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Tokens {
    /// Those of the prompts.
    pub input: u64,
    /// Those of the replies.
    pub output: u64,
}

impl Tokens {
    /// So many read, and so many written.
    pub fn new(input: u64, output: u64) -> Self {
        Self { input, output }
    }

    /// Whether there are none.
    pub fn is_zero(&self) -> bool {
        *self == Self::default()
    }
}

impl AddAssign for Tokens {
    fn add_assign(&mut self, other: Self) {
        (self.input, self.output) = (self.input.saturating_add(other.input), self.output.saturating_add(other.output));
    }
}
