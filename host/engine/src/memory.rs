//! `host_memory`: its default, and the share of it that runs hold.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use tokio::sync::{Notify, OnceCell, OwnedSemaphorePermit, Semaphore};

/// Half of what the machine, the cgroup and the cap on the address space each allow.
pub fn default_host_memory() -> u64 {
    let mut system = sysinfo::System::new();
    system.refresh_memory_specifics(sysinfo::MemoryRefreshKind::nothing().with_ram());
    let machine = Some(system.total_memory()).filter(|&total| total > 0);
    let cgroup = machine.and_then(|_| system.cgroup_limits()).map(|limits| limits.total_memory);
    #[cfg(unix)]
    let address_space = rustix::process::getrlimit(rustix::process::Resource::As).current;
    #[cfg(not(unix))]
    let address_space = None;
    [machine, cgroup, address_space].into_iter().flatten().min().unwrap_or(4 << 30) / 2
}

/// What the runs that are at work hold together. While that is too much, new runs wait to start, and the large ones go
/// on one at a time: if all of them waited, none would ever free anything.
pub struct RunMemory {
    share: u64,
    held: AtomicU64,
    freed: Notify,
    overdraft: Arc<Semaphore>,
}

/// A run's place in the queue of those that may go on past the share. It keeps its turn until it stops working.
pub type Overdraft = Arc<OnceCell<OwnedSemaphorePermit>>;

impl RunMemory {
    /// Runs are counted in these steps, so that most calls do not touch the shared total.
    pub const STEP: u64 = 64 << 10;

    pub fn new(share: u64) -> Self {
        Self { share, held: AtomicU64::new(0), freed: Notify::new(), overdraft: Arc::new(Semaphore::new(1)) }
    }

    pub fn recount(&self, before: u64, now: u64) {
        self.held.fetch_add(now.wrapping_sub(before), Relaxed);
        if now < before {
            self.freed.notify_waiters();
        }
    }

    /// Waits until a large run may make another call.
    pub async fn room_or_turn(&self, overdraft: &Overdraft) {
        tokio::select! {
            biased;
            () = self.room() => {}
            _ = overdraft.get_or_try_init(|| self.overdraft.clone().acquire_owned()) => {}
        }
    }

    pub async fn room(&self) {
        while self.held.load(Relaxed) > self.share {
            let freed = self.freed.notified();
            if self.held.load(Relaxed) > self.share {
                freed.await;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn past_the_share_one_large_run_goes_on_at_a_time() {
        let (memory, first, second) = (RunMemory::new(100), Overdraft::default(), Overdraft::default());
        let goes_on = |run: &Overdraft| memory.room_or_turn(run).now_or_never().is_some();
        memory.recount(0, 100);
        assert!(goes_on(&first) && goes_on(&second) && memory.room().now_or_never().is_some());
        memory.recount(100, 101);
        assert!(goes_on(&first) && !goes_on(&second) && goes_on(&first) && memory.room().now_or_never().is_none());
        drop(first);
        assert!(goes_on(&second));
    }
}
