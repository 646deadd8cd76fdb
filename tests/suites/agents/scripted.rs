//! What the tests of the workflows in Python and JavaScript share.

use serde_json::{Value, json};
use stepwell::{Failure, Manifest, Run};
use stepwell_tests::{ScriptedLlm, engine, root};

/// Its model does not retry, so that an outage reaches the step.
pub fn manifest(name: &str, llm: &ScriptedLlm) -> Manifest {
    let manifest = Manifest::open(root().join("steps").join(name)).unwrap();
    manifest.resource("llm", llm.table()).resource("llm", json!({ "retries": 0 }))
}

pub async fn start(manifest: Manifest, input: Value) -> Run {
    engine().build().unwrap().load(manifest).await.unwrap().start(input).await.unwrap()
}

pub async fn result(run: &Run) -> Value {
    run.idle().await.unwrap().output().unwrap()
}

/// The failure of a run, which must have that kind.
pub async fn failure(run: &Run, kind: &str) -> Failure {
    let failure = *run.idle().await.unwrap().failure.expect("the run fails");
    assert_eq!(failure.kind.as_deref(), Some(kind), "{failure}");
    failure
}

/// The text of each message of a request.
pub fn turns(request: &Value) -> Vec<String> {
    let messages = request["messages"].as_array().unwrap();
    messages.iter().map(|message| message["content"].as_str().unwrap_or_default().into()).collect()
}

pub fn last_turn(request: &Value) -> String {
    turns(request).pop().unwrap()
}
