//! The machines that a worker keeps between their turns.

use lru::LruCache;
use parking_lot::Mutex;
use stepwell_core::Machine;

/// About how much memory a task queue's machines may take between their turns.
const KEPT: u64 = 128 << 20;

/// By `Head::version`, with about how much memory they take. Without one, its journal is folded again.
pub struct Machines(Mutex<(LruCache<String, Machine>, u64)>);

impl Default for Machines {
    fn default() -> Self {
        Self(Mutex::new((LruCache::unbounded(), 0)))
    }
}

impl Machines {
    fn weight(machine: &Machine) -> u64 {
        machine.memory_without_stream() + 4000
    }

    pub fn take(&self, version: &str) -> Option<Machine> {
        let (machines, held) = &mut *self.0.lock();
        machines.pop(version).inspect(|machine| *held -= Self::weight(machine))
    }

    pub fn keep(&self, version: String, machine: Machine) {
        let (machines, held) = &mut *self.0.lock();
        *held += Self::weight(&machine);
        machines.put(version, machine);
        while *held > KEPT && machines.len() > 1 {
            *held -= machines.pop_lru().map_or(0, |(_, machine)| Self::weight(&machine));
        }
    }
}
