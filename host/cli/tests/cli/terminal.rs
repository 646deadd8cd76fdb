//! The command on a real terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use serde_json::json;

use super::*;

/// A command whose stdin and stderr are a terminal.
struct Session {
    child: Child,
    terminal: File,
    unread: String,
}

impl Session {
    fn new(desk: &Desk, arguments: &str) -> Self {
        let terminal = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
        grantpt(&terminal).and_then(|()| unlockpt(&terminal)).unwrap();
        let name = ptsname(&terminal, Vec::new()).unwrap().into_string().unwrap();
        let other_end = || File::options().read(true).write(true).open(&name).unwrap();
        let mut command = desk.command(&format!("exec stepwell {arguments}"));
        command.env("TERM", "xterm").stdin(other_end()).stderr(other_end()).stdout(Stdio::piped());
        Self { child: command.spawn().unwrap(), terminal: terminal.into(), unread: String::new() }
    }

    /// Reads until `text` has been shown.
    fn expect(&mut self, text: &str) -> &mut Self {
        while !self.unread.contains(text) {
            let mut bytes = [0; 4096];
            let length = self.terminal.read(&mut bytes).unwrap_or(0);
            assert!(length > 0, "expected {text:?}, but it ended with {:?}", self.unread);
            self.unread += &String::from_utf8_lossy(&bytes[..length]);
        }
        self.unread = self.unread.split_once(text).unwrap().1.into();
        self
    }

    fn type_in(&mut self, text: &str) -> &mut Self {
        self.terminal.write_all(text.as_bytes()).unwrap();
        self
    }

    fn end(self) -> Said {
        self.child.wait_with_output().unwrap().into()
    }
}

#[test]
fn questions_are_asked_in_turn_and_a_line_typed_ahead_answers_none() {
    let desk = Desk::with_scenario("two_approvals", "");
    let mut session = Session::new(&desk, "run .");
    session.expect("approve_twice asks: Deploy?").expect("> ").type_in("yes\nyes\n");
    session.expect("Delete the old one?").expect("> ").type_in("no\n");
    assert_eq!(session.end().json(0), json!([true, false]));
}

#[test]
fn an_answer_is_asked_for_field_by_field_until_it_fits() {
    let desk = Desk::with_scenario("item_asks", "");
    let mut session = Session::new(&desk, "run . --set n=2");
    session.expect("asks: Question").expect("key> ").type_in("one\n").expect("text> ").type_in("5\n");
    session.expect("field `key`").expect("key> ").type_in("1\n").expect("text> ").type_in("5\n");
    assert_eq!(session.end().json(0), json!([0, 5]));
}

#[test]
fn the_end_of_input_parks_the_run() {
    let desk = Desk::with_scenario("question", "");
    let mut session = Session::new(&desk, "run . --json");
    session.expect("Your name?").expect("> ").type_in("\u{4}");
    assert_eq!(session.end().json(3)["status"], "waiting");
}

#[test]
fn a_working_step_shows_live_and_an_interrupt_cancels_it() {
    let desk = Desk::new();
    let mut session = Session::new(&desk, "run unruly.wasm --set do=sleep --json");
    session.expect("call 1").expect("act");
    kill_process(Pid::from_child(&session.child), Signal::INT).unwrap();
    session.expect("the run was cancelled");
    assert_eq!(session.end().json(1)["status"], "cancelled");
}

#[test]
fn validate_shows_how_many_files_are_done() {
    let desk = validating::desk(&[("a.yaml", "port: 8080"), ("b.yaml", "port: 8081")]);
    let mut session = Session::new(&desk, "validate --with ports.py a.yaml b.yaml");
    session.expect("/2 files").expect("checked 2 files, skipped 0: no findings");
    assert_eq!(session.end().code, 0);
}
