//! Time: each execution's own, its timeout, and its turn on a core.
//!
//! An OS thread ticks wasmtime's epoch. A guest that has run for a whole slice yields at the next tick, and from then
//! on takes turns with the other long runners. Only one of those is runnable for each core, so a short call never
//! waits behind more than one slice.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::task::Poll;
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use tokio::sync::Semaphore;
use wasmtime::{Engine, UpdateDeadline};

use crate::FaultKind;

const TICK: Duration = Duration::from_millis(1);
const SLICE: Duration = Duration::from_millis(2);
/// The thread sleeps after this many ticks in which no guest was polled.
const IDLE_TICKS: u32 = 20;

pub struct Pacer {
    ticker: Thread,
    signals: Arc<Signals>,
    turns: Semaphore,
}

#[derive(Default)]
struct Signals {
    busy: AtomicBool,
    asleep: AtomicBool,
    closed: AtomicBool,
}

/// One execution's stopwatch, shared by its store and the future that drives it. Times are nanoseconds from `origin`.
pub struct Watch {
    origin: Instant,
    slice_end: AtomicU64,
    deadline: AtomicU64,
    spent: AtomicU64,
    yielded: AtomicBool,
    excused: AtomicBool,
}

impl Pacer {
    pub fn start(engine: &Engine) -> std::io::Result<Self> {
        let signals = Arc::new(Signals::default());
        let (engine, shared) = (engine.weak(), signals.clone());
        let ticker = thread::Builder::new().name("stepwell-ticker".into()).stack_size(256 << 10).spawn(move || {
            let mut idle = 0;
            while !shared.closed.load(SeqCst) {
                thread::sleep(TICK);
                engine.upgrade().inspect(Engine::increment_epoch);
                idle = if shared.busy.swap(false, SeqCst) { 0 } else { idle + 1 };
                if idle >= IDLE_TICKS {
                    shared.asleep.store(true, SeqCst);
                    if !shared.busy.load(SeqCst) {
                        thread::park();
                    }
                    shared.asleep.store(false, SeqCst);
                    idle = 0;
                }
            }
        })?;
        let turns = Semaphore::new(thread::available_parallelism().map_or(1, usize::from));
        Ok(Self { ticker: ticker.thread().clone(), signals, turns })
    }

    /// Drives a guest until it ends, or has had `allowed` of its own time while it sleeps.
    ///
    /// A busy guest is stopped from inside instead, by [`Watch::must_yield`], so that there is a backtrace.
    pub async fn drive<T>(
        &self,
        watch: &Watch,
        allowed: Duration,
        mut guest: Pin<&mut impl Future<Output = T>>,
    ) -> Option<T> {
        let (mut turn, mut computed) = (None, Duration::ZERO);
        loop {
            let before = watch.spent();
            if let Poll::Ready(output) = poll_fn(|cx| Poll::Ready(self.poll(watch, allowed, guest.as_mut(), cx))).await
            {
                return Some(output);
            }
            computed += watch.spent() - before;
            if watch.yielded.swap(false, Relaxed) {
                // The runtime gets to look at its timers and sockets before the turn passes on.
                woken().await;
                drop(turn.take());
            } else {
                turn = None;
                if watch.excused.load(Relaxed) {
                    woken().await;
                } else if !watch.sleep(allowed).await {
                    return None;
                }
            }
            // By the total, or a guest could stay ahead of the others by napping just before each slice ends.
            if computed >= SLICE {
                turn = self.turns.acquire().await.ok();
            }
        }
    }

    fn poll<F: Future>(
        &self,
        watch: &Watch,
        allowed: Duration,
        guest: Pin<&mut F>,
        cx: &mut std::task::Context<'_>,
    ) -> Poll<F::Output> {
        if !self.signals.busy.load(SeqCst) {
            self.signals.busy.store(true, SeqCst);
            if self.signals.asleep.load(SeqCst) {
                self.ticker.unpark();
            }
        }
        let began = watch.now();
        watch.slice_end.store(began + nanos(SLICE), Relaxed);
        watch.deadline.store(began.saturating_add(nanos(allowed.saturating_sub(watch.spent()))), Relaxed);
        let poll = guest.poll(cx);
        watch.spent.fetch_add(watch.now() - began, Relaxed);
        poll
    }
}

impl Drop for Pacer {
    fn drop(&mut self) {
        self.signals.closed.store(true, SeqCst);
        self.ticker.unpark();
    }
}

impl Watch {
    pub fn new() -> Self {
        let (slice_end, deadline, spent, yielded, excused) = Default::default();
        Self { origin: Instant::now(), slice_end, deadline, spent, yielded, excused }
    }

    /// The time that counts against `timeout`.
    pub fn spent(&self) -> Duration {
        Duration::from_nanos(self.spent.load(Relaxed))
    }

    /// Whether a running guest's slice is over. If so it must yield at once. An error if its time is up.
    pub fn must_yield(&self) -> wasmtime::Result<bool> {
        let now = self.now();
        if now >= self.deadline.load(Relaxed) {
            return Err(FaultKind::Timeout.into());
        }
        let is_over = now >= self.slice_end.load(Relaxed);
        self.yielded.store(is_over, Relaxed);
        Ok(is_over)
    }

    /// What a running guest does when the epoch ticks.
    pub fn on_tick(&self) -> wasmtime::Result<UpdateDeadline> {
        Ok(if self.must_yield()? {
            UpdateDeadline::YieldCustom(1, Box::pin(tokio::task::yield_now()))
        } else {
            UpdateDeadline::Continue(1)
        })
    }

    /// Waits until the guest is woken, with the stopwatch running. False if it has had all that is `allowed`.
    async fn sleep(&self, allowed: Duration) -> bool {
        let began = self.now();
        let mut alarm = pin!(tokio::time::sleep(allowed.saturating_sub(self.spent())));
        if poll_fn(|cx| Poll::Ready(alarm.as_mut().poll(cx).is_pending())).await {
            woken().await;
        }
        self.spent.fetch_add(self.now() - began, Relaxed);
        self.spent() < allowed
    }

    /// Waits for something that is the host's doing, with the stopwatch stopped.
    pub async fn excuse<T>(&self, wait: impl Future<Output = T>) -> T {
        self.excused.store(true, Relaxed);
        let output = wait.await;
        self.excused.store(false, Relaxed);
        output
    }

    fn now(&self) -> u64 {
        nanos(self.origin.elapsed())
    }
}

/// Waits until the task is next woken, by whatever holds its waker.
async fn woken() {
    let mut first = true;
    poll_fn(|_| if std::mem::take(&mut first) { Poll::Pending } else { Poll::Ready(()) }).await;
}

fn nanos(time: Duration) -> u64 {
    time.as_nanos().try_into().unwrap_or(u64::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_guest_that_naps_before_each_slice_ends_still_takes_turns() {
        let (pacer, watch) = (Pacer::start(&Engine::default()).unwrap(), Watch::new());
        let guest = pin!(async {
            for _ in 0..3 {
                thread::sleep(SLICE / 2);
                tokio::task::yield_now().await;
            }
        });
        tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap().block_on(async {
            let others = pacer.turns.try_acquire_many(pacer.turns.available_permits() as u32).unwrap();
            let mut driving = pin!(pacer.drive(&watch, Duration::from_secs(3600), guest));
            for _ in 0..10 {
                assert!(poll_fn(|cx| Poll::Ready(driving.as_mut().poll(cx))).await.is_pending());
            }
            drop(others);
            assert_eq!(driving.await, Some(()));
        });
    }
}
