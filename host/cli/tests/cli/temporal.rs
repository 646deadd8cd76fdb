//! `stepwell worker`, and `--temporal`.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use serde_json::json;
use stepwell_tests::build_workflow;
use stepwell_tests::temporal::Temporal;

use super::*;

struct Worker(Child);

impl Worker {
    fn start(desk: &Desk, arguments: &str) -> Self {
        let mut command = desk.command(&format!("exec stepwell worker {arguments} --json"));
        let mut worker = Self(command.stdout(Stdio::piped()).spawn().unwrap());
        let line = BufReader::new(worker.0.stdout.take().unwrap()).lines().next().expect("the worker ended").unwrap();
        assert!(line.contains("task_queue"), "{line}");
        worker
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}

fn flag() -> String {
    format!("--temporal={}", Temporal::shared().address())
}

#[test]
fn a_run_is_started_listed_shown_answered_and_cancelled() {
    let (desk, on) = (Desk::with_scenario("question", ""), flag());
    let mut early =
        desk.command(&format!("exec stepwell run . --id early {on}")).stderr(Stdio::piped()).spawn().unwrap();
    let mut said = BufReader::new(early.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(said.next().unwrap().starts_with("run `early` needs a worker on the task queue stepwell/question/"));
    assert_eq!(desk.run(&format!("stepwell show early {on} --json")).json(0)["status"], "running");

    let mut worker = Worker::start(&desk, &format!(". {on}"));
    let pasted = said.find_map(|line| Some(line.trim().strip_prefix("to answer: ")?.replace('…', "Ada"))).unwrap();
    assert_eq!(early.wait().unwrap().code(), Some(3));
    assert_eq!(desk.run(&format!("stepwell run . --id late {on} --json")).json(3)["requests"][0]["id"], "q1");
    let waiting = || desk.run(&format!("stepwell runs --workflow question --status waiting {on} --json")).json(0);
    while waiting().as_array().unwrap().len() < 2 {}

    assert_eq!(desk.run(&pasted).json(0), "Ada");
    assert_eq!(desk.run(&format!("stepwell run . --id early {on}")).json(0), "Ada");
    assert_eq!(desk.refused(&pasted), "error: the run has ended, and takes no more answers");
    assert_eq!(desk.run(&format!("stepwell cancel late {on}")).err, "run `late` is cancelled\n");
    assert_eq!(desk.run(&format!("stepwell resume late {on}")).code, 3);
    let again =
        desk.run(&format!("stepwell run . --state-from early --id next {on} >&2; stepwell show next {on} --json"));
    assert_eq!(again.json(0)["state"], json!({ "asked": 2 }));

    assert_eq!(desk.run(&format!("kill -TERM {}", worker.0.id())).code, 0);
    assert!(worker.0.wait().unwrap().success());
    let shown = desk.run(&format!("stepwell show early {on}")).out;
    assert!(shown.starts_with("run early of question: completed") && shown.contains("result \"Ada\""), "{shown}");
    assert!(!desk.0.path().join("store").exists());
}

#[test]
fn what_cannot_be_done_is_refused_with_its_cause() {
    let (desk, on) = (Desk::with_scenario("sum", ""), flag());
    let _worker = Worker::start(&desk, &format!(". {on}"));
    desk.run(&format!("stepwell run . --id taken --set n=1 {on}")).json(0);
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    for (command, cause) in [
        (format!("run . --id taken --set n=2 {on}"), "already, with another input"),
        (format!("run . --ephemeral {on}"), "cannot be `--ephemeral`"),
        (format!("show nobody {on}"), "has no run `nobody`"),
        (format!("show taken --at 1 {on}"), "keeps no earlier points"),
        (format!("show taken --namespace nowhere {on}"), "Namespace nowhere is not found"),
        (format!("worker . --namespace nowhere {on}"), "nowhere"),
        (format!("worker . . {on}"), "given twice"),
        (format!("runs --shared-storage missing {on}"), "the shared storage cannot be used"),
        (format!("runs --temporal {closed}"), "Temporal cannot be reached at 127.0.0.1"),
        ("worker .".into(), "--temporal <ADDRESS>"),
    ] {
        let message = desk.refused(&format!("stepwell {command}"));
        assert!(message.contains(cause), "{command}: {message}");
    }
}

#[test]
fn terraform_check_gives_the_findings_that_it_gives_on_one_machine() {
    let (desk, on, workflow) = (Desk::new(), flag(), build_workflow("terraform-check"));
    let _workers = [(); 2].map(|()| Worker::start(&desk, &format!("{workflow:?} {on}")));
    let here = desk.run(&format!("stepwell run {workflow:?} --ephemeral")).json(0);
    assert!(here["findings"].as_array().unwrap().len() > 3, "{here}");
    assert_eq!(desk.run(&format!("stepwell run {workflow:?} {on}")).json(0), here);
}
