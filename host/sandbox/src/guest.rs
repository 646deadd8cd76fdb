//! What one instance's store holds, and how the WIT's `context` reaches the host.

use std::sync::Arc;

use wasmtime::component::{HasSelf, Linker};
use wasmtime::{CallHook, CallHookHandler, Engine, Result, Store, StoreContextMut, WasmBacktrace};

use crate::bindings::stepwell::step::{context, types};
use crate::hook::{Hooked, at_once, refuse};
use crate::pace::Watch;
use crate::wasi::{MOST_HANDLES, Wasi};
use crate::{CallLimits, Halt, Host, Lease, Mount, wit};

type Answer<T> = Result<Result<T, wit::Failure>>;

pub struct Guest {
    pub host: Box<dyn Host>,
    pub wasi: Wasi,
    pub limits: CallLimits,
    pub lease: Lease,
    pub watch: Arc<Watch>,
    /// The bytes in its memories, tables and folder listings.
    pub memory: u64,
    /// An empty backtrace, for [`Self::pause`].
    untraced: Option<WasmBacktrace>,
}

pub fn linker(engine: &Engine) -> Result<Linker<Guest>> {
    let mut linker = Linker::new(engine);
    crate::wasi::link(&mut linker)?;
    crate::bindings::Steps::add_to_linker::<_, HasSelf<_>>(&mut linker, |guest| guest)?;
    Ok(linker)
}

impl Guest {
    pub fn new(host: Box<dyn Host>, mounts: Arc<[Mount]>, limits: CallLimits, lease: Lease) -> Self {
        Self { host, wasi: Wasi::new(mounts), limits, lease, watch: Arc::new(Watch::new()), memory: 0, untraced: None }
    }

    pub fn into_store(self, engine: &Engine) -> Store<Self> {
        // What the guest passes in one host call is copied before the host can count it.
        let copied = self.limits.output.saturating_add(64 << 10);
        let mut store = Store::new(engine, self);
        store.set_hostcall_fuel(copied.try_into().unwrap_or(usize::MAX));
        store.set_max_component_handles(2 * MOST_HANDLES);
        store.data_mut().untraced = Some(WasmBacktrace::capture(&store));
        store.limiter_async(|guest| guest);
        store.set_epoch_deadline(1);
        store.epoch_deadline_callback(|store| store.data().watch.on_tick());
        store.call_hook_async(AfterHostCall);
        store
    }

    /// Ends an execution that is only waiting. Wasmtime captures a backtrace for any error that has none, and
    /// nobody reads this one.
    fn pause(&mut self, halt: Halt) -> wasmtime::Error {
        self.untraced.take().into_iter().fold(halt.into(), wasmtime::Error::context)
    }
}

/// Epochs are checked only in loops and on entering a function, and a straight line of host calls has neither.
struct AfterHostCall;

impl CallHookHandler<Guest> for AfterHostCall {
    fn handle_call_event<'own: 'f, 'store: 'f, 'f>(
        &'own self,
        mut store: StoreContextMut<'store, Guest>,
        transition: CallHook,
    ) -> Hooked<'f, ()> {
        let CallHook::ReturningFromHost = transition else { return at_once(|| ()) };
        let guest = store.data_mut();
        match guest.wasi.report_reads(&mut *guest.host).map_err(Into::into).and_then(|()| guest.watch.must_yield()) {
            Ok(false) => at_once(|| ()),
            Ok(true) => Box::pin(async {
                tokio::task::yield_now().await;
                Ok(())
            }),
            Err(error) => refuse(error),
        }
    }
}

impl types::Host for Guest {}

impl context::Host for Guest {
    fn get(&mut self, path: Vec<String>) -> Answer<Option<String>> {
        Ok(self.host.get(path)?)
    }

    fn update(&mut self, path: Vec<String>, change: wit::Change) -> Answer<()> {
        Ok(self.host.update(path, change)?)
    }

    fn send(&mut self, event: wit::Event, step: Option<String>) -> Answer<()> {
        Ok(self.host.send(event, step)?)
    }

    fn publish(&mut self, event: wit::Event) -> Answer<()> {
        Ok(self.host.publish(event)?)
    }

    async fn collect(&mut self, kinds: Vec<String>, buffer: String) -> Answer<Option<Vec<wit::Event>>> {
        Ok(self.watch.excuse(self.host.collect(kinds, buffer)).await?)
    }

    fn wait(&mut self, request: wit::WaitRequest) -> Answer<Option<wit::Event>> {
        self.host.wait(request).map_err(|halt| self.pause(halt))
    }

    async fn call(&mut self, name: String, method: String, arguments: String) -> Answer<String> {
        let reply = self.watch.excuse(self.host.call(&mut self.lease, name, method, arguments)).await;
        reply.map_err(|halt| self.pause(halt))
    }

    fn info(&mut self) -> Result<wit::CallInfo> {
        Ok(self.host.info()?)
    }

    fn settings(&mut self) -> Result<String> {
        Ok(self.host.settings())
    }

    fn source(&mut self) -> Result<Option<String>> {
        Ok(self.host.script().map(|(_, text)| text.into()))
    }

    fn add_compiled(&mut self, piece: Vec<u8>) -> Result<()> {
        self.host.add_compiled(&piece);
        Ok(())
    }

    fn compiled(&mut self) -> Result<Option<Vec<u8>>> {
        Ok(self.host.compiled().map(Vec::from))
    }

    fn source_name(&mut self) -> Result<String> {
        Ok(self.host.script().map(|(name, _)| name.into()).unwrap_or_default())
    }
}
