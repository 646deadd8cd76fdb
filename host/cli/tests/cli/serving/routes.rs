//! What the API has besides the client's methods.

use serde_json::json;

use super::api::{Api, Raw, column, desk, order, reply};
use super::*;

#[test]
fn lists_are_paged_and_a_cursor_that_is_gone_is_not_taken_for_the_end() {
    let desk = Desk::with_scenario("question", "");
    let server = Served::new(&desk, ".");
    let api = Api::of(&server);
    let start = |_| api.post("/workflows/question/run-nowait", json!({}), 200)["run_id"].take();
    let mut all: Vec<_> = (0..205).map(start).collect();
    all.reverse();
    assert_eq!(column(&api.get("/handlers", 200)["handlers"], "run_id"), json!(all));
    for (list, id) in [("handlers", "run_id"), ("runs", "id")] {
        let mut before = String::new();
        for expected in all.chunks(41) {
            let page = api.get(&format!("/{list}?limit=41&before={before}"), 200);
            assert_eq!(column(&page[list], id), json!(expected));
            before = page["next"].as_str().unwrap_or_default().into();
        }
        assert_eq!(before, "");
        api.get(&format!("/{list}?limit=0"), 400);
        api.get(&format!("/{list}?limit=1001"), 400);
    }
    let gone = all[3].as_str().unwrap();
    api.post(&format!("/handlers/{gone}/cancel?purge=true"), json!({}), 200);
    api.get(&format!("/handlers?before={gone}"), 400);
    api.get(&format!("/runs?before={gone}"), 400);
}

#[test]
fn a_damaged_run_is_listed_as_unreadable_beside_the_others() {
    let desk = Desk::with_scenario("question", "");
    let server = Served::new(&desk, ".");
    for mark in ["whole", "a needle to find"] {
        let api = Api::of(&server);
        let run = api.post("/workflows/question/run-nowait", json!({ "kwargs": { "mark": mark } }), 200);
        api.reaches(run["run_id"].as_str().unwrap(), "waiting");
    }
    server.stop();
    // The last connection to close moves all of the log into the file.
    drop(stepwell::store::Sqlite::open(desk.0.path().join("store")).unwrap());
    let path = desk.0.path().join("store/runs.db");
    let mut bytes = fs::read(&path).unwrap();
    for at in 0..bytes.len() {
        bytes[at] ^= u8::from(bytes[at..].starts_with(b"a needle to find"));
    }
    fs::write(&path, bytes).unwrap();
    let listed = Api::of(&Served::new(&desk, ".")).get("/handlers", 200);
    assert_eq!(column(&listed["handlers"], "result_unreadable"), json!([true, false]));
}

#[test]
fn runs_whose_code_no_longer_loads_are_each_listed_with_the_reason() {
    let desk = desk();
    let server = Served::new(&desk, ".");
    for _ in 0..3 {
        Api::of(&server).post("/workflows/deeds/run", json!({}), 200);
    }
    server.stop();
    desk.write("stepwell.toml", "name = 'deeds'\ncomponents.steps.path = 'unruly.wasm'");
    let size = fs::metadata(desk.0.path().join("unruly.wasm")).unwrap().len();
    let server = Served::new(&desk, &format!(". --limit component_size={size}"));
    let errors = column(&Api::of(&server).get("/handlers", 200)["handlers"], "error");
    assert_eq!(errors.to_string().matches("is too large").count(), 3, "{errors}");
}

#[test]
fn pages_of_history_are_the_same_in_any_order_and_follow_a_run_that_has_gone_on() {
    let desk = desk();
    let server = Served::new(&desk, ".");
    let api = Api::of(&server);
    let run = api.start(json!([["get", "runs"], ["get", "runs"], ["ask", 1], ["get", "runs"]]));
    let page = |query: &str| api.get(&format!("/runs/{run}/history?{query}"), 200);
    api.reaches(&run, "waiting");
    let first = page("limit=1");
    let request = api.get(&format!("/runs/{run}/requests"), 200)["requests"][0]["id"].take();
    let answer = json!({ "kind": "Reply", "payload": { "key": 1, "text": "yes" }, "request": request });
    api.post(&format!("/runs/{run}/answer"), answer, 200);
    api.reaches(&run, "completed");

    let (rest, all) = (page(&format!("after={}", first["next"])), page(""));
    let calls = all["calls"].as_array().unwrap();
    assert_eq!((&first["calls"], &rest["calls"]), (&json!(calls[..1]), &json!(calls[1..])));
    for place in [0, 1, 1, 3, 0, 2, 4] {
        let found = page(&format!("after={}&limit=1", calls[place]["at"]));
        assert_eq!(found["calls"], json!([calls[place + 1]]), "after call {place}");
    }
}

#[test]
fn a_run_has_a_history_a_state_at_each_point_and_forks() {
    let desk = desk();
    let server = Served::new(&desk, ".");
    let api = Api::of(&server);
    let run = api.start(json!([["ask", 1], ["get", "runs"]]));
    let path = |rest: &str| format!("/runs/{run}/{rest}");
    api.reaches(&run, "waiting");
    assert_eq!(column(&api.get("/handlers?status=waiting", 200)["handlers"], "run_id"), json!([run]));
    let request = api.get(&path("requests"), 200)["requests"][0]["id"].take();
    let answer = json!({ "kind": "Reply", "payload": { "key": 1, "text": "yes" }, "request": request });
    api.post(&path("answer"), answer.clone(), 200);
    api.post(&path("answer"), answer.clone(), 409);
    assert_eq!(api.reaches(&run, "completed")["result"], json!(["yes", 1]));
    assert_eq!(api.get(&format!("/results/{run}"), 200)["result"], json!(["yes", 1]));

    let (first, all) = (api.get(&path("history?limit=2"), 200), api.get(&path("history"), 200));
    let rest = api.get(&path(&format!("history?after={}", first["next"])), 200);
    let calls = all["calls"].as_array().unwrap();
    assert_eq!(column(&all["calls"], "step"), json!(["begin", "act", "act", "act", "act"]));
    assert_eq!(
        (&first["calls"], &rest["calls"], &rest["next"]),
        (&json!(calls[..2]), &json!(calls[2..]), &Value::Null)
    );

    let asked = &calls[1]["at"];
    let then = api.get(&path(&format!("state?at={asked}")), 200);
    assert_eq!((&then["status"], &then["state"]), (&json!("waiting"), &json!({ "runs": 1 })));
    assert_eq!(api.get(&path("state?at=1"), 200)["state"], json!({}));
    api.get(&path("state?at=99"), 400);
    api.post(&path("fork"), json!({ "at": 99 }), 400);
    let fork = api.post(&path("fork"), json!({ "at": asked, "state": { "runs": 40 } }), 200);
    let fork = fork["run"].as_str().unwrap();
    api.post(&format!("/events/{fork}"), reply(1, "no"), 200);
    assert_eq!(api.reaches(fork, "completed")["result"], json!(["no", 40]));
    assert_eq!(api.get(&path("state"), 200)["result"], json!(["yes", 1]));
}

#[test]
fn a_cancelled_run_is_resumed_where_it_was() {
    let desk = desk();
    let server = Served::new(&desk, ".");
    let api = Api::of(&server);
    let run = api.start(json!([["work", "later"], ["get", "runs"]]));
    assert_eq!(api.post(&format!("/runs/{run}/cancel"), json!({}), 200)["status"], "cancelled");
    assert_eq!(column(&api.get("/runs?status=cancelled", 200)["runs"], "id"), json!([run]));
    desk.write("gates/later", "");
    api.post(&format!("/runs/{run}/resume"), json!({}), 200);
    assert_eq!(api.reaches(&run, "completed")["result"], json!([1]));
}

#[test]
fn a_stream_is_sse_or_ndjson_from_a_cursor_or_from_now() {
    let desk = desk();
    let server = Served::new(&desk, ". --no-auth");
    let api = Api::of(&server);
    let run = api.start(json!([["say", "a"], ["ask", 1]]));
    api.reaches(&run, "waiting");
    let open = |query: &str, headers: &[&str]| Raw::send(&server, &format!("GET /events/{run}?{query}"), headers, "");
    let ids = |raw: Raw| raw.rest().lines().filter_map(|line| line.strip_prefix("id: ")).collect::<String>();
    let mut from_now = open("", &[]);
    assert!(from_now.read_to("\r\n\r\n").contains("text/event-stream"));
    api.post(&format!("/events/{run}"), reply(1, "yes"), 200);
    assert_eq!((ids(from_now), ids(open("after_sequence=-1", &["Last-Event-ID: 0"]))), ("2".into(), "12".into()));
    assert_eq!((open("", &[]).status(), open("after_sequence=soon", &[]).status()), (204, 400));
    let path = format!("/events/{run}?sse=false&after_sequence=1&include_qualified_name=false");
    let stop = json!({ "value": { "result": ["yes"] }, "qualified_name": null, "type": "StopEvent", "types": null });
    assert_eq!(api.get(&path, 200), stop);
}

#[test]
fn a_reader_that_stops_holds_up_neither_the_run_nor_the_stop_and_misses_nothing() {
    let desk = desk();
    let server = Served::new(&desk, ". --no-auth --drain 1h");
    let api = Api::of(&server);
    let run = api.start(json!([["ask", 1], ["chatter", 1000], ["ask", 2], ["chatter", 1000]]));
    // An answer that came before its question would keep that off the stream.
    api.reaches(&run, "waiting");
    let [mut slow, mut never] =
        [(); 2].map(|()| Raw::send(&server, &format!("GET /events/{run}?after_sequence=-1"), &[], ""));
    assert_eq!((slow.status(), never.status()), (200, 200));
    for key in [1, 2] {
        api.post(&format!("/events/{run}"), reply(key, "go"), 200);
        api.reaches(&run, if key == 1 { "waiting" } else { "completed" });
    }
    let read = slow.rest();
    assert!(read.lines().filter_map(|line| line.strip_prefix("id: ")?.parse::<u64>().ok()).eq(0..2003));
    assert_eq!(server.stop(), Some(0));
}

#[test]
fn odd_requests_are_understood_or_refused_in_json() {
    let desk = desk();
    let server = Served::new(&desk, ".");
    let api = Api::of(&server);
    for refusal in [
        api.get("/nowhere", 404),
        api.get("/handlers/%FF", 400),
        api.get("/workflows/deeds/run", 405),
        api.post("/workflows/deeds/run", json!([null, null, null, null]), 400),
        api.post("/workflows/deeds/run", json!({ "start_event": 5 }), 400),
    ] {
        assert!(refusal["detail"].is_string(), "{refusal}");
    }
    assert_eq!(api.get("/workflows/deed", 404)["detail"], "there is no workflow `deed`; did you mean `deeds`?");
    let as_text = json!({ "qualified_name": "workflows.events.StartEvent", "data": { "deeds": [["give", 1]] } });
    let results = [json!({ "start_event": as_text.to_string() }), order(json!([["give", 1]]))]
        .map(|body| api.post("/workflows/deeds/run", body, 200)["result"]["value"]["result"].take());
    assert_eq!(results, [json!([1]), json!([1])]);
}
