//! Who may use the server, and how much.

use insta::assert_snapshot;
use serde_json::json;

use super::api::{Api, Raw, column, desk, order, reply, until};
use super::*;

fn status(server: &Served, path: &str, headers: &[&str]) -> u16 {
    Raw::send(server, &format!("GET {path}"), headers, "").status()
}

#[test]
fn a_token_is_made_and_printed_unless_one_is_given() {
    let (desk, with) = (Desk::new(), |server: &Served, value: &str| {
        status(server, "/workflows", &[&format!("Authorization: {value}")])
    });
    let made = Served::new(&desk, "unruly.wasm");
    let token = &made.token;
    assert!(token.len() == 32 && desk.run("cat serve.log").out.contains(&format!("{}/#token={token}", made.url)));
    let values =
        [format!("Bearer {token}"), format!("bearer {token}"), format!("Bearer {}", &token[1..]), token.into()];
    assert_eq!(values.map(|value| with(&made, &value)), [200, 200, 401, 401]);
    assert_eq!((status(&made, &format!("/workflows?token={token}"), &[]), status(&made, "/health", &[])), (401, 200));

    let given = Served::with(&desk, "unruly.wasm", &[("STEPWELL_TOKEN", "sesame\n")]);
    assert_eq!((with(&given, "Bearer sesame"), with(&given, &format!("Bearer {token}"))), (200, 401));
    assert!(given.token.is_empty() && !desk.run("cat serve.log").out.contains("sesame"));
    let empty = Served::with(&desk, "unruly.wasm", &[("STEPWELL_TOKEN", "")]);
    assert!(empty.token.len() == 32 && empty.token != *token && with(&empty, "Bearer ") == 401);
}

#[test]
fn no_auth_is_for_loopback_only() {
    let desk = Desk::new();
    assert_eq!(status(&Served::new(&desk, "unruly.wasm --no-auth"), "/workflows", &[]), 200);
    // No machine has this address, so only a refusal that comes before any attempt to listen can give this message.
    assert_snapshot!(desk.refused("stepwell serve unruly.wasm --no-auth --listen 192.0.2.1:0"), @"error: cannot listen at `192.0.2.1:0`: 192.0.2.1:0 is not on loopback, so the server needs a token there");
    for everywhere in ["0.0.0.0:80", "[::]:80"] {
        assert!(stepwell_server::Access::Loopback.check(everywhere.parse().unwrap()).is_err());
    }
}

#[test]
fn a_foreign_host_or_origin_is_refused_on_every_route() {
    let desk = Desk::new();
    let server = Served::new(&desk, "unruly.wasm --no-auth --allow-host runs.example:8443");
    for path in ["/workflows", "/health", "/", "/nowhere"] {
        for header in
            ["Host: other.example", "Origin: http://other.example", "Origin: null", "Origin: http://localhost:1"]
        {
            assert_eq!(status(&server, path, &[header]), 403, "{path} {header}");
        }
    }
    for header in ["Origin: http://localhost", "Host: runs.example:8443", "Origin: https://runs.example"] {
        let response = Raw::send(&server, "GET /workflows", &[header], "").rest();
        assert!(response.starts_with("HTTP/1.1 200") && !response.contains("access-control"), "{response}");
    }
}

#[test]
fn a_body_past_the_bound_is_refused_whether_or_not_it_says_its_length() {
    let desk = desk();
    let server = Served::new(&desk, ". --no-auth --max-body 1KiB");
    let post = |header: &str, body: &str| Raw::send(&server, "POST /workflows/deeds/run", &[header], body);
    let chunked = |size: usize| format!("2\r\n{{}}\r\n{:x}\r\n{}\r\n0\r\n\r\n", size - 2, " ".repeat(size - 2));
    let refusal = post("Content-Length: 1025", "").rest();
    assert!(
        refusal.starts_with("HTTP/1.1 413") && refusal.ends_with(r#"{"detail":"the body is over 1 KiB"}"#),
        "{refusal}"
    );
    assert_eq!(post("Transfer-Encoding: chunked", &chunked(1025)).status(), 413);
    assert_eq!(post("Transfer-Encoding: chunked", &chunked(1024)).status(), 200);
    assert_eq!(post("Content-Length: 1024", &format!("{:1024}", "{}")).status(), 200);
}

#[test]
fn bodies_are_bounded_together_and_give_their_room_back() {
    let desk = desk();
    let server = Served::new(&desk, ". --no-auth --max-body 32KiB");
    let send = |length: usize| {
        Raw::send(&server, "POST /workflows/deeds/run", &["Content-Length: 32768"], &format!("{:length$}", "{}"))
    };
    // The second 16 KiB of each counts, so there is room for 32 of these, which lack their last byte.
    let mut unfinished: Vec<_> = (0..33).map(|_| send(32767)).collect();
    let refused = until(|| unfinished.iter().position(Raw::has_reply));
    let refusal = unfinished.swap_remove(refused).rest();
    assert!(refusal.starts_with("HTTP/1.1 429") && refusal.contains("over 512 KiB together"), "{refusal}");
    Api::of(&server).post("/workflows/deeds/run", json!({}), 200);
    drop(unfinished);
    for _ in 0..33 {
        until(|| (send(32768).status() == 200).then_some(()));
    }
}

#[test]
fn a_connection_past_the_bound_is_refused_until_one_closes() {
    let desk = Desk::new();
    let server = Served::new(&desk, "unruly.wasm --max-connections 2");
    let (_first, second) = (Raw::connect(&server), Raw::connect(&server));
    let refusal = Raw::send(&server, "GET /health", &[], "").rest();
    assert!(refusal.starts_with("HTTP/1.1 429") && refusal.contains("retry-after: 1"), "{refusal}");
    drop(second);
    until(|| (status(&server, "/health", &[]) == 200).then_some(()));
}

#[test]
fn work_past_the_bound_on_runs_is_refused_and_a_waiting_run_does_not_count() {
    let desk = desk();
    let server = Served::new(&desk, ". --max-runs 2");
    let api = Api::of(&server);
    let waiting = api.start(json!([["ask", 1]]));
    api.reaches(&waiting, "waiting");
    let [first, _] = [(); 2].map(|()| api.start(json!([["work", "never"]])));
    api.post("/workflows/deeds/run", json!({}), 429);
    api.post(&format!("/events/{waiting}"), reply(1, "no"), 429);
    api.post(&format!("/runs/{waiting}/fork"), json!({ "at": 1 }), 429);
    assert_eq!(api.get("/runs", 200)["runs"].as_array().unwrap().len(), 3);
    api.post(&format!("/handlers/{first}/cancel"), json!({}), 200);
    api.post(&format!("/events/{waiting}"), reply(1, "yes"), 200);
    assert_eq!(api.reaches(&waiting, "completed")["result"], json!(["yes"]));
}

#[test]
fn no_request_names_a_host_path_or_raises_a_limit() {
    let desk = desk();
    let server = Served::new(&desk, ". --limit run_calls=3");
    let (api, here) = (Api::of(&server), desk.0.path().to_str().unwrap());
    let more =
        json!({ "limits": { "run_calls": 99 }, "mounts": { "gates": here }, "path": here, "workflow": "typed.py" });
    let mut input = more.clone();
    input["deeds"] = json!([["give", 1], ["give", 2], ["give", 3]]);
    let failed = api.post("/workflows/deeds/run?limit=run_calls=99", json!({ "kwargs": input }), 500);
    let run = failed["run_id"].as_str().unwrap();
    assert_eq!(failed["failure"]["limit"], "run_calls");
    for (key, value) in more.as_object().unwrap() {
        api.post("/workflows/deeds/run", json!({ key: value }), 400);
        api.post(&format!("/runs/{run}/fork"), json!({ "at": 1, key: value }), 400);
    }
    api.post(&format!("/runs/{run}/resume"), more, 200);
    assert_eq!(api.reaches(run, "failed")["failure"]["limit"], "run_calls");
    for name in ["typed.py", "typed", ".%2Ftyped.py", &here.replace('/', "%2F")] {
        api.post(&format!("/workflows/{name}/run"), json!({}), 404);
    }
    for id in ["../x", "..", "", "a:b", &"x".repeat(64)] {
        api.post("/workflows/deeds/run", json!({ "handler_id": id }), 400);
    }
    for path in ["/workflows/deeds".into(), format!("/runs/{run}"), format!("/runs/{run}/workflow")] {
        assert!(!api.get(&path, 200).to_string().contains(here), "{path}");
    }
}

#[test]
fn the_runs_of_other_workflows_in_the_store_are_out_of_reach() {
    let desk = desk();
    let other = Served::new(&desk, "typed.py");
    let asking = json!({ "handler_id": "theirs", "kwargs": { "value": 1, "ask": true } });
    let run = Api::of(&other).post("/workflows/typed/run-nowait", asking, 200)["run_id"].as_str().unwrap().to_owned();
    let server = Served::new(&desk, ".");
    let api = Api::of(&server);
    for id in ["theirs", &run] {
        for part in ["", "/workflow", "/requests", "/state", "/history", "/calls", "/stream"] {
            api.get(&format!("/runs/{id}{part}"), 404);
        }
        for part in ["answer", "cancel", "resume", "fork"] {
            api.post(&format!("/runs/{id}/{part}"), json!({}), 404);
        }
        for route in ["handlers", "results", "events"] {
            api.get(&format!("/{route}/{id}"), 404);
        }
        api.post(&format!("/events/{id}"), reply(1, ""), 404);
        api.post(&format!("/handlers/{id}/cancel?purge=true"), json!({}), 404);
    }
    api.post("/workflows/deeds/run", json!({ "handler_id": "theirs" }), 409);
    let ours = api.post("/workflows/deeds/run", order(json!([])), 200)["run_id"].take();
    assert_eq!(column(&api.get("/runs", 200)["runs"], "id"), json!([ours]));
    assert_eq!(column(&api.get("/handlers", 200)["handlers"], "run_id"), json!([ours]));
    assert_eq!(api.get("/runs?workflow=typed", 200)["runs"], json!([]));
    Api::of(&other).reaches(&run, "waiting");
}
