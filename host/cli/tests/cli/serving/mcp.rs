//! MCP, with the official Python client: on both transports, and in both generations of the protocol.

use std::io::Write;

use serde_json::json;
use stepwell_tests::{python_env, root};

use super::*;

const OLD: &str = "2025-11-25";
const NEW: &str = "2026-07-28";
/// A step that spins must outlast the test.
const BOTH: &str = "quiz.py parent.toml --limit fuel=1e13 --limit timeout=5m";
const PARENT: &str = r#"
name = "parent"
components.steps = { path = "parent.py", resources = ["child"] }
resources.child = { kind = "workflow", path = "quiz.py" }
"#;

fn desk() -> Desk {
    let desk = Desk::new();
    desk.write("quiz.py", include_str!("mcp/quiz.py"));
    desk.write("parent.py", include_str!("mcp/parent.py"));
    desk.write("parent.toml", PARENT);
    desk
}

/// Plays a part of `mcp/agent.py`.
fn play(desk: &Desk, part: &str, version: &str, variables: &[(&str, &str)]) {
    let python = python_env("mcp", root().join("tests/servers/requirements.txt"));
    let script = root().join("host/cli/tests/cli/serving/mcp/agent.py");
    let mut command = desk.command(&format!("{python:?} -B {script:?} {part}"));
    let said = Said::from(command.env("MCP_VERSION", version).envs(variables.iter().copied()).output().unwrap());
    assert_eq!(said.code, 0, "{}", said.err);
}

fn on_stdio(part: &str, version: &str, arguments: &str) {
    play(&desk(), part, version, &[("MCP_ARGUMENTS", arguments)]);
}

fn on_http(part: &str, version: &str, arguments: &str) {
    let desk = desk();
    let served = Served::new(&desk, arguments);
    let (url, id) = (format!("{}/mcp", served.url), served.child.id().to_string());
    play(&desk, part, version, &[("MCP_URL", &url), ("MCP_TOKEN", &served.token), ("MCP_SERVER", &id)]);
    assert_eq!(served.stop(), Some(0));
}

pub fn initialize() -> Value {
    let params =
        json!({ "protocolVersion": OLD, "capabilities": {}, "clientInfo": { "name": "test", "version": "1" } });
    json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params })
}

#[test]
fn an_agent_runs_validates_and_has_a_person_asked_on_stdio() {
    on_stdio("everything", NEW, BOTH);
}

#[test]
fn an_older_agent_does_the_same_on_stdio() {
    on_stdio("everything", OLD, BOTH);
}

#[test]
fn an_agent_runs_validates_and_has_a_person_asked_over_http() {
    on_http("everything", NEW, BOTH);
}

#[test]
fn an_older_agent_does_the_same_over_http() {
    on_http("everything", OLD, BOTH);
}

#[test]
fn the_agent_answers_if_the_operator_allows_it() {
    on_stdio("answers", OLD, "parent.toml --agent-answers");
    on_http("answers", NEW, "parent.toml --agent-answers");
}

#[test]
fn with_no_workflow_validate_runs_its_own_examples_under_the_operators_limits() {
    on_stdio("alone", NEW, "--limit fuel=5e8");
}

#[test]
fn the_handshake_does_not_wait_for_an_interpreter_to_be_built() {
    let desk = desk();
    let waits = "until [ -e \"$DESK/go\" ] || [ ! -d \"$DESK\" ]; do sleep 0.05; done";
    desk.write("bin/python3", format!("#!/bin/sh\n: > \"$DESK/building\"\n{waits}\necho no compiler today\nexit 1\n"));
    assert_eq!(desk.run("chmod +x bin/python3").code, 0);
    let folder = desk.0.path().display().to_string();
    let (path, cache) = (desk.run("printf %s \"$PWD/bin:$PATH\"").out, format!("{folder}/cache"));
    play(
        &desk,
        "slow",
        OLD,
        &[("MCP_ARGUMENTS", "quiz.py"), ("PATH", &path), ("STEPWELL_CACHE", &cache), ("DESK", &folder)],
    );
}

#[test]
fn a_workflow_that_cannot_load_says_why_until_it_is_mended() {
    on_stdio("broken", NEW, "quiz.py");
    assert!(desk().refused("stepwell mcp missing").contains("missing"));
}

#[test]
fn a_client_that_hangs_up_cancels_its_run_and_stdout_has_only_the_protocol() {
    let desk = desk();
    let mut command = desk.command(&format!("exec stepwell mcp {BOTH} --json"));
    let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let params = json!({ "name": "quiz", "arguments": { "deed": "spin" }, "_meta": { "progressToken": 1 } });
    let call = json!({ "jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": params });
    let (mut input, ready) = (server.stdin.take(), json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
    writeln!(input.as_mut().unwrap(), "{}\n{ready}\n{call}", initialize()).unwrap();
    let mut run = String::new();
    for line in BufReader::new(server.stdout.take().unwrap()).lines() {
        let message: Value = serde_json::from_str(&line.unwrap()).unwrap();
        assert_eq!(message["jsonrpc"], "2.0");
        if let Some(id) = message["params"]["message"].as_str().and_then(|said| said.strip_prefix("run ")) {
            run = id.into();
            drop(input.take());
        }
    }
    assert!(server.wait().unwrap().success());
    assert!(desk.run(&format!("stepwell show {run} --json")).out.contains(r#""status": "cancelled""#));
}

/// The reply to `requests` that `is_it` picks, from a server on stdio.
fn reply_to(requests: &[Value], is_it: impl Fn(&Value) -> bool) -> Value {
    let desk = desk();
    let mut command = desk.command("exec stepwell mcp quiz.py");
    let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    requests.iter().for_each(|request| writeln!(server.stdin.as_mut().unwrap(), "{request}").unwrap());
    let lines = BufReader::new(server.stdout.take().unwrap()).lines();
    let reply = lines.map(|line| serde_json::from_str(&line.unwrap()).unwrap()).find(is_it);
    server.kill().and_then(|()| server.wait()).unwrap();
    reply.unwrap()
}

#[test]
fn the_list_of_tools_says_how_it_may_be_cached_and_takes_no_cursor() {
    let list = |cursor: Option<&str>| {
        let meta =
            json!({ "io.modelcontextprotocol/protocolVersion": NEW, "io.modelcontextprotocol/clientCapabilities": {} });
        let params = json!({ "_meta": meta, "cursor": cursor });
        reply_to(&[json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/list", "params": params })], |it| it["id"] == 1)
    };
    let result = list(None)["result"].take();
    assert_eq!(json!([result["ttlMs"], result["cacheScope"]]), json!([0, "private"]));
    assert_eq!(list(Some("2"))["error"]["code"], -32602);
}

#[test]
fn a_client_whose_forms_have_no_lists_gets_a_text_for_one() {
    let mut hello = initialize();
    hello["params"]["protocolVersion"] = "2025-06-18".into();
    hello["params"]["capabilities"] = json!({ "elicitation": {} });
    let ready = json!({ "jsonrpc": "2.0", "method": "notifications/initialized" });
    let params = json!({ "name": "quiz", "arguments": { "deed": "book" } });
    let call = json!({ "jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": params });
    let form = reply_to(&[hello, ready, call], |it| it["method"] == "elicitation/create" || it["id"] == 2);
    let text = json!({ "type": "string", "description": r#"As a JSON list of any of ["fish","rice"]"# });
    assert_eq!(form["params"]["requestedSchema"]["properties"]["meals"], text, "{form}");
}

#[test]
fn a_server_that_stops_leaves_an_open_question_stored() {
    on_http("drains", OLD, "quiz.py --drain 1h");
}

#[test]
fn a_call_past_the_most_runs_is_refused() {
    on_http("is_bounded", NEW, &format!("{BOTH} --max-runs 1"));
}

#[tokio::test]
async fn the_endpoint_is_guarded_and_its_sessions_are_bounded() {
    let desk = desk();
    let served = Served::new(&desk, "quiz.py --max-body 4KiB");
    let (client, url) = (super::api::client(), format!("{}/mcp", served.url));
    let open = || {
        let request = client.post(&url).header("accept", "application/json, text/event-stream");
        request.header("content-type", "application/json").body(initialize().to_string())
    };
    let allowed = || open().bearer_auth(&served.token);
    let status = async |request: reqwest::RequestBuilder| request.send().await.unwrap().status().as_u16();
    assert_eq!(status(open()).await, 401);
    assert_eq!(status(allowed().header("origin", "http://other.example")).await, 403);
    assert_eq!(status(allowed().header("host", "other.example")).await, 403);
    assert_eq!(status(allowed().body(" ".repeat(5000))).await, 413);

    let mut session = None;
    for _ in 0..1024 {
        let response = allowed().send().await.unwrap().error_for_status().unwrap();
        session = Some(response.headers()["mcp-session-id"].clone());
        response.bytes().await.unwrap();
    }
    assert_eq!(status(allowed()).await, 429);
    assert_eq!(
        status(client.delete(&url).bearer_auth(&served.token).header("mcp-session-id", session.unwrap())).await,
        202
    );
    assert_eq!(status(allowed()).await, 200);
}
