//! How wasmtime is set up.

use std::num::NonZeroUsize;

use wasmtime::{Config, Enabled, Engine, OperatorCost, PoolingAllocationConfig, WasmBacktraceDetails, WasmFeatures};

pub const MOST_MEMORIES: u32 = 4;
pub const MOST_TABLES: u32 = 16;
pub const MOST_CORE_INSTANCES: u32 = 200;
pub const MOST_TABLE_ELEMENTS: usize = 200_000;
pub const BACKTRACE_FRAMES: usize = 100;

/// How memories lie in the address space. Code that is compiled for one layout cannot run in the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// Each has 4 GiB of a pool, so guard pages do the bounds checks and a slot is reused.
    Pooled,
    /// Each is mapped on demand at little more than its size, for a process whose address space is capped.
    Compact,
}

/// An engine with room for `slots` instances.
pub fn engine(slots: u32) -> wasmtime::Result<(Engine, Layout)> {
    match Engine::new(config(Layout::Pooled).allocation_strategy(pool(slots))) {
        Ok(engine) => Ok((engine, Layout::Pooled)),
        Err(_) => Ok((Engine::new(&config(Layout::Compact))?, Layout::Compact)),
    }
}

/// All that decides what compiled code looks like.
pub fn config(layout: Layout) -> Config {
    let mut cost = OperatorCost::new();
    cost.variable.memory_grow_per_page = u8::MAX;
    let mut config = Config::new();
    config
        .consume_fuel(true)
        .operator_cost(cost)
        .epoch_interruption(true)
        .concurrency_support(false)
        // What follows makes a call give the same result on every machine.
        .cranelift_nan_canonicalization(true)
        .wasm_relaxed_simd(false)
        .wasm_memory64(false)
        // wasmtime turns these on with cargo features, which any other crate of the program may ask for.
        .wasm_features(WasmFeatures::THREADS | WasmFeatures::GC_TYPES | WasmFeatures::EXCEPTIONS, false)
        // wasmtime must never read a guest's DWARF: `symbols` says why.
        .wasm_backtrace_details(WasmBacktraceDetails::Disable)
        .wasm_backtrace_max_frames(NonZeroUsize::new(BACKTRACE_FRAMES));
    if layout == Layout::Compact {
        config.memory_reservation(4 << 20).memory_reservation_for_growth(16 << 20).memory_guard_size(64 << 10);
    }
    config
}

fn pool(slots: u32) -> PoolingAllocationConfig {
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(slots)
        .total_stacks(slots)
        // Every slot has room for the widest component, so that a share of the slots is the same share of the pool.
        .total_memories(slots * MOST_MEMORIES)
        .total_tables(slots * MOST_TABLES)
        .total_core_instances(slots * MOST_CORE_INSTANCES)
        .max_core_instances_per_component(MOST_CORE_INSTANCES)
        .max_memories_per_component(MOST_MEMORIES)
        .max_memories_per_module(MOST_MEMORIES)
        .max_tables_per_component(MOST_TABLES)
        .max_tables_per_module(MOST_TABLES)
        .table_elements(MOST_TABLE_ELEMENTS)
        .max_component_instance_size(8 << 20)
        .max_core_instance_size(4 << 20)
        // Clearing the few pages that a call dirtied costs far less than giving them back and faulting them in again.
        .linear_memory_keep_resident(2 << 20)
        .table_keep_resident(64 << 10)
        .pagemap_scan(Enabled::Auto);
    pool
}
