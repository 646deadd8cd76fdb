//! One execution: a fresh instance, one call into it, and what came of it.

use std::any::Any;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use wasmtime::Store;

use crate::bindings::Steps;
use crate::guest::Guest;
use crate::{Code, Fault, FaultKind, Host, Mount, Sandbox, wit};

/// Sizes are in bytes.
#[derive(Clone, Copy, Debug)]
pub struct CallLimits {
    pub fuel: u64,
    pub memory: u64,
    pub time: Duration,
    /// The most that the guest may pass to the host at once.
    pub output: u64,
    pub log: u64,
}

/// All that an instance is given.
pub struct Call<'a, H> {
    pub code: &'a Code,
    pub mounts: Arc<[Mount]>,
    pub limits: CallLimits,
    pub host: Box<H>,
}

pub struct Outcome<T, H: ?Sized> {
    /// What the guest returned, or why it did not.
    pub result: Result<Result<T, wit::Failure>, Box<Fault>>,
    pub host: Box<H>,
    pub fuel: u64,
    pub memory: u64,
    pub time: Duration,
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
    pub async fn describe<H: Host>(&self, call: Call<'_, H>) -> Outcome<wit::Description, H> {
        let outcome = self.enter(call.code, call.mounts, call.limits, call.host, Entry::Describe).await;
        outcome.narrow(
            |returned| if let Returned::Description(description) = returned { Some(*description) } else { None },
        )
    }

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
            Outcome { result, host, fuel, memory, time: watch.spent(), logs: wasi.logs() }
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
