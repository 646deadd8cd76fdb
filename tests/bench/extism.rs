//! Extism's side of one isolated call.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use stepwell_tests::{root, scratch};

use crate::peers::{Python, output};

pub struct Extism {
    python: Python,
    plugin: PathBuf,
}

impl Extism {
    pub fn build() -> Result<Self> {
        let (mut cargo, target) = (Command::new(env!("CARGO")), scratch("extism"));
        cargo.args(["rustc", "--release", "--target", "wasm32-wasip2", "--target-dir"]).arg(&target);
        // Extism takes a core module.
        output(cargo.args(["--", "-Clink-arg=--skip-wit-component"]).current_dir(root().join("tests/guests/extism")))?;
        Ok(Self { python: Python::install(), plugin: target.join("wasm32-wasip2/release/guest_extism.wasm") })
    }

    /// The seconds that each of `n` calls takes.
    pub fn call(&self, n: u64) -> Result<f64> {
        let printed = output(self.python.script("peer_extism.py").arg(&self.plugin).arg(n.to_string()))?;
        Ok(serde_json::from_slice(&printed)?)
    }
}
