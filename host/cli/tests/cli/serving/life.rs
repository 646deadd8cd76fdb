//! Stopping, starting again, reloading and being killed.

use std::sync::Mutex;
use std::thread::{scope, sleep};
use std::time::Duration;

use serde_json::json;
use stepwell_server::{Access, Catalog, Server};

use super::api::{Api, Raw, client, desk, order, reply, until};
use super::*;

/// A `POST /run` whose run has begun.
fn run_and_wait(server: &Served, handler: &str, deeds: Value) -> Raw {
    let body = json!({ "handler_id": handler, "kwargs": { "deeds": deeds } }).to_string();
    let raw = Raw::send(server, "POST /workflows/deeds/run", &[&format!("Content-Length: {}", body.len())], &body);
    until(|| (Raw::send(server, &format!("GET /handlers/{handler}"), &[], "").status() == 202).then_some(()));
    raw
}

#[tokio::test]
async fn a_server_that_is_loading_is_unhealthy_but_shakes_hands_and_other_requests_wait() {
    let desk = Desk::new();
    let store = stepwell::store::Sqlite::open(desk.0.path().join("runs.db")).unwrap();
    let engine = stepwell_tests::engine().store(store).build().unwrap();
    let (give, given) = tokio::sync::oneshot::channel();
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let server = Server::loading(&engine, async { given.await.unwrap() }, Access::Loopback);
    tokio::spawn(server.serve(listener, std::future::pending()));

    let get = |path: &str| client().get(format!("{url}{path}")).send();
    let listed = tokio::spawn(get("/workflows"));
    assert_eq!(get("/health").await.unwrap().status(), 503);
    let hello = client().post(format!("{url}/mcp")).header("accept", "application/json, text/event-stream");
    let hello = hello.json(&super::mcp::initialize()).send().await.unwrap().text().await.unwrap();
    assert!(hello.contains("serverInfo") && !listed.is_finished(), "{hello}");

    give.send(Catalog::load(&engine, [|| stepwell::Manifest::open(guest("unruly"))]).await.unwrap()).unwrap();
    assert!(listed.await.unwrap().unwrap().text().await.unwrap().contains("unruly"));
    assert_eq!(get("/health").await.unwrap().status(), 200);
}

#[test]
fn unfinished_runs_and_timers_are_taken_up_at_the_start() {
    let desk = desk();
    let server = Served::new(&desk, ".");
    let api = Api::of(&server);
    let runs = [json!([["work", "later"], ["give", 1]]), json!([["sleep", 3], ["work", "later"], ["give", 1]])];
    let runs = runs.map(|deeds| api.start(deeds));
    until(|| (api.get(&format!("/runs/{}/history", runs[1]), 200)["calls"][1]["verdict"] == "waiting").then_some(()));
    drop(server);
    desk.write("gates/later", "");
    let _server = Served::new(&desk, ".");
    // Read from the store, so that no request can be what wakes them.
    for run in runs {
        until(|| desk.run(&format!("stepwell show {run} --json")).out.contains("\"completed\"").then_some(()));
    }
}

#[test]
fn sigterm_lets_work_finish_and_breaks_streams() {
    let desk = desk();
    let server = Served::new(&desk, ". --no-auth --drain 1h");
    let working = run_and_wait(&server, "working", json!([["work", "later"]]));
    let waiting = run_and_wait(&server, "waiting", json!([["ask", 1]]));
    let mut stream = Raw::send(&server, "GET /events/waiting?after_sequence=-1", &[], "");
    stream.read_to("}\n\n\r\n");
    scope(|threads| {
        let stopped = threads.spawn(|| server.stop());
        assert_eq!(stream.rest(), "", "a last chunk would say that the run has ended");
        let told = waiting.rest();
        assert!(told.starts_with("HTTP/1.1 503") && told.contains("`waiting`"), "{told}");
        assert!(!stopped.is_finished());
        desk.write("gates/later", "");
        let result = working.rest();
        assert!(result.starts_with("HTTP/1.1 200") && stopped.join().unwrap() == Some(0), "{result}");
    });
}

#[test]
fn a_run_that_outlasts_four_stops_in_a_row_still_goes_on_by_itself() {
    let desk = desk();
    let serve = || Served::new(&desk, ". --no-auth --drain 50ms");
    let server = serve();
    let waiter = run_and_wait(&server, "long", json!([["hang", "later"], ["get", "runs"]]));
    assert_eq!([server.stop(), serve().stop(), serve().stop(), serve().stop()], [Some(0); 4]);
    let told = waiter.rest();
    assert!(told.starts_with("HTTP/1.1 503") && told.contains("`long`"), "{told}");
    desk.write("gates/later", "");
    let server = serve();
    let api = Api::of(&server);
    let run = api.get("/runs", 200)["runs"][0].take();
    assert_eq!(run["deaths"], 0);
    assert_eq!(api.reaches(run["id"].as_str().unwrap(), "completed")["result"], json!([1]));
}

#[test]
fn changed_code_serves_new_runs_only_and_broken_code_none() {
    let desk = desk();
    let server = Served::new(&desk, ".");
    let (api, code) = (Api::of(&server), desk.run("cat served.py").out);
    let version =
        || api.post("/workflows/deeds/run", order(json!([["version"]])), 200)["result"]["value"]["result"][0].take();
    let fault = || api.get("/workflows/deeds", 200)["reload_error"].as_str().map(String::from);
    let old = [(); 2].map(|()| api.start(json!([["ask", 1], ["version"]])));
    let finish = |api: &Api, run: &str| {
        api.post(&format!("/events/{run}"), reply(1, "on"), 200);
        api.reaches(run, "completed")["result"][1].take()
    };

    desk.write("served.py", code.replace("\"first\"", "\"second\""));
    until(|| (version() == "second").then_some(()));
    assert_eq!(finish(&api, &old[0]), "first");
    let fork = api.post(&format!("/runs/{}/fork", old[0]), json!({ "at": 1, "latest": true }), 200);
    assert_eq!(finish(&api, fork["run"].as_str().unwrap()), "second");

    desk.write("served.py", "def broken(");
    until(|| fault().filter(|fault| fault.contains("SyntaxError")));
    until(|| desk.run("cat serve.log").out.contains("`deeds` keeps its last good code").then_some(()));
    assert_eq!(version(), "second");
    desk.write("served.py", code.replace("\"first\"", "\"third\""));
    until(|| (version() == "third" && fault().is_none()).then_some(()));

    drop(server);
    assert_eq!(finish(&Api::of(&Served::new(&desk, ".")), &old[1]), "first");
}

/// `STEPWELL_KILLS` asks for more than a few.
#[test]
fn sigkill_under_load_loses_no_acknowledged_run_or_answer() {
    let kills = std::env::var("STEPWELL_KILLS").map_or(4, |kills| kills.parse().unwrap());
    let desk = Desk::with_scenario("question", "");
    let (mut server, mut runs, mut answers) = (Served::new(&desk, "."), 0, 0);
    for kill in 0..kills {
        let (api, acknowledged) = (Api::of(&server), Mutex::new(Vec::new()));
        let converse = || {
            let (status, begun) = api.send("POST", "/workflows/question/run-nowait", Some(&json!({}))).ok()?;
            assert_eq!(status, 200, "{begun}");
            let run = serde_json::from_str::<Value>(&begun).unwrap()["run_id"].as_str().unwrap().to_owned();
            let answer = json!({ "event": { "type": "HumanResponseEvent", "value": { "response": run } } });
            // It is refused for as long as the question has not been asked.
            let send = || api.send("POST", &format!("/events/{run}"), Some(&answer)).ok().map(|(status, _)| status);
            let status = std::iter::repeat_with(send).find(|status| *status != Some(409)).flatten();
            assert!(matches!(status, None | Some(200)), "{status:?}");
            acknowledged.lock().unwrap().push((run, status.is_some()));
            status
        };
        scope(|threads| {
            for _ in 0..16 {
                threads.spawn(|| while converse().is_some() {});
            }
            until(|| (acknowledged.lock().unwrap().len() >= 30).then_some(()));
            sleep(Duration::from_millis(kill * 37 % 100));
            drop(server);
        });
        server = Served::new(&desk, ".");
        let api = Api::of(&server);
        for (run, was_answered) in acknowledged.into_inner().unwrap() {
            if was_answered {
                assert_eq!(api.reaches(&run, "completed")["result"], run);
            } else {
                until(|| (api.get(&format!("/runs/{run}"), 200)["report"]["status"] != "running").then_some(()));
            }
            (runs, answers) = (runs + 1, answers + u64::from(was_answered));
        }
    }
    println!("{kills} kills lost none of {runs} acknowledged runs and {answers} acknowledged answers");
}
