//! Joins the sandbox's `Host` to core's `Execution`, and answers needs in place where it can.

use std::sync::Arc;

use stepwell_core::{Change, End, Execution, Halt, Happening, Stop, Wait};
use stepwell_sandbox::{Halt as Halted, Host, Lease, MemoryShare, Pending, Reply, wit};
use tokio::sync::OwnedSemaphorePermit;

use super::detached::{Did, ReadState};
use super::driver::{Driver, Link, now};
use crate::memory::{RunMemory, Uncommitted};
use crate::{Event, Failure, Json, Name, StepError, Usage, Workflow};

pub(super) struct Seam {
    pub outside: Outside,
    pub execution: Execution,
    /// Why the execution was ended.
    pub halt: Option<Halt>,
    /// Its call was cancelled while it was parked.
    pub cancelled: bool,
    /// What it printed, once it has ended well.
    pub logs: String,
    /// Made once its output is large enough to count.
    uncommitted: Option<Uncommitted>,
}

pub(super) enum Outside {
    /// `share` is its part of the run's share of instances.
    Run { link: Link, share: Option<OwnedSemaphorePermit>, memory: MemoryShare },
    /// The run's machine is elsewhere, so every need ends the execution, and what it publishes is kept until then.
    Detached { driver: Arc<Driver>, state: Box<ReadState>, did: Did },
    /// Nothing but the record.
    Replay { workflow: Workflow, run: Name, published: Vec<Event> },
}

impl Outside {
    fn link(&self) -> Option<&Link> {
        if let Self::Run { link, .. } = self { Some(link) } else { None }
    }

    fn driver(&self) -> Option<&Arc<Driver>> {
        if let Self::Detached { driver, .. } = self { Some(driver) } else { self.link().map(|link| &link.driver) }
    }

    fn read(&self, path: &[String]) -> Option<Json> {
        if let Self::Detached { state, .. } = self { state(path) } else { self.link()?.read(path) }
    }

    fn workflow_and_run(&self) -> (&Workflow, &Name) {
        match self {
            Self::Run { link: Link { driver, .. }, .. } | Self::Detached { driver, .. } => {
                (&driver.workflow, &driver.id)
            }
            Self::Replay { workflow, run, .. } => (workflow, run),
        }
    }
}

pub fn to_event(event: &Event) -> wit::Event {
    wit::Event { kind: event.kind.to_string(), payload: event.payload.as_str().into() }
}

pub fn from_event(event: wit::Event) -> (String, String) {
    (event.kind, event.payload)
}

impl Seam {
    pub fn new(outside: Outside, execution: Execution) -> Box<Self> {
        Box::new(Self { outside, execution, halt: None, cancelled: false, logs: String::new(), uncommitted: None })
    }

    /// The record of reaching `end`.
    pub fn report(&mut self, end: End, usage: Usage) -> Happening {
        let mut record = self.execution.report(end, usage);
        if let Happening::Executed { logs, .. } = &mut record {
            *logs = std::mem::take(&mut self.logs);
        }
        record
    }

    fn reply<T>(&mut self, reply: stepwell_core::Reply<T>) -> Reply<T> {
        if let size @ RunMemory::STEP.. = self.execution.output_size() {
            let memory = &self.outside.workflow_and_run().0.0.engine.0.run_memory;
            self.uncommitted.get_or_insert_with(|| Uncommitted::new(memory.clone())).set(size);
        }
        match reply {
            Ok(value) => Ok(Ok(value)),
            Err(Stop::Refused(StepError { kind, message, retryable, details, .. })) => {
                Ok(Err(wit::Failure { kind, message, retryable, details: details.map(|json| json.to_string()) }))
            }
            Err(Stop::Halted(halt)) => {
                self.halt = Some(halt);
                Err(Halted)
            }
        }
    }

    fn or_halt<T>(&mut self, result: Result<T, Box<Failure>>) -> Result<T, Halted> {
        result.map_err(|failure| {
            self.halt = Some(Halt::Failed(failure));
            Halted
        })
    }

    /// Asks; and if that ends in a need and `may_stay` agrees, keeps the instance until it is met and asks again.
    async fn in_place<T>(
        &mut self,
        ask: impl Fn(&mut Execution) -> stepwell_core::Reply<T>,
        may_stay: impl FnOnce(&mut Self) -> bool,
    ) -> Reply<T> {
        let need = match ask(&mut self.execution) {
            Err(Stop::Halted(Halt::Needs(need))) if self.outside.link().is_some() && may_stay(self) => need,
            reply => return self.reply(reply),
        };
        let record = self.execution.report(End::Needs(need), Usage::default());
        let (sender, receiver) = tokio::sync::oneshot::channel();
        if let Some(link) = self.outside.link() {
            link.driver.spawn(link.submit_and_continue(record, Some(sender)));
        }
        let work = receiver.await;
        self.cancelled = work.is_err();
        self.execution.resume(work.map_err(|_| Halted)?);
        let reply = ask(&mut self.execution);
        self.reply(reply)
    }
}

impl Host for Seam {
    fn get(&mut self, path: Vec<String>) -> Reply<Option<String>> {
        let value = self.execution.get(path, |path| self.outside.read(path));
        self.reply(value.map(|value| value.map(|json| json.as_str().into())))
    }

    fn update(&mut self, path: Vec<String>, change: wit::Change) -> Reply<()> {
        let change = match change {
            wit::Change::Set(json) => Change::Set(json),
            wit::Change::Delete => Change::Delete,
            wit::Change::Add(json) => Change::Add(json),
            wit::Change::Append(json) => Change::Append(json),
            wit::Change::Merge(json) => Change::Merge(json),
        };
        let reply = self.execution.update(path, change);
        self.reply(reply)
    }

    fn send(&mut self, event: wit::Event, step: Option<String>) -> Reply<()> {
        let reply = self.execution.send(from_event(event), step.as_deref());
        self.reply(reply)
    }

    fn publish(&mut self, event: wit::Event) -> Reply<()> {
        let published = self.execution.publish(from_event(event));
        let reply = published.map(|record| match (record, &mut self.outside) {
            (Some(record), Outside::Run { link, .. }) => link.submit(record),
            (Some(record), Outside::Detached { did, .. }) => did.records.push(record),
            (Some(Happening::Published { event, .. }), Outside::Replay { published, .. }) => published.push(event),
            _ => {}
        });
        self.reply(reply)
    }

    fn collect(&mut self, kinds: Vec<String>, buffer: String) -> Pending<'_, Option<Vec<wit::Event>>> {
        Box::pin(async move {
            // The machine answers at once, so the instance is never held for long.
            let set = self.in_place(|execution| execution.collect(&kinds, &buffer), |_| true).await?;
            Ok(set.map(|set| set.map(|events| events.iter().map(to_event).collect())))
        })
    }

    fn wait(&mut self, request: wit::WaitRequest) -> Reply<Option<wit::Event>> {
        let wit::WaitRequest { kinds, matching, prompt, timeout_ms, by_id } = request;
        let (kinds, prompt) = (kinds.into_iter().map(Name::from).collect(), prompt.map(from_event));
        let answer = self.execution.wait(Wait { kinds, matching, prompt, timeout_ms, by_id });
        self.reply(answer.map(|answer| answer.as_ref().map(to_event)))
    }

    fn call<'a>(&'a mut self, lease: &'a mut Lease, name: String, method: String, json: String) -> Pending<'a, String> {
        Box::pin(async move {
            let call = self.execution.prepare_call(&name, &method, &json);
            let call = match self.reply(call)? {
                Ok(call) => call,
                Err(refusal) => return Ok(Err(refusal)),
            };
            let driver = self.outside.driver();
            let of_child = driver.and_then(|driver| Some(driver.child(&name)?.max_calls));
            let max_calls = of_child.or_else(|| Some(driver?.resource(&name)?.max_calls(&method))).unwrap_or(u64::MAX);
            // A parked instance counts against the host's room for those, and no longer against the run's share.
            let park = |seam: &mut Self| {
                // A child may wait for days, and what an execution has used is counted only when it ends.
                let stays = of_child.is_none() && lease.park();
                if let Outside::Run { share, .. } = &mut seam.outside {
                    share.take_if(|_| stays);
                }
                stays
            };
            let result = self.in_place(|execution| execution.call(&call, max_calls, of_child.is_some()), park).await?;
            Ok(result.map(|json| json.as_str().into()))
        })
    }

    fn info(&mut self) -> Result<wit::CallInfo, Halted> {
        let info = self.execution.info(self.outside.workflow_and_run().1);
        let (run, attempt) = self.or_halt(info)?;
        Ok(wit::CallInfo { id: format!("{run}/{}", self.execution.ticket().0), run: run.to_string(), attempt })
    }

    fn memory_share(&self) -> Option<MemoryShare> {
        if let Outside::Run { memory, .. } = &self.outside { Some(memory.clone()) } else { None }
    }

    fn settings(&mut self) -> String {
        self.outside.workflow_and_run().0.0.plugins[self.execution.step().component].settings.clone()
    }

    fn script(&self) -> Option<(&str, &str)> {
        let plugin = &self.outside.workflow_and_run().0.0.plugins[self.execution.step().component];
        plugin.script.as_ref().map(|script| script.source())
    }

    fn compiled(&self) -> Option<&[u8]> {
        self.outside.workflow_and_run().0.0.plugins[self.execution.step().component].compiled.get()
    }

    fn clock(&mut self) -> Result<u64, Halted> {
        let reading = self.execution.clock(now);
        Ok(self.or_halt(reading)?.0)
    }

    fn seed(&mut self) -> Result<([u64; 4], usize), Halted> {
        let seed = self.execution.seed(rand::random);
        self.or_halt(seed)
    }

    fn saw_file(&mut self, key: &str, digest: &str) -> Result<(), Halted> {
        if let Outside::Detached { did, .. } = &mut self.outside {
            did.saw.insert((key.into(), digest.into()));
        }
        let noted = self.execution.saw_file(key, digest);
        self.or_halt(noted)
    }

    fn is_retracing(&self) -> bool {
        self.execution.is_retracing()
    }
}
