//! Runs on a store: what survives, who owns them, and what their journals are good for.

mod crash;
mod files;
mod fixture;
mod grants;
mod owners;
mod past;
mod size;
mod witness;

use serde_json::{Value, json};
use stepwell::store::Sqlite;
use stepwell::{Error, Manifest, Run};
use stepwell_tests::conformance::restarts::{begin, park, recover};
use stepwell_tests::conformance::*;
use stepwell_tests::{Host, Probe};
use tempfile::tempdir;

async fn history(run: &Run) -> Vec<stepwell::CallRecord> {
    let (mut history, mut calls) = (run.history().await.unwrap(), Vec::new());
    while let Some(call) = history.next().await.unwrap() {
        calls.push(call);
    }
    calls
}

fn host(folder: impl AsRef<std::path::Path>) -> Host {
    restarts::host::<Sqlite>(folder.as_ref())
}

async fn open(engine: &stepwell::Engine, manifest: Manifest) -> Run {
    engine.load(manifest).await.unwrap().open("it").await.unwrap()
}
