//! Shares out instances and memory, so that work past the host's means queues instead of failing.
//!
//! A slot comes with a small allowance of memory, which most calls never pass. A call that does reserves its whole
//! limit at once: since it then never asks again, no two calls can each wait for what the other holds. It takes its
//! tenant's share first and the host's memory second, so a tenant's backlog never stands in the host's queue.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

const MIB: u64 = 1 << 20;
const ALLOWANCE: u64 = 16 * MIB;
/// A quarter of them, which is one tenant's share, is at least one.
const FEWEST_SLOTS: u64 = 4;
const MOST_SLOTS: u64 = 256;

#[derive(Debug)]
pub struct Capacity {
    size: u32,
    slots: Arc<Semaphore>,
    /// The slots that may be held by executions that are blocked on a resource.
    parking: Arc<Semaphore>,
    /// The memory beyond the allowances, in MiB.
    reserve: Arc<Semaphore>,
    reserve_size: u32,
}

/// The half of the reserve that one tenant's calls may hold together. A call that wants more than that has it alone.
#[derive(Clone, Debug)]
pub struct MemoryShare(Arc<Semaphore>);

/// One execution's hold on the host.
#[derive(Debug)]
pub struct Lease {
    capacity: Arc<Capacity>,
    _slot: OwnedSemaphorePermit,
    parking: Option<OwnedSemaphorePermit>,
    reserved: Option<OwnedSemaphorePermit>,
    share: Option<MemoryShare>,
    shared: Option<OwnedSemaphorePermit>,
}

impl Capacity {
    pub fn new(memory: u64) -> Self {
        let size = (memory / 2 / ALLOWANCE).clamp(FEWEST_SLOTS, MOST_SLOTS);
        let reserve_size = (memory.saturating_sub(size * ALLOWANCE) / MIB).min(1 << 28);
        let semaphore = |permits: u64| Arc::new(Semaphore::new(permits as usize));
        Self {
            size: size as u32,
            slots: semaphore(size),
            parking: semaphore(size / 2),
            reserve: semaphore(reserve_size),
            reserve_size: reserve_size as u32,
        }
    }

    pub fn slots(&self) -> u32 {
        self.size
    }

    pub fn in_use(&self) -> usize {
        self.size as usize - self.slots.available_permits()
    }

    pub fn most_memory(&self) -> u64 {
        ALLOWANCE + u64::from(self.reserve_size) * MIB
    }

    pub fn share(&self) -> MemoryShare {
        MemoryShare(Arc::new(Semaphore::new(self.share_size() as usize)))
    }

    fn share_size(&self) -> u32 {
        self.reserve_size / 2
    }

    pub async fn lease(self: &Arc<Self>, share: Option<MemoryShare>) -> Lease {
        let _slot = acquire(&self.slots, 1).await;
        Lease { capacity: self.clone(), _slot, parking: None, reserved: None, share, shared: None }
    }
}

impl Lease {
    /// Whether the execution may keep its instance while it is blocked. If not, it should end and run again later.
    pub fn park(&mut self) -> bool {
        let Capacity { parking, reserve, reserve_size, .. } = &*self.capacity;
        if self.parking.is_none() {
            self.parking = parking.clone().try_acquire_owned().ok();
        }
        // What it is blocked on may need another large call to end first, so it must leave room for one.
        let half_free = |memory: &Semaphore, size: u32| memory.available_permits() >= size as usize / 2;
        let leaves_room = half_free(reserve, *reserve_size)
            && self.share.as_ref().is_none_or(|share| half_free(&share.0, self.capacity.share_size()));
        self.parking.is_some() && (self.reserved.is_none() || leaves_room)
    }

    pub(crate) fn covers(&self, bytes: u64) -> bool {
        bytes <= ALLOWANCE || self.reserved.is_some()
    }

    /// Waits until the execution can have `limit` bytes.
    pub(crate) async fn reserve(&mut self, limit: u64) {
        let wanted = limit.saturating_sub(ALLOWANCE).div_ceil(MIB).min(self.capacity.reserve_size.into());
        if let Some(MemoryShare(share)) = &self.share {
            self.shared = Some(acquire(share, self.capacity.share_size().min(wanted as u32)).await);
        }
        self.reserved = Some(acquire(&self.capacity.reserve, wanted as u32).await);
    }
}

async fn acquire(semaphore: &Arc<Semaphore>, permits: u32) -> OwnedSemaphorePermit {
    semaphore.clone().acquire_many_owned(permits).await.expect("the semaphore is never closed")
}
