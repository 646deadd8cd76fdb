//! `stepwell serve` and `stepwell mcp`, as real processes.

mod api;
mod client;
mod guards;
mod life;
mod mcp;
mod openapi;
mod page;
mod routes;
mod telemetry;

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use super::*;

/// A server on a free port. Dropping it is a SIGKILL.
pub struct Served {
    child: Child,
    pub url: String,
    /// Empty unless the server made one.
    pub token: String,
}

impl Served {
    /// What it says goes to `serve.log` on the desk.
    pub fn new(desk: &Desk, arguments: &str) -> Self {
        Self::with(desk, arguments, &[])
    }

    pub fn with(desk: &Desk, arguments: &str, variables: &[(&str, &str)]) -> Self {
        let listen = if arguments.contains("--listen") { "" } else { "--listen 127.0.0.1:0" };
        let mut command = desk.command(&format!("exec stepwell serve {arguments} {listen} --json 2>>serve.log"));
        command.env_remove("STEPWELL_TOKEN").envs(variables.iter().copied());
        let (mut child, mut line) = (command.stdout(Stdio::piped()).spawn().unwrap(), String::new());
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut line).unwrap();
        let said: Value = serde_json::from_str(&line).unwrap_or_else(|_| panic!("{}", desk.run("cat serve.log").out));
        let text = |key: &str| said[key].as_str().unwrap_or_default().to_owned();
        Self { child, url: text("url"), token: text("token") }
    }

    /// Sends SIGTERM, and gives the exit code.
    pub fn stop(mut self) -> Option<i32> {
        kill_process(Pid::from_child(&self.child), Signal::TERM).unwrap();
        self.child.wait().unwrap().code()
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).ok();
    }
}
