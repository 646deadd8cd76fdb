//! One execution: a fresh instance, one call into it, and what came of it.

use std::any::Any;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use wasmtime::Store;

use crate::bindings::Steps;
use crate::guest::Guest;
use crate::{Code, Fault, FaultKind, Host, Mount, Sandbox, wit};

/// The bounds of one execution. Sizes are in bytes.
#[derive(Clone, Copy, Debug)]
pub struct CallLimits {
    /// About one for each instruction.
    pub fuel: u64,
    /// Its memories, tables and folder listings together.
    pub memory: u64,
    /// Its own time: sleeps count, and waiting for the host does not.
    pub time: Duration,
    /// The most that the guest may pass to the host at once.
    pub output: u64,
    /// What is kept of stdout and stderr.
    pub log: u64,
}

/// All that an instance is given.
#[derive(Debug)]
pub struct Call<'a, H> {
    /// The component.
    pub code: &'a Code,
    /// The only files that it sees.
    pub mounts: Arc<[Mount]>,
    /// Its bounds.
    pub limits: CallLimits,
    /// What answers it.
    pub host: Box<H>,
}

/// What came of an execution.
#[derive(Debug)]
pub struct Outcome<T, H: ?Sized> {
    /// What the guest returned, or why it did not.
    pub result: Result<Result<T, wit::Failure>, Box<Fault>>,
    /// The host that was passed in.
    pub host: Box<H>,
    /// The fuel that it burnt.
    pub fuel: u64,
    /// The most bytes that it held.
    pub memory: u64,
    /// What counted against [`CallLimits::time`].
    pub time: Duration,
    /// The head and tail of its stdout and stderr.
    pub logs: String,
}

enum Entry<'a> {
    Describe,
    Run(&'a str, &'a [wit::Event]),
}

enum Returned {
    Description(Box<wit::Description>),
    Output(wit::Output),
}

type Running<'a> = std::pin::Pin<Box<dyn Future<Output = Outcome<Returned, dyn Host>> + Send + 'a>>;

impl Sandbox {
    /// Asks a component for its steps.
    pub async fn describe<H: Host>(&self, call: Call<'_, H>) -> Outcome<wit::Description, H> {
        let outcome = self.enter(call.code, call.mounts, call.limits, call.host, Entry::Describe).await;
        outcome.narrow(
            |returned| if let Returned::Description(description) = returned { Some(*description) } else { None },
        )
    }

    /// Calls one step with its events.
    pub async fn run<H: Host>(&self, call: Call<'_, H>, step: &str, events: &[wit::Event]) -> Outcome<wit::Output, H> {
        let outcome = self.enter(call.code, call.mounts, call.limits, call.host, Entry::Run(step, events)).await;
        outcome.narrow(|returned| if let Returned::Output(output) = returned { Some(output) } else { None })
    }

    // Not generic, and boxed, so that wasmtime's machinery is compiled once, here, and not again in each caller.
    fn enter<'a>(
        &'a self,
        code: &'a Code,
        mounts: Arc<[Mount]>,
        mut limits: CallLimits,
        host: Box<dyn Host>,
        entry: Entry<'a>,
    ) -> Running<'a> {
        Box::pin(async move {
            limits.memory = limits.memory.min(self.most_memory());
            let lease = self.capacity.lease(host.memory_share()).await;
            let mut store = Guest::new(host, mounts, limits, lease).into_store(&self.engine);
            let watch = store.data().watch.clone();
            let result = self.pacer.drive(&watch, limits.time, pin!(call(&mut store, code, entry))).await;
            let fuel = limits.fuel - store.get_fuel().unwrap_or(0);
            // The instance is back in the pool before the lease is.
            let Guest { host, wasi, memory, .. } = store.into_data();
            let result = match result {
                Some(result) => result.map_err(|error| Fault::of(&error, &code.symbols)),
                None => Err(Fault::new(FaultKind::Timeout)),
            };
            let logs = match &result {
                Ok(Ok(_)) => wasi.logs(),
                Ok(Err(failure)) => wasi.logs_of_failure(&failure.message),
                Err(_) => wasi.logs_of_failure(""),
            };
            Outcome { result, host, fuel, memory, time: watch.spent(), logs }
        })
    }
}

async fn call(
    store: &mut Store<Guest>,
    code: &Code,
    entry: Entry<'_>,
) -> wasmtime::Result<Result<Returned, wit::Failure>> {
    // Instantiating runs guest code too. What that costs differs by platform, so it is not charged to the call.
    let fuel = store.data().limits.fuel;
    store.set_fuel(fuel)?;
    let instance: Steps = code.steps.instantiate_async(&mut *store).await?;
    store.set_fuel(fuel)?;
    let handler = instance.stepwell_step_handler();
    Ok(match entry {
        Entry::Describe => handler.call_describe(store).await?.map(Box::new).map(Returned::Description),
        Entry::Run(step, events) => handler.call_run(store, step, events).await?.map(Returned::Output),
    })
}

impl Outcome<Returned, dyn Host> {
    fn narrow<T, H: Host>(self, pick: impl FnOnce(Returned) -> Option<T>) -> Outcome<T, H> {
        let Self { result, host, fuel, memory, time, logs } = self;
        let result = result.map(|result| result.map(|returned| pick(returned).expect("an entry returns its own type")));
        let host = (host as Box<dyn Any>).downcast().expect("the host is the one that was passed in");
        Outcome { result, host, fuel, memory, time, logs }
    }
}
