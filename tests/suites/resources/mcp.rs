//! The kind `mcp`, against a server on the official Python SDK.

use std::fs;
use std::net::TcpListener;
use std::os::fd::OwnedFd;
use std::time::Duration;

use futures_util::future::join_all;
use serde_json::{Value, json};
use stepwell::{Lent, Manifest, ResourceCall, StepError};
use stepwell_tests::{engine, mcp_server};
use tempfile::TempDir;
use tokio::process::{Child, Command};

const SECRET: &str = "a-key-that-no-step-may-see";

#[derive(Clone, Copy)]
enum Transport {
    Stdio,
    /// With its answers as `sse` or as `json`.
    Http(&'static str),
}

struct Server {
    tools: Lent,
    folder: TempDir,
    command: Vec<String>,
    /// The test keeps the port, so that the server can come back on it.
    http: Option<(TcpListener, Child)>,
}

fn open(folder: &TempDir, table: Value) -> Result<Lent, stepwell::Error> {
    let text = "[components.agent]\npath = 'agent.py'\n[resources.tools]\nkind = 'mcp'\nallow = ['*']";
    fs::write(folder.path().join("stepwell.toml"), text).unwrap();
    engine().build().unwrap().resource(&Manifest::open(folder.path()).unwrap().resource("tools", table), "tools")
}

fn serve(command: &[String], listener: &TcpListener) -> Child {
    let socket = OwnedFd::from(listener.try_clone().unwrap());
    Command::new(&command[0]).args(&command[1..]).stdin(socket).kill_on_drop(true).spawn().unwrap()
}

async fn call(tools: &Lent, tool: &str, arguments: Value) -> Result<Value, StepError> {
    Ok(tools.call(ResourceCall::new(format!("call:{tool}"), arguments)).await?.parse().unwrap())
}

async fn until(condition: impl Fn() -> bool) {
    let wait = async {
        while !condition() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(120), wait).await.unwrap();
}

fn is_running(pid: &str) -> bool {
    let state = std::process::Command::new("ps").args(["-o", "stat=", "-p", pid]).output().unwrap().stdout;
    state.trim_ascii().first().is_some_and(|state| *state != b'Z')
}

impl Server {
    fn new(transport: Transport, flags: &[&str], mut table: Value) -> Self {
        let (folder, mut command, mut http) = (tempfile::tempdir().unwrap(), mcp_server(), None);
        command.push(format!("--notes={}", folder.path().join("notes").display()));
        command.extend(flags.iter().map(ToString::to_string));
        if let Transport::Http(answers) = transport {
            let listener = TcpListener::bind("127.0.0.1:0").unwrap();
            command.push(format!("--http={answers}"));
            table["url"] = format!("http://{}/mcp", listener.local_addr().unwrap()).into();
            table["headers"] = json!({ "X-Key": SECRET });
            let child = serve(&command, &listener);
            http = Some((listener, child));
        } else {
            (table["command"], table["env"]) = (json!(command), json!({ "KEY": SECRET }));
        }
        Self { tools: open(&folder, table).unwrap(), folder, command, http }
    }

    async fn call(&self, tool: &str, arguments: Value) -> Result<Value, StepError> {
        call(&self.tools, tool, arguments).await
    }

    async fn assert_works(&self) {
        assert_eq!(self.call("add", json!({ "a": 2, "b": 3 })).await.unwrap()["text"], "5");
    }

    fn notes(&self) -> String {
        fs::read_to_string(self.folder.path().join("notes")).unwrap_or_default()
    }

    /// Over stdio that is the host's job.
    async fn restart(&mut self) {
        if let Some((listener, child)) = &mut self.http {
            child.kill().await.unwrap();
            *child = serve(&self.command, listener);
        }
    }
}

async fn tools_are_listed_and_called(transport: Transport, flags: &[&str]) {
    let allow = ["add", "fail", "meet", "repeat", "picture", "surroundings"];
    let server = Server::new(transport, flags, json!({ "allow": allow }));
    let listed: Value = server.tools.call(ResourceCall::new("tools", json!({}))).await.unwrap().parse().unwrap();
    let tools = listed["tools"].as_array().unwrap();
    assert_eq!(tools.iter().map(|tool| &tool["name"]).collect::<Vec<_>>(), allow);
    assert_eq!(tools[0]["description"], "Adds two whole numbers.");
    assert_eq!(tools[0]["parameters"]["required"], json!(["a", "b"]));
    assert!(server.tools.probe().await.unwrap().starts_with("its tools are `add`"));

    let sum = json!({ "text": "5", "content": [{ "type": "text", "text": "5" }], "structured": { "result": 5 }, "is_error": false });
    assert_eq!(server.call("add", json!({ "a": 2, "b": 3 })).await.unwrap(), sum);
    let picture = server.call("picture", json!({})).await.unwrap();
    assert_eq!([&picture["text"], &picture["content"][1]["mimeType"]], ["a dot", "image/png"]);
    for (tool, reason) in [("fail", "it is out of order"), ("add", "required")] {
        let failed = server.call(tool, json!({})).await.unwrap();
        assert!(failed["is_error"] == true && failed["text"].as_str().unwrap().contains(reason), "{failed}");
    }
    assert_eq!(server.call("write_note", json!({ "text": "x" })).await.unwrap_err().kind, "denied");
    assert_eq!(server.call("add", json!([2, 3])).await.unwrap_err().kind, "bad-arguments");
    assert_eq!(server.notes(), "");

    let together = join_all((0..8).map(|_| server.call("meet", json!({ "count": 8 })))).await;
    assert!(together.iter().all(Result::is_ok), "{together:?}");
    let seen = server.call("surroundings", json!({})).await.unwrap().to_string();
    assert!(seen.contains("[secret]") && !seen.contains(SECRET));

    let mut large = ResourceCall::new("call:repeat", json!({ "text": "x", "times": 1000 }));
    large.result_size = 1000;
    assert_eq!(server.tools.call(large).await.unwrap_err().kind, "too-large");
    let error = server.call("repeat", json!({ "text": "x", "times": 17 << 20 })).await.unwrap_err();
    assert!(["too-large", "outcome-unknown"].contains(&&*error.kind) && !error.retryable, "{error:?}");
    server.assert_works().await;
}

async fn a_call_in_flight_when_it_dies_is_retried_only_if_that_is_safe(transport: Transport) {
    let mut server = Server::new(transport, &[], json!({ "safe_to_repeat": ["slow"] }));
    let crash = async {
        until(|| server.notes().contains("slow began")).await;
        server.call("crash", json!({})).await
    };
    let (safe, other) = tokio::join!(server.call("slow", json!({ "seconds": 600 })), crash);
    let errors = [safe.unwrap_err(), other.unwrap_err()];
    let kinds = errors.each_ref().map(|error| (&*error.kind, error.retryable));
    assert_eq!(kinds, [("unavailable", true), ("outcome-unknown", false)], "{errors:?}");
    server.restart().await;
    server.assert_works().await;
}

async fn a_call_that_is_dropped_is_cancelled(transport: Transport) {
    let server = Server::new(transport, &[], json!({}));
    tokio::select! {
        result = server.call("slow", json!({ "seconds": 600 })) => panic!("{result:?}"),
        () = until(|| server.notes().contains("slow began")) => {}
    }
    until(|| server.notes().contains("slow was cancelled")).await;
    server.assert_works().await;
}

macro_rules! over {
    ($($name:ident: $transport:expr),+) => {$(
        mod $name {
            use super::Transport;

            #[tokio::test]
            async fn tools_are_listed_and_called() {
                super::tools_are_listed_and_called($transport, &[]).await;
            }

            #[tokio::test]
            async fn a_call_in_flight_when_it_dies_is_retried_only_if_that_is_safe() {
                super::a_call_in_flight_when_it_dies_is_retried_only_if_that_is_safe($transport).await;
            }

            #[tokio::test]
            async fn a_call_that_is_dropped_is_cancelled() {
                super::a_call_that_is_dropped_is_cancelled($transport).await;
            }
        }
    )+};
}

over!(stdio: Transport::Stdio, sse: Transport::Http("sse"), json_replies: Transport::Http("json"));

#[tokio::test]
async fn a_server_that_has_no_handshake_is_spoken_to_in_the_newest_protocol() {
    for transport in [Transport::Stdio, Transport::Http("sse")] {
        tools_are_listed_and_called(transport, &["--no-handshake"]).await;
    }
}

#[tokio::test]
async fn a_server_that_was_restarted_between_calls_fails_none() {
    let mut server = Server::new(Transport::Http("sse"), &[], json!({}));
    server.assert_works().await;
    server.restart().await;
    server.assert_works().await;
}

#[tokio::test]
async fn a_tool_that_does_not_answer_in_time_is_retried_only_if_that_is_safe() {
    let server = Server::new(Transport::Stdio, &[], json!({ "safe_to_repeat": ["meet"], "tool_timeout": "200ms" }));
    let safe = server.call("meet", json!({ "count": 2 })).await.unwrap_err();
    let other = server.call("slow", json!({ "seconds": 600 })).await.unwrap_err();
    assert_eq!(
        [(&*safe.kind, safe.retryable), (&*other.kind, other.retryable)],
        [("timeout", true), ("outcome-unknown", false)]
    );
}

#[tokio::test]
async fn a_server_that_hangs_is_started_again() {
    let server = Server::new(Transport::Stdio, &[], json!({ "tool_timeout": "1s" }));
    // On a busy machine any call may time out, even before its tool begins.
    while server.notes().is_empty() {
        server.call("hang", json!({})).await.unwrap_err();
    }
    let revived = async { while server.call("add", json!({ "a": 2, "b": 3 })).await.is_err() {} };
    tokio::time::timeout(Duration::from_secs(200), revived).await.unwrap();
}

#[tokio::test]
async fn an_empty_cursor_may_lead_to_more_tools_or_stand_for_the_end() {
    for meaning in ["more", "end"] {
        let table = json!({ "allow": ["add", "hang"] });
        let server = Server::new(Transport::Stdio, &[&format!("--empty-cursor={meaning}")], table);
        let listed: Value = server.tools.call(ResourceCall::new("tools", json!({}))).await.unwrap().parse().unwrap();
        assert_eq!(listed["tools"].as_array().unwrap().len(), 2);
        assert_eq!(listed["tools"][1]["parameters"], json!({ "type": "object", "properties": {} }));
    }
}

#[tokio::test]
async fn the_child_gets_a_small_environment_and_its_last_words_are_kept() {
    let server = Server::new(Transport::Stdio, &[], json!({ "allow": ["surroundings", "crash", "absent"] }));
    let seen = &server.call("surroundings", json!({})).await.unwrap()["structured"];
    assert_eq!(seen["folder"], json!(server.folder.path().canonicalize().unwrap()));
    // Python sets `LC_CTYPE` itself.
    let expected = ["HOME", "KEY", "LANG", "LC_ALL", "LC_CTYPE", "LOGNAME", "PATH", "TMPDIR", "TZ", "USER"];
    let names: Vec<_> = seen["env"].as_object().unwrap().keys().collect();
    assert!(names.iter().all(|name| expected.contains(&name.as_str())), "{names:?}");
    assert_eq!(server.tools.probe().await.unwrap_err().message, "the server has no tool `absent`");

    let words = format!("{}\u{1b}[2Jgoodbye", format!("{SECRET} ").repeat(10_000));
    let message = server.call("crash", json!({ "words": words })).await.unwrap_err().message;
    assert!(message.contains("it ended with exit status: 3. It last printed:\n[secret] [secret]"), "{message}");
    assert!(message.ends_with("\u{fffd}[2Jgoodbye") && message.len() < 2500, "{message}");
}

#[tokio::test]
async fn a_server_that_cannot_start_is_reported_and_is_started_once_for_all_who_wait() {
    let folder = tempfile::tempdir().unwrap();
    let tools =
        open(&folder, json!({ "command": ["sh", "-c", "echo >> starts; echo no database >&2; exit 1"] })).unwrap();
    assert!(!folder.path().join("starts").exists());
    for round in 1..=2 {
        for error in join_all((0..5).map(|_| call(&tools, "add", json!({})))).await.into_iter().map(Result::unwrap_err)
        {
            assert!(
                error.kind == "unavailable" && error.retryable && error.message.ends_with("no database"),
                "{error:?}"
            );
        }
        assert_eq!(fs::read(folder.path().join("starts")).unwrap().len(), round);
    }
    let error = open(&folder, json!({ "command": ["./absent"] })).unwrap().probe().await.unwrap_err();
    assert!(error.message.starts_with("cannot start `") && !error.retryable, "{error:?}");

    let deaf = tokio::net::TcpSocket::new_v4().unwrap();
    deaf.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let tools = open(&folder, json!({ "url": format!("http://{}/{SECRET}", deaf.local_addr().unwrap()) })).unwrap();
    let error = call(&tools, "add", json!({})).await.unwrap_err();
    assert!(error.kind == "unavailable" && error.retryable && !error.message.contains(SECRET), "{error:?}");
}

#[test]
fn a_stubborn_server_and_its_child_end_with_the_resource_or_with_the_host() {
    for drops_it in [true, false] {
        let (runtime, server) =
            (tokio::runtime::Runtime::new().unwrap(), Server::new(Transport::Stdio, &[], json!({})));
        runtime.block_on(async {
            tokio::select! {
                result = server.call("hang", json!({})) => panic!("{result:?}"),
                () = until(|| server.notes().ends_with('\n')) => {}
            }
        });
        let pids: String = serde_json::from_str(&server.notes()).unwrap();
        assert!(pids.split(' ').all(is_running));
        // Without its runtime the host does nothing more, and only its pipes close, as when it is killed.
        if drops_it {
            drop(server)
        } else {
            drop(runtime)
        }
        tokio::runtime::Runtime::new().unwrap().block_on(until(|| !pids.split(' ').any(is_running)));
    }
}

#[test]
fn a_bad_table_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    for (table, reason) in [
        (json!({ "command": ["x"], "allow": null }), "it needs `allow`"),
        (json!({ "command": ["x"], "allow": [] }), "it needs `allow`"),
        (json!({ "command": ["x"], "allow": ["read_*"] }), "`*` stands only alone"),
        (
            json!({ "command": ["x"], "allow": ["a"], "safe_to_repeat": ["b"] }),
            "`b` is in `safe_to_repeat`, but not in `allow`",
        ),
        (json!({ "command": [] }), "`command` must begin with a program"),
        (json!({ "command": ["x"], "headers": {} }), "either `command`"),
        (json!({ "command": ["x"], "tool_timeout": "soon" }), "`tool_timeout` takes a time"),
        (json!({}), "either `command`"),
        (json!({ "url": SECRET }), "`url` must be a URL"),
    ] {
        let error = open(&folder, table).unwrap_err().to_string();
        assert!(error.contains(reason) && !error.contains(SECRET), "{error}");
    }
}
