//! The floor: the same guest in a fresh wasmtime instance for each call, with fuel on and nothing else.

use std::path::Path;

use anyhow::{Result, ensure};
use wasmtime::component::{Component, Linker};
use wasmtime::{Config, Enabled, Engine, PoolingAllocationConfig, Store};
use wasmtime_wasi::{ResourceTable, WasiCtx, WasiCtxView, WasiView};

use self::exports::stepwell::step::handler::{Event, Output};

wasmtime::component::bindgen!({ path: "../wit", world: "steps" });

pub struct Bare(StepsPre<Wasi>);

/// Made only if the guest uses it, as an interpreter does.
#[derive(Default)]
struct Wasi(Option<Box<(WasiCtx, ResourceTable)>>);

impl WasiView for Wasi {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        let (ctx, table) = &mut **self.0.get_or_insert_default();
        WasiCtxView { ctx, table }
    }
}

impl Bare {
    /// `source` is for an interpreter to run.
    pub fn new(component: &Path, source: &'static str) -> wasmtime::Result<Self> {
        let mut pool = PoolingAllocationConfig::new();
        pool.max_memories_per_module(2).max_tables_per_module(2);
        pool.linear_memory_keep_resident(2 << 20).table_keep_resident(64 << 10).pagemap_scan(Enabled::Auto);
        let engine =
            Engine::new(Config::new().consume_fuel(true).concurrency_support(false).allocation_strategy(pool))?;
        let component = Component::from_file(&engine, component)?;
        let mut linker = Linker::new(&engine);
        wasmtime_wasi::p2::add_to_linker_sync(&mut linker)?;
        let mut context = linker.instance("stepwell:step/context@0.1.0")?;
        context.func_wrap("source", move |_, ()| Ok((Some(source),)))?;
        let of_scripts = ["source-name", "add-compiled", "compiled"];
        for unused in ["get", "update", "send", "publish", "collect", "wait", "call", "info", "settings"]
            .iter()
            .chain(&of_scripts)
        {
            context.func_new(unused, |_, _, _, _| wasmtime::bail!("the floor has no engine"))?;
        }
        Ok(Self(StepsPre::new(linker.instantiate_pre(&component)?)?))
    }

    /// The `loop` scenario: `n` calls, each given what the last returned.
    pub fn hops(&self, n: u64, size: usize) -> Result<()> {
        let payload = serde_json::json!({ "value": n, "body": "x".repeat(size) }).to_string();
        let mut event = Event { kind: "Hop".into(), payload };
        for _ in 0..n {
            let Ok(Output::One(next)) = self.call(event).map_err(|error| anyhow::anyhow!("{error:?}"))? else {
                anyhow::bail!("the step gave no event");
            };
            event = next;
        }
        ensure!(event.payload == format!(r#"{{"result":[0,{size}]}}"#), "wrong result: {}", event.payload);
        Ok(())
    }

    fn call(&self, event: Event) -> wasmtime::Result<Result<Output, stepwell::step::types::Failure>> {
        let mut store = Store::new(self.0.engine(), Wasi::default());
        store.set_fuel(10_000_000_000)?;
        self.0.instantiate(&mut store)?.stepwell_step_handler().call_run(&mut store, "hop", &[event])
    }
}
