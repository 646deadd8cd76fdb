//! Drives one run's machine: feeds it records, and carries out its commands.
//!
//! A run has no task of its own. Whoever has a record locks the run and applies it, and the task that has just
//! finished one call goes straight on to the next. So a waiting run is only this struct, and a chain of calls never
//! passes from one thread to another.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use futures_util::future::{AbortHandle, Abortable};
use parking_lot::{Mutex, MutexGuard};
use stepwell_core::{Budget, Command, Graph, Happening, Machine, Record, Work};
use stepwell_sandbox::MemoryShare;
use tokio::runtime::Handle;
use tokio::sync::{Notify, OnceCell, OwnedSemaphorePermit, Semaphore, oneshot};

use super::Order;
use super::child::Brood;
use super::events::Log;
use super::execute::Job;
use super::observe::Stretch;
use super::start::{Own, run_limit};
use crate::journal::Journal;
use crate::memory::{Overdraft, RunMemory};
use crate::store::StoreError;
use crate::{CallId, Item, Json, Limit, Name, Status, Timestamp, Trace, Usage, Workflow};

pub(crate) struct Driver {
    pub workflow: Workflow,
    pub id: Name,
    pub(crate) own: Option<Box<Own>>,
    pub(super) inner: Mutex<Inner>,
    /// Its stream has grown, it has stopped working, or it has come into memory or left it.
    pub(super) changed: Notify,
    /// Held while a stored run is being taken up.
    pub(super) gate: tokio::sync::Mutex<()>,
    pub(super) runtime: Handle,
}

pub(super) struct Inner {
    /// `None` while a stored run is not in memory.
    pub active: Option<Box<Active>>,
    pub log: Log,
    timer: Option<(Timestamp, AbortHandle)>,
    /// Why it left memory before all of it was stored.
    pub lost: Option<Box<StoreError>>,
    pub brood: Option<Box<Brood>>,
    /// How often it has come into memory.
    stays: u32,
}

pub(super) struct Active {
    pub machine: Machine,
    /// `None` with no store, and once a stored run is complete.
    pub journal: Option<Box<Journal>>,
    pub live: HashMap<CallId, Live>,
    /// While it works: what its jobs queue for.
    room: Option<Room>,
    /// What the engine has been told that it holds: at work, and waiting.
    counted: [u64; 2],
    /// While it works: its place in the engine's count of those that do.
    working: Option<Arc<()>>,
}

#[derive(Clone)]
pub(super) struct Room {
    /// Its fair share of the host's instances.
    pub share: Arc<Semaphore>,
    /// Its share of the memory for large calls.
    pub memory: MemoryShare,
    /// Its place among the engine's `max_runs`. The first job to need it queues for it.
    pub slot: Option<Arc<OnceCell<OwnedSemaphorePermit>>>,
    /// Set once the run is large enough to count against the host's memory.
    pub overdraft: Option<Overdraft>,
}

/// What is being done for one call.
#[derive(Default)]
pub(super) struct Live {
    execution: Option<AbortHandle>,
    /// The execution has kept its instance, and goes on when it is sent its next work.
    parked: Option<oneshot::Sender<Work>>,
    invocation: Option<AbortHandle>,
    pub stretch: Stretch,
}

/// The way back to a run for the work of one of its stays in memory. What comes back too late is dropped.
#[derive(Clone)]
pub(super) struct Link {
    pub driver: Arc<Driver>,
    stay: u32,
}

/// The time on this host.
pub fn now() -> Timestamp {
    Timestamp(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64)
}

impl Driver {
    /// A driver whose run is not in memory yet.
    pub(crate) fn new(workflow: Workflow, own: Option<Box<Own>>, id: Name) -> Arc<Self> {
        let log = Log::new(own.as_ref().is_some_and(|own| own.traced));
        let inner = Mutex::new(Inner { active: None, log, timer: None, lost: None, brood: None, stays: 0 });
        Arc::new(Self {
            workflow,
            id,
            own,
            inner,
            changed: Notify::new(),
            gate: Default::default(),
            runtime: Handle::current(),
        })
    }

    pub fn graph(&self) -> &Graph {
        &self.workflow.0.graph
    }

    pub(super) fn limit(&self, limit: Limit) -> u64 {
        run_limit(&self.workflow, self.own.as_deref(), limit)
    }

    pub(super) fn budget(&self) -> Budget {
        Budget::new(|limit| self.limit(limit))
    }

    /// Brings the run into memory. `shown` is the length of its stream before any commands that are still to be done.
    pub(super) fn install(&self, machine: Machine, journal: Option<Journal>, shown: u64) -> MutexGuard<'_, Inner> {
        let mut inner = self.inner.lock();
        inner.log.continue_from(shown);
        (inner.lost, inner.stays) = (None, inner.stays.wrapping_add(1));
        let journal = journal.map(Box::new);
        inner.active = Some(Box::new(Active {
            machine,
            journal,
            live: HashMap::new(),
            room: None,
            counted: [0; 2],
            working: None,
        }));
        inner
    }

    /// Stops all that is being done for the run, and takes it out of memory.
    pub(super) fn evict(&self, inner: &mut Inner) -> Option<Box<Active>> {
        let mut active = inner.active.take()?;
        active.live.values().for_each(Live::abort);
        active.count(&self.workflow.0.engine.0.run_memory, [0; 2]);
        Some(active)
    }

    /// Journals and folds one record. The caller carries out `commands`.
    pub(super) fn apply(&self, active: &mut Active, what: Happening, commands: &mut Vec<Command>) {
        if active.machine.ending().is_some() && !matches!(what, Happening::Resumed { .. }) {
            return;
        }
        self.note(active, &what);
        let record = Record { at: now(), what };
        if let Some(journal) = &mut active.journal {
            journal.push(&record);
        }
        active.machine.apply(self.graph(), record, commands);
    }

    /// Gives one of the jobs that follow, for the caller to spawn or to do itself.
    pub(super) fn carry_out(
        self: &Arc<Self>,
        mut guard: MutexGuard<Inner>,
        commands: Vec<Command>,
        used: Option<(CallId, Usage)>,
    ) -> Option<Job> {
        let Inner { active, log, timer, stays, brood, .. } = &mut *guard;
        let (active, engine) = (active.as_deref_mut()?, &self.workflow.0.engine.0);
        let is_running = active.machine.status() == Status::Running;
        let link = || Link { driver: self.clone(), stay: *stays };
        let (mut first, mut others, mut changed, mut urgent) = (None, Vec::new(), !is_running, false);
        let trace = |call, step, attempt| Trace::new(Name::clone(&self.graph()[step].name), call, attempt);
        let mut seen = self.look(active);
        for command in commands {
            if let Some(seen) = &mut seen {
                seen.add(self, active, &command);
            }
            match command {
                Command::Execute(work) => {
                    let room = || Room {
                        share: Arc::new(Semaphore::new(engine.sandbox.fair_share())),
                        memory: engine.sandbox.memory_share(),
                        // A child works in its parent's place, and would otherwise queue behind it.
                        slot: engine.run_slots.as_ref().filter(|_| !self.is_child()).map(|_| Arc::default()),
                        overdraft: None,
                    };
                    let job = active.execute(work, link, room);
                    urgent |= job.as_ref().is_some_and(|job| job.barrier.is_some());
                    if first.is_none() { first = job } else { others.extend(job) }
                }
                Command::Invoke(invocation) => {
                    let barrier = active.journal.as_deref().map(Journal::barrier);
                    let live = active.live.entry(invocation.ticket.0).or_default();
                    live.invocation = Some(self.spawn_abortable(link().invoke(*invocation, barrier)));
                    urgent = true;
                }
                // `Settled` follows, and forgets the call.
                Command::Abort(call) => active.live.get(&call).into_iter().for_each(Live::abort),
                Command::Abandon { call, resource, key } => {
                    self.abandon(brood.get_or_insert_default(), call, resource, key)
                }
                Command::Show(entry) => {
                    log.push(*entry, active.journal.is_none());
                    (changed, urgent) = (changed || active.journal.is_none(), true);
                }
                Command::Began { call, step, attempt } => {
                    changed |= log.trace(|| Item::Began(trace(call, step, attempt)))
                }
                Command::Settled { call, step, attempt, verdict } => {
                    active.live.remove(&call);
                    let usage = used.filter(|(user, _)| *user == call).map(|(_, usage)| usage).unwrap_or_default();
                    changed |= log.trace(|| Item::Settled(trace(call, step, attempt), verdict, usage));
                }
            }
        }
        self.set_timer(timer, active.machine.next_timer());
        let held = match active.machine.status() {
            Status::Running => [active.machine.memory() / RunMemory::STEP * RunMemory::STEP, 0],
            Status::Waiting if active.journal.is_none() => [0, active.machine.memory() + RunMemory::OVERHEAD],
            _ => [0; 2],
        };
        active.count(&engine.run_memory, held);
        if is_running {
            active.working.get_or_insert_with(|| engine.working.clone());
        } else {
            (active.live, active.room, active.working) = (HashMap::new(), None, None);
            active.machine.shrink();
        }
        match &mut active.journal {
            Some(journal) => self.have_written(journal, urgent || !is_running),
            None if active.machine.ending().is_some() => active.machine.discard_work(),
            None => {}
        }
        drop(guard);
        others.into_iter().for_each(|job| self.spawn(Some(job)));
        if let Some(seen) = &seen {
            seen.tell(self);
        }
        if changed {
            self.changed.notify_waiters();
        }
        first
    }

    pub(super) fn wake_at(self: &Arc<Self>, inner: &mut Inner, due: Option<Timestamp>) {
        self.set_timer(&mut inner.timer, due);
    }

    fn set_timer(self: &Arc<Self>, timer: &mut Option<(Timestamp, AbortHandle)>, due: Option<Timestamp>) {
        if due == timer.as_ref().map(|(at, _)| *at) {
            return;
        }
        let ring = async |driver: Arc<Self>, at: Timestamp| {
            // In stretches, because the runtime's clock stands still while the machine sleeps and the deadline does not.
            while let Some(left) = at.0.checked_sub(now().0) {
                tokio::time::sleep(Duration::from_millis(left.clamp(1, 10_000))).await;
            }
            driver.inner.lock().timer.take_if(|(armed, _)| *armed == at);
            // Boxed, so that a sleeping timer stays small.
            if let Err(error) = Box::pin(driver.order(Order::Tick)).await {
                driver.fail(StoreError(error.to_string()));
            }
        };
        let new = due.map(|at| (at, self.spawn_abortable(ring(self.clone(), at))));
        if let Some((_, old)) = std::mem::replace(timer, new) {
            old.abort();
        }
    }

    pub(super) fn spawn(&self, job: Option<Job>) {
        if let Some(job) = job {
            self.runtime.spawn(job.work());
        }
    }

    fn spawn_abortable(&self, task: impl Future<Output = ()> + Send + 'static) -> AbortHandle {
        let (handle, registration) = AbortHandle::new_pair();
        self.runtime.spawn(Abortable::new(task, registration));
        handle
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        if let Some(active) = &mut self.inner.get_mut().active {
            active.count(&self.workflow.0.engine.0.run_memory, [0; 2]);
        }
        if let Some(keeper) = &self.workflow.0.engine.0.keeper {
            keeper.forget(&self.id, self);
        }
    }
}

impl Link {
    pub fn submit(&self, what: Happening) {
        self.driver.spawn(self.submit_and_continue(what, None));
    }

    /// As `submit`, but leaves one of the jobs that follow to the caller's own task. An execution that keeps its instance
    /// gives `parked`, and is sent the work that answers its need.
    pub fn submit_and_continue(&self, what: Happening, parked: Option<oneshot::Sender<Work>>) -> Option<Job> {
        let mut inner = self.driver.inner.lock();
        let is_current = inner.stays == self.stay;
        let active = inner.active.as_deref_mut().filter(|active| is_current && !active.is_closing())?;
        let used = if let Happening::Executed { ticket, usage, .. } = &what { Some((ticket.0, *usage)) } else { None };
        if let Some((parked, live)) = parked.and_then(|parked| Some((parked, active.live.get_mut(&used?.0)?))) {
            live.parked = Some(parked);
        }
        let is_result = matches!(what, Happening::Returned { .. });
        let mut commands = Vec::with_capacity(4);
        self.driver.apply(active, what, &mut commands);
        if let Some(journal) = active.journal.as_mut().filter(|_| is_result) {
            self.driver.have_written(journal, true);
        }
        self.driver.carry_out(inner, commands, used)
    }

    /// The committed state at `path`.
    pub fn read(&self, path: &[String]) -> Option<Json> {
        self.driver.inner.lock().active.as_ref()?.machine.state().get(path)
    }
}

impl Active {
    pub fn is_closing(&self) -> bool {
        self.journal.as_ref().is_some_and(|journal| journal.closing)
    }

    fn count(&mut self, memory: &RunMemory, now @ [working, waiting]: [u64; 2]) {
        let [was_working, was_waiting] = std::mem::replace(&mut self.counted, now);
        memory.recount(was_working, working);
        memory.recount_waiting(was_waiting, waiting);
    }

    /// A job for `work`, unless a parked execution takes it.
    fn execute(&mut self, work: Work, link: impl FnOnce() -> Link, room: impl FnOnce() -> Room) -> Option<Job> {
        let live = self.live.entry(work.ticket.0).or_default();
        let work = match live.parked.take() {
            Some(parked) => parked.send(work).err()?,
            None => work,
        };
        let (handle, abort) = AbortHandle::new_pair();
        (live.execution, live.invocation) = (Some(handle), None);
        let barrier = self.journal.as_deref().filter(|journal| journal.is_far_ahead()).map(Journal::barrier);
        let room = self.room.get_or_insert_with(room);
        if self.machine.memory() >= RunMemory::STEP {
            room.overdraft.get_or_insert_default();
        }
        Some(Job { link: link(), work, abort, room: room.clone(), barrier })
    }
}

impl Live {
    fn abort(&self) {
        self.execution.iter().chain(&self.invocation).for_each(AbortHandle::abort);
    }
}
