//! The `stepwell` command, as a user runs it.

#![cfg(unix)]

mod agent;
mod authoring;
mod building;
mod indexing;
mod inspecting;
mod manual;
mod proxies;
mod repository;
mod running;
mod serving;
mod stored;
#[cfg(feature = "temporal")]
mod temporal;
mod terminal;
mod validating;
mod workflows;

use std::fs;
use std::process::{Command, Output};

use serde_json::Value;
use stepwell_tests::{guest, scratch};
use tempfile::TempDir;

/// A folder to work in, which has `unruly.wasm`.
struct Desk(TempDir);

#[derive(Debug)]
struct Said {
    code: i32,
    out: String,
    err: String,
}

impl Desk {
    fn new() -> Self {
        let desk = Self(tempfile::tempdir().unwrap());
        fs::copy(guest("unruly"), desk.0.path().join("unruly.wasm")).unwrap();
        desk
    }

    /// With a manifest for one workflow of `tests/guests/scenarios`, and `more` under its component.
    fn with_scenario(workflow: &str, more: &str) -> Self {
        let (desk, path) = (Self::new(), guest("scenarios"));
        let component = format!("[components.steps]\npath = {path:?}\nsettings.workflow = {workflow:?}");
        desk.write("stepwell.toml", format!("name = {workflow:?}\n{component}\n{more}"));
        desk
    }

    fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.0.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// A shell command in which `stepwell` is the binary under test.
    fn command(&self, script: &str) -> Command {
        let binaries = std::path::Path::new(env!("CARGO_BIN_EXE_stepwell")).parent().unwrap();
        let mut command = Command::new("sh");
        command.args(["-c", script]).current_dir(&self.0).env("STEPWELL_CACHE", scratch("cache"));
        command.env("PATH", format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap()));
        command.env("STEPWELL_STORE", self.0.path().join("store/runs.db")).env_remove("RUST_BACKTRACE");
        command
    }

    fn run(&self, script: &str) -> Said {
        self.command(script).output().unwrap().into()
    }

    /// The one message of a command that is refused.
    fn refused(&self, script: &str) -> String {
        let said = self.run(script);
        assert_eq!((said.code, &*said.out), (2, ""), "{said:?}");
        said.err.trim_end().into()
    }
}

impl From<Output> for Said {
    fn from(Output { status, stdout, stderr }: Output) -> Self {
        Self {
            code: status.code().unwrap(),
            out: String::from_utf8(stdout).unwrap(),
            err: String::from_utf8(stderr).unwrap(),
        }
    }
}

impl Said {
    /// Its stdout, if it exited with `code`.
    fn json(&self, code: i32) -> Value {
        assert_eq!(self.code, code, "{self:?}");
        serde_json::from_str(&self.out).unwrap()
    }
}
