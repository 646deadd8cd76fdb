//! Misbehaving guests against default settings. Each must end within its limit with the right cause, commit nothing,
//! and leave the engine able to run the next.

mod cache;
mod computing;
mod grants;
mod loading;
mod memory;
mod reach;
mod reports;
mod schemas;
mod wat;

use serde_json::{Value, json};
use stepwell::{Cause, Component, Engine, Failure, Limit, Manifest, Report, Source, Workflow};
use stepwell_tests::{engine, guest};

const KIB: u64 = 1 << 10;
const MIB: u64 = 1 << 20;

fn unruly() -> Component {
    Component::from_path(guest("unruly"))
}

async fn load(source: impl Into<Source>) -> Workflow {
    engine().build().unwrap().load(source).await.unwrap()
}

/// Why it does not load, with no path of this machine in it.
async fn refusal(engine: &Engine, source: impl Into<Source>) -> String {
    let message = engine.load(source).await.unwrap_err().to_string();
    assert_eq!(passes(&engine.load(unruly()).await.unwrap(), json!({ "do": "nothing" }), &[]).await, Value::Null);
    match message.split_once(" (`/").and_then(|(before, rest)| Some((before, rest.split_once("`) ")?.1))) {
        Some((before, after)) => format!("{before} {after}"),
        None => message,
    }
}

async fn run(workflow: &Workflow, input: Value, limits: &[(Limit, u64)]) -> (Report, Value) {
    let start = limits.iter().fold(workflow.start(input), |start, &(limit, value)| start.limit(limit, value));
    let run = start.await.unwrap();
    (run.finish().await.unwrap(), run.state().await.unwrap())
}

async fn passes(workflow: &Workflow, input: Value, limits: &[(Limit, u64)]) -> Value {
    run(workflow, input, limits).await.0.output().unwrap()
}

/// The failure of a run of `unruly`.
async fn fails(workflow: &Workflow, input: Value, limits: &[(Limit, u64)], cause: Cause) -> Failure {
    let (report, state) = run(workflow, input, limits).await;
    let failure = *report.failure.expect("the run fails");
    assert_eq!(failure.cause, cause, "{failure}");
    if failure.step.as_deref() == Some("act") {
        assert_eq!(state, json!({}), "the failed call committed nothing");
    }
    assert_eq!(passes(workflow, json!({ "do": "nothing" }), &[]).await, Value::Null, "the next run works");
    failure
}

/// `act` passes with `n` at `within`, and fails at `past`. Gives the message.
async fn both_sides(act: &str, (limit, value): (Limit, u64), [within, past]: [u64; 2], cause: Cause) -> String {
    let workflow = load(unruly()).await;
    passes(&workflow, json!({ "do": act, "n": within }), &[(limit, value)]).await;
    let failure = fails(&workflow, json!({ "do": act, "n": past }), &[(limit, value)], cause).await;
    assert_eq!(failure.limit, Some(limit));
    failure.message
}

fn alone(name: &str, component: Component) -> Manifest {
    Manifest::new(name).component(name, component)
}
