//! `cargo bench -p stepwell-tests -- [NAME…]` runs the benchmarks that are named, or all. Each checks its results.
//! `speed` is the headline table, and its parts can be named too. `ROUNDS` sets its rounds, which default to five.
//!
//! Speeds are compared within one run, in turns, because a machine's speed drifts. Each benchmark has a process of its
//! own, because memory is read from the operating system.

mod bare;
mod durable;
mod extism;
mod growth;
mod interfaces;
mod load;
mod measure;
mod peers;
mod scale;
mod scenarios;
mod scripts;
mod serve;
mod speed;
mod table;
mod temporal;
mod validate;

use std::process::Command;

use anyhow::{Result, ensure};
use futures_util::future::LocalBoxFuture;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Benchmark = fn() -> LocalBoxFuture<'static, Result<()>>;

const BENCHMARKS: &[(&str, Benchmark)] = &[
    ("speed", || Box::pin(speed::table(&speed::PARTS))),
    ("python", || Box::pin(scripts::python())),
    ("js", || Box::pin(scripts::js())),
    ("validate", || Box::pin(validate::validate())),
    ("stored", || Box::pin(durable::stored_loop())),
    ("waiting", || Box::pin(durable::waiting())),
    ("resume", || Box::pin(durable::resume())),
    ("serve", || Box::pin(serve::serve())),
    ("temporal", || Box::pin(temporal::temporal())),
    ("growth", || Box::pin(growth::growth())),
    ("interfaces", || Box::pin(interfaces::interfaces())),
    ("long", || Box::pin(scale::long())),
    ("parked", || Box::pin(scale::parked())),
    ("blocked", || Box::pin(scale::blocked())),
    ("spinning", || Box::pin(load::spinning())),
    ("greedy", || Box::pin(load::greedy())),
    ("mixed", || Box::pin(load::mixed())),
];

fn main() -> Result<()> {
    let names: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let all: Vec<_> = BENCHMARKS.iter().map(|(name, _)| name.to_string()).collect();
    let part = |name: &String| speed::PARTS.into_iter().find(|part| part == name);
    let known = format!("the benchmarks are {}; and the parts of `speed`, {}", all.join(", "), speed::PARTS.join(", "));
    ensure!(names.iter().all(|name| all.contains(name) || part(name).is_some()), known);
    if let Some(parts) = names.iter().map(part).collect::<Option<Vec<_>>>().filter(|parts| !parts.is_empty()) {
        return tokio::runtime::Runtime::new()?.block_on(speed::table(&parts));
    }
    if let Some((_, benchmark)) = BENCHMARKS.iter().find(|(name, _)| names == [*name]) {
        return tokio::runtime::Runtime::new()?.block_on(benchmark());
    }
    for name in if names.is_empty() { all } else { names } {
        ensure!(Command::new(std::env::current_exe()?).arg(&name).status()?.success(), "`{name}` failed");
    }
    Ok(())
}
