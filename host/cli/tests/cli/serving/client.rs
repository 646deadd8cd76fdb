//! The real `llama-agents-client`, unchanged. What it checks is in `tests/clients/llama_agents_client/drive.py`.

use std::io::Write;

use stepwell_tests::{python_env, root};

use super::api::desk;
use super::*;

fn client(scenario: &str, server: &Served) -> Command {
    let folder = root().join("tests/clients/llama_agents_client");
    let mut command = Command::new(python_env("llama-agents-client", folder.join("requirements.txt")));
    command.arg(folder.join("drive.py")).args([scenario, &server.url, &server.token]).env("no_proxy", "*");
    command
}

fn drive(scenario: &str) {
    let desk = desk();
    let said = Said::from(client(scenario, &Served::new(&desk, ". hasty.toml typed.py")).output().unwrap());
    assert_eq!(said.code, 0, "{}", said.err);
}

#[test]
fn the_client_reads_what_is_served() {
    drive("describing");
}

#[test]
fn the_client_starts_runs_by_both_routes_and_in_each_form() {
    drive("starting");
}

#[test]
fn the_client_loads_a_failure_a_timeout_and_a_cancellation() {
    drive("endings");
}

#[test]
fn the_client_answers_questions() {
    drive("answering");
}

#[test]
fn the_client_reads_on_from_a_cursor() {
    drive("cursors");
}

#[test]
fn a_handler_keeps_its_state_from_run_to_run_until_it_is_purged() {
    drive("conversations");
}

#[test]
fn the_client_sees_a_stop_as_a_break_and_reads_on_after_the_restart() {
    let desk = desk();
    let server = Served::new(&desk, ".");
    let mut client = client("restarting", &server).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(client.stdout.take().unwrap()).lines().map(Result::unwrap);
    let token = server.token.clone();
    assert_eq!((lines.next().as_deref(), server.stop()), (Some("stop it"), Some(0)));
    assert_eq!(lines.next().as_deref(), Some("it broke"));
    // On another port, because someone else may have taken the first.
    let server = Served::with(&desk, ".", &[("STEPWELL_TOKEN", &token)]);
    write!(client.stdin.as_mut().unwrap(), "{}", server.url).unwrap();
    // This closes its input, which tells it to go on.
    assert!(client.wait().unwrap().success());
}
