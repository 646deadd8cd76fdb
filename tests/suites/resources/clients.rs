//! Each SDK's typed clients, in a real guest and on real resources. Only the model is scripted.

use std::path::PathBuf;

use axum::extract::RawQuery;
use axum::http::HeaderMap;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};
use stepwell::{Component, Manifest};
use stepwell_tests::{Loopback, Reply, ScriptedLlm, build_workflow, engine, guest, mcp_server, script};

async fn uses_every_client(component: PathBuf) {
    let add = Reply::tool_calls([("add", json!({ "a": 1, "b": 2 }))]);
    let replies = [add, Reply::json(json!({ "sum": 3 })), Reply::text("Hi"), Reply::vectors([vec![0.5, 0.25]])];
    let (llm, folder) = (ScriptedLlm::replying(replies).await, tempfile::tempdir().unwrap());
    let echo = async |RawQuery(query): RawQuery, headers: HeaderMap, Json(body): Json<Value>| {
        Json(json!([query, headers["x-word"].to_str().unwrap(), body]))
    };
    let web = Loopback::start(Router::new().route("/echo", post(echo)).route("/bytes", get(async || [0xff_u8])));
    let tables = [
        llm.table(),
        json!({ "kind": "mcp", "command": mcp_server(), "allow": ["add", "fail"] }),
        json!({ "kind": "index", "path": folder.path().join("index") }),
        json!({ "kind": "http", "origins": [web.origin()] }),
        json!({ "kind": "files", "path": folder.path().join("files") }),
        json!({ "kind": "sandbox" }),
        json!({ "kind": "workflow", "path": build_workflow("square-root") }),
    ];
    let (mut manifest, mut component) = (Manifest::new("clients"), Component::from_path(component));
    for table in &tables {
        let kind = table["kind"].as_str().unwrap();
        (manifest, component) = (manifest.resource(kind, table.clone()), component.resource(kind));
    }
    let workflow = engine().build().unwrap().load(manifest.component("it", component)).await.unwrap();
    let mut result: Value = workflow.start(json!({})).await.unwrap().finish().await.unwrap().output().unwrap();

    assert_eq!(result["workflow"].take()["root"].as_f64(), Some(3.0));
    let expected = json!({
        "llm": [3, 5, "Hi", [[0.5, 0.25]]],
        "mcp": ["3", { "result": 3 }, false, true],
        "index": [3, 1, "d2", { "n": 2 }, 2, 1],
        "http": [["n=1", "hi", [1]], true, 404, false, "/w=="],
        "files": [2, "exists", "é", "a", true, 0],
        "sandbox": [2, "found!", "b.json"],
        "workflow": null,
    });
    assert_eq!(result, expected);
    let [tools, extract, ask, _] = &llm.requests()[..] else { panic!("{:?}", llm.requests()) };
    assert_eq!(json!([tools["tools"][0]["function"]["name"], tools["tool_choice"]]), json!(["add", "required"]));
    assert_eq!(extract["messages"][3], json!({ "role": "tool", "tool_call_id": "call_0", "content": "3" }));
    assert_eq!(extract["response_format"]["json_schema"]["schema"]["required"], json!(["sum"]));
    assert_eq!(json!([ask["temperature"], ask["seed"], ask["stop"]]), json!([0.5, 1, ["."]]));
}

#[tokio::test]
async fn rust_has_a_client_for_each_kind() {
    uses_every_client(guest("clients")).await;
}

#[tokio::test]
async fn python_has_a_client_for_each_kind() {
    uses_every_client(script("clients.py")).await;
}

#[tokio::test]
async fn javascript_has_a_client_for_each_kind() {
    uses_every_client(script("clients.js")).await;
}
