//! Runs `peers.py`, in a Python environment of its own.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use stepwell_tests::{python_env, root, scratch};

pub const PEERS: [&str; 2] = ["llamaindex", "langgraph"];

pub struct Python(PathBuf);

impl Python {
    pub fn install() -> Self {
        Self(python_env("peers", root().join("tests/bench/requirements.txt")))
    }

    pub fn program(&self, name: &str) -> PathBuf {
        self.0.with_file_name(name)
    }

    /// The command for a script in this folder.
    pub fn script(&self, name: &str) -> Command {
        let mut command = Command::new(&self.0);
        command.arg(root().join("tests/bench").join(name));
        command
    }

    pub fn measure(&self, peer: &str, scenario: &str, n: u64, field: &str) -> Result<f64> {
        let mut command = self.script("peers.py");
        command.args([peer, scenario, "-n", &n.to_string(), "--dir"]);
        let row: serde_json::Value = serde_json::from_slice(&output(command.arg(scratch("")))?)?;
        row[field].as_f64().context("the peer printed no figure")
    }
}

pub fn output(command: &mut Command) -> Result<Vec<u8>> {
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(output.stdout)
}

/// The `stepwell` command: the one that `STEPWELL_BINARY` names, or else a release build of this checkout.
pub fn stepwell() -> Result<PathBuf> {
    if let Some(given) = std::env::var_os("STEPWELL_BINARY") {
        return Ok(given.into());
    }
    output(Command::new(env!("CARGO")).args(["build", "--release"]).current_dir(root()))?;
    Ok(scratch("../release/stepwell"))
}
