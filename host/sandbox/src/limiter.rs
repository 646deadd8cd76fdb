//! The `memory` limit, summed over a guest's memories and tables and the folder listings that are kept for it.

use wasmtime::ResourceLimiterAsync;

use crate::FaultKind;
use crate::config::MOST_TABLE_ELEMENTS;
use crate::guest::Guest;

impl Guest {
    pub(crate) async fn grow(&mut self, bytes: usize) -> wasmtime::Result<bool> {
        let needed = self.memory.saturating_add(bytes as u64);
        if needed > self.limits.memory {
            return Err(FaultKind::OutOfMemory { needed }.into());
        }
        if !self.lease.covers(needed) {
            self.watch.excuse(self.lease.reserve(self.limits.memory)).await;
        }
        self.memory = needed;
        Ok(true)
    }
}

// A refusal is an error rather than `Ok(false)`, which the guest would turn into a panic of its own wording.
#[wasmtime_wasi::async_trait]
impl ResourceLimiterAsync for Guest {
    async fn memory_growing(&mut self, current: usize, desired: usize, most: Option<usize>) -> wasmtime::Result<bool> {
        // Past a maximum that the guest set for itself, and within ours, growth fails as the guest expects.
        if most.is_some_and(|most| desired > most) && desired as u64 <= self.limits.memory {
            return Ok(false);
        }
        self.grow(desired - current).await
    }

    async fn table_growing(&mut self, current: usize, desired: usize, most: Option<usize>) -> wasmtime::Result<bool> {
        if desired > MOST_TABLE_ELEMENTS {
            return Err(FaultKind::TooMany { what: "elements in a table", most: MOST_TABLE_ELEMENTS }.into());
        }
        if most.is_some_and(|most| desired > most) {
            return Ok(false);
        }
        self.grow((desired - current) * size_of::<usize>()).await
    }
}
