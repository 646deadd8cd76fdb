//! The `memory` limit, summed over a guest's memories and tables and the folder listings that are kept for it.

use wasmtime::ResourceLimiterAsync;

use crate::FaultKind;
use crate::config::MOST_TABLE_ELEMENTS;
use crate::diagnostics::is_the_hosts;
use crate::guest::Guest;
use crate::hook::{Hooked, at_once, refuse};

impl Guest {
    pub(crate) fn grow(&mut self, bytes: usize) -> Hooked<'_, bool> {
        let needed = self.memory.saturating_add(bytes as u64);
        if needed > self.limits.memory {
            return refuse(FaultKind::OutOfMemory { needed });
        }
        if self.lease.covers(needed) {
            self.memory = needed;
            return at_once(|| true);
        }
        Box::pin(async move {
            self.watch.excuse(self.lease.reserve(self.limits.memory)).await;
            self.memory = needed;
            Ok(true)
        })
    }
}

// A refusal is an error rather than `Ok(false)`, which the guest would turn into a panic of its own wording.
impl ResourceLimiterAsync for Guest {
    fn memory_growing<'own: 'f, 'f>(
        &'own mut self,
        current: usize,
        desired: usize,
        most: Option<usize>,
    ) -> Hooked<'f, bool> {
        // Past a maximum that the guest set for itself, and within ours, growth fails as the guest expects.
        if most.is_some_and(|most| desired > most) && desired as u64 <= self.limits.memory {
            return at_once(|| false);
        }
        self.grow(desired - current)
    }

    // By default the guest is told that growth failed, and may go on to a result that depends on the machine's load.
    fn memory_grow_failed(&mut self, error: wasmtime::Error) -> wasmtime::Result<()> {
        if is_the_hosts(&error) { Err(error) } else { Ok(()) }
    }

    fn table_growing<'own: 'f, 'f>(
        &'own mut self,
        current: usize,
        desired: usize,
        most: Option<usize>,
    ) -> Hooked<'f, bool> {
        if desired > MOST_TABLE_ELEMENTS {
            return refuse(FaultKind::TooMany { what: "elements in a table", most: MOST_TABLE_ELEMENTS });
        }
        if most.is_some_and(|most| desired > most) {
            return at_once(|| false);
        }
        self.grow((desired - current) * size_of::<usize>())
    }
}
