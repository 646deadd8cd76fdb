//! `host_memory`: its default, and the share of it that runs hold.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use tokio::sync::Notify;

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

/// What the runs that are at work hold together. While that is too much, new runs wait to start.
pub struct RunMemory {
    share: u64,
    held: AtomicU64,
    freed: Notify,
}

impl RunMemory {
    /// Runs are counted in these steps, so that most calls do not touch the shared total.
    pub const STEP: u64 = 64 << 10;

    pub fn new(share: u64) -> Self {
        Self { share, held: AtomicU64::new(0), freed: Notify::new() }
    }

    pub fn recount(&self, before: u64, now: u64) {
        self.held.fetch_add(now.wrapping_sub(before), Relaxed);
        if now < before {
            self.freed.notify_waiters();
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
