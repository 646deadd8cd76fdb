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

/// What runs hold together. While that is too much, new runs wait to start, and the large ones go on one at a time: if
/// all of them waited, none would ever free anything.
pub struct RunMemory {
    share: u64,
    /// By runs that are at work, and by their calls' uncommitted output.
    held: AtomicU64,
    /// By runs that wait and have no store to go to. That may be for days, so nothing queues for this alone.
    waiting: AtomicU64,
    freed: Notify,
    overdraft: Arc<Semaphore>,
}

/// A run's place in the queue of those that may go on past the share. It keeps its turn until it stops working.
pub type Overdraft = Arc<OnceCell<OwnedSemaphorePermit>>;

impl RunMemory {
    /// Runs are counted in these steps, so that most calls do not touch the shared total.
    pub const STEP: u64 = 64 << 10;

    /// What a waiting run takes besides what its machine counts.
    pub const OVERHEAD: u64 = 2 << 10;

    pub fn new(share: u64) -> Self {
        Self { share, held: 0.into(), waiting: 0.into(), freed: Notify::new(), overdraft: Arc::new(Semaphore::new(1)) }
    }

    pub fn recount(&self, before: u64, now: u64) {
        self.change(&self.held, before, now);
    }

    pub fn recount_waiting(&self, before: u64, now: u64) {
        self.change(&self.waiting, before, now);
    }

    fn change(&self, total: &AtomicU64, before: u64, now: u64) {
        if now != before {
            total.fetch_add(now.wrapping_sub(before), Relaxed);
        }
        if now < before {
            self.freed.notify_waiters();
        }
    }

    pub fn is_full_of_waiting_runs(&self) -> bool {
        self.waiting.load(Relaxed) > self.share
    }

    fn is_short(&self) -> bool {
        self.held.load(Relaxed) > self.share.saturating_sub(self.waiting.load(Relaxed))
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
        while self.is_short() {
            let freed = self.freed.notified();
            if self.is_short() {
                freed.await;
            }
        }
    }
}

/// What one execution has not committed yet. It counts until this is dropped.
pub struct Uncommitted {
    memory: Arc<RunMemory>,
    counted: u64,
}

impl Uncommitted {
    pub fn new(memory: Arc<RunMemory>) -> Self {
        Self { memory, counted: 0 }
    }

    pub fn set(&mut self, bytes: u64) {
        let now = bytes / RunMemory::STEP * RunMemory::STEP;
        self.memory.recount(std::mem::replace(&mut self.counted, now), now);
    }
}

impl Drop for Uncommitted {
    fn drop(&mut self) {
        self.set(0);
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

    #[test]
    fn waiting_runs_leave_less_room_for_output_but_hold_nothing_up_by_themselves() {
        let memory = Arc::new(RunMemory::new(2 * RunMemory::STEP));
        let (has_room, mut output) = (|| memory.room().now_or_never().is_some(), Uncommitted::new(memory.clone()));
        output.set(2 * RunMemory::STEP);
        assert!(has_room());
        memory.recount_waiting(0, 1);
        assert!(!has_room() && !memory.is_full_of_waiting_runs());
        drop(output);
        memory.recount_waiting(1, 3 * RunMemory::STEP);
        assert!(has_room() && memory.is_full_of_waiting_runs());
    }
}
