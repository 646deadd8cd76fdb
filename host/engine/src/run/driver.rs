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
use stepwell_core::{Budget, Command, Graph, Happening, Machine, Record, State, Work};
use tokio::runtime::Handle;
use tokio::sync::{Notify, OnceCell, OwnedSemaphorePermit, Semaphore, oneshot};

use super::events::Log;
use super::execute::Job;
use super::start::{Own, check_size, run_limit};
use crate::memory::RunMemory;
use crate::resource::Lent;
use crate::{CallId, Event, Item, Json, Name, Refusal, Status, Timestamp, Trace, Usage, Workflow};

pub(super) struct Driver {
    pub workflow: Workflow,
    pub id: Name,
    pub own: Option<Box<Own>>,
    pub inner: Mutex<Inner>,
    /// Its fair share of the host's instances.
    pub share: Arc<Semaphore>,
    /// Its stream has grown, or it has stopped working.
    changed: Notify,
    runtime: Handle,
}

pub(super) struct Inner {
    pub machine: Machine,
    pub log: Log,
    live: HashMap<CallId, Live>,
    timer: Option<(Timestamp, AbortHandle)>,
    /// Its place among the engine's `max_runs`, while it works. The first job to need it queues for it.
    slot: Option<Slot>,
    /// What the engine has been told that it holds.
    counted: u64,
}

pub(super) type Slot = Arc<OnceCell<OwnedSemaphorePermit>>;

/// What is being done for one call.
#[derive(Default)]
struct Live {
    execution: Option<AbortHandle>,
    /// The execution has kept its instance, and goes on when it is sent its next work.
    parked: Option<oneshot::Sender<Work>>,
    invocation: Option<AbortHandle>,
}

pub fn now() -> Timestamp {
    Timestamp(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64)
}

impl Driver {
    pub fn start(workflow: Workflow, own: Option<Box<Own>>, id: Name, event: Event, state: State) -> Arc<Self> {
        let budget = Budget::new(|limit| run_limit(&workflow, own.as_deref(), limit));
        let record = Record { at: now(), what: Happening::Started { run: id.clone(), event, state, budget } };
        let mut commands = Vec::with_capacity(4);
        let machine = Machine::start(&workflow.0.graph, record, &mut commands).expect("the record is a start");
        let log = Log::new(own.as_ref().is_some_and(|own| own.traced));
        let driver = Arc::new(Self {
            share: Arc::new(Semaphore::new(workflow.0.engine.0.sandbox.fair_share())),
            inner: Mutex::new(Inner { machine, log, live: HashMap::new(), timer: None, slot: None, counted: 0 }),
            changed: Notify::new(),
            runtime: Handle::current(),
            workflow,
            id,
            own,
        });
        let job = driver.carry_out(driver.inner.lock(), commands, None);
        driver.spawn(job);
        driver
    }

    pub fn graph(&self) -> &Graph {
        &self.workflow.0.graph
    }

    pub fn resource(&self, name: &str) -> Option<&Arc<dyn Lent>> {
        let own = self.own.as_ref().and_then(|own| own.resources.get(name));
        own.or_else(|| self.workflow.0.engine.0.resources.get(name))
    }

    pub fn check_size(&self, json: &Json, what: &str) -> Result<(), String> {
        check_size(json, what, |limit| run_limit(&self.workflow, self.own.as_deref(), limit))
    }

    /// Waits until `probe` finds something.
    pub async fn until<T>(&self, mut probe: impl FnMut(&Inner) -> Option<T>) -> T {
        loop {
            let changed = self.changed.notified();
            if let Some(found) = probe(&self.inner.lock()) {
                return found;
            }
            changed.await;
        }
    }

    pub fn submit(self: &Arc<Self>, what: Happening) {
        self.spawn(self.submit_and_continue(what));
    }

    /// As `submit`, but leaves one of the jobs that follow to the caller's own task.
    pub fn submit_and_continue(self: &Arc<Self>, what: Happening) -> Option<Job> {
        self.apply(self.inner.lock(), what)
    }

    /// Submits the need of an execution that keeps its instance. Gives the work that answers it.
    pub fn submit_need(self: &Arc<Self>, call: CallId, what: Happening) -> oneshot::Receiver<Work> {
        let (sender, receiver) = oneshot::channel();
        let mut inner = self.inner.lock();
        if let Some(live) = inner.live.get_mut(&call) {
            live.parked = Some(sender);
        }
        self.spawn(self.apply(inner, what));
        receiver
    }

    pub fn answer(self: &Arc<Self>, event: Event, request: Option<&str>) -> Result<(), Refusal> {
        // A wait whose deadline has passed is over, even if its timer has yet to fire.
        if self.inner.lock().machine.next_timer().is_some_and(|at| at < now()) {
            self.submit(Happening::Ticked);
        }
        let inner = self.inner.lock();
        let answered = inner.machine.admit(self.graph(), event, request)?;
        self.spawn(self.apply(inner, answered));
        Ok(())
    }

    fn apply(self: &Arc<Self>, mut inner: MutexGuard<Inner>, what: Happening) -> Option<Job> {
        let used = if let Happening::Executed { ticket, usage, .. } = &what { Some((ticket.0, *usage)) } else { None };
        let mut commands = Vec::with_capacity(4);
        inner.machine.apply(self.graph(), Record { at: now(), what }, &mut commands);
        self.carry_out(inner, commands, used)
    }

    fn carry_out(
        self: &Arc<Self>,
        mut guard: MutexGuard<Inner>,
        commands: Vec<Command>,
        used: Option<(CallId, Usage)>,
    ) -> Option<Job> {
        let inner = &mut *guard;
        let is_running = inner.machine.status() == Status::Running;
        let engine = &self.workflow.0.engine.0;
        inner.slot = engine.run_slots.as_ref().filter(|_| is_running).map(|_| inner.slot.take().unwrap_or_default());
        let (mut first, mut others, mut changed) = (None, Vec::new(), !is_running);
        let trace = |call, step, attempt| Trace { step: Name::clone(&self.graph()[step].name), call, attempt };
        for command in commands {
            match command {
                Command::Execute(work) if first.is_none() => first = inner.execute(work),
                Command::Execute(work) => others.extend(inner.execute(work)),
                Command::Invoke(invocation) => {
                    let (live, driver) = (inner.live.entry(invocation.ticket.0).or_default(), self.clone());
                    live.invocation = Some(self.spawn_abortable(driver.invoke(*invocation)));
                }
                Command::Abort(call) => {
                    let Live { execution, invocation, .. } = inner.live.remove(&call).unwrap_or_default();
                    execution.iter().chain(&invocation).for_each(AbortHandle::abort);
                }
                Command::Show(entry) => changed |= inner.log.push(*entry),
                Command::Began { call, step, attempt } => {
                    changed |= inner.log.trace(|| Item::Began(trace(call, step, attempt)));
                }
                Command::Settled { call, step, attempt, verdict } => {
                    inner.live.remove(&call);
                    let usage = used.filter(|(user, _)| *user == call).map(|(_, usage)| usage).unwrap_or_default();
                    changed |= inner.log.trace(|| Item::Settled(trace(call, step, attempt), verdict, usage));
                }
            }
        }
        self.set_timer(inner);
        let held = if is_running { inner.machine.memory() / RunMemory::STEP * RunMemory::STEP } else { 0 };
        if held != inner.counted {
            engine.run_memory.recount(std::mem::replace(&mut inner.counted, held), held);
        }
        if !is_running {
            inner.live.shrink_to_fit();
            inner.machine.shrink();
        }
        if inner.machine.ending().is_some() {
            inner.machine.discard_work();
        }
        drop(guard);
        others.into_iter().for_each(|job| self.spawn(Some(job)));
        if changed {
            self.changed.notify_waiters();
        }
        first
    }

    fn set_timer(self: &Arc<Self>, inner: &mut Inner) {
        let due = inner.machine.next_timer();
        if due == inner.timer.as_ref().map(|(at, _)| *at) {
            return;
        }
        let ring = async |driver: Arc<Self>, at: Timestamp| {
            // In stretches, because the runtime's clock stands still while the machine sleeps and the deadline does not.
            while let Some(left) = at.0.checked_sub(now().0) {
                tokio::time::sleep(Duration::from_millis(left.clamp(1, 10_000))).await;
            }
            driver.inner.lock().timer.take_if(|(armed, _)| *armed == at);
            driver.submit(Happening::Ticked);
        };
        let timer = due.map(|at| (at, self.spawn_abortable(ring(self.clone(), at))));
        if let Some((_, old)) = std::mem::replace(&mut inner.timer, timer) {
            old.abort();
        }
    }

    pub fn spawn(self: &Arc<Self>, job: Option<Job>) {
        if let Some(job) = job {
            self.runtime.spawn(self.clone().work(job));
        }
    }

    fn spawn_abortable(&self, task: impl Future<Output = ()> + Send + 'static) -> AbortHandle {
        let (handle, registration) = AbortHandle::new_pair();
        self.runtime.spawn(Abortable::new(task, registration));
        handle
    }
}

impl Inner {
    /// A job for `work`, unless a parked execution takes it.
    fn execute(&mut self, work: Work) -> Option<Job> {
        let live = self.live.entry(work.ticket.0).or_default();
        let work = match live.parked.take() {
            Some(parked) => parked.send(work).err()?,
            None => work,
        };
        let (handle, abort) = AbortHandle::new_pair();
        *live = Live { execution: Some(handle), ..Live::default() };
        Some(Job { work, abort, slot: self.slot.clone() })
    }
}
