//! The kind `llm`: the protocol against llama.cpp, and faults against a scripted server.

mod embed;
mod faults;
mod real;
mod replies;
mod requests;
mod runs;

use serde_json::{Value, json};
use stepwell::{Component, Item, Language, Lent, Manifest, ResourceCall, Run, StepError};
use stepwell_tests::{Reply, ScriptedLlm, Then, engine};

/// Makes the calls of `chat` that its input lists, and gives the result or the error of each.
const STEP: &str = r#"
from stepwell import Context, Failure, StartEvent, StopEvent, step

@step
def talk(ctx: Context, start: StartEvent) -> StopEvent:
    outcomes = []
    for arguments in start.chats:
        try:
            outcomes.append(ctx.call("llm", "chat", arguments))
        except Failure as error:
            outcomes.append({"kind": error.kind, "message": str(error), "details": error.details})
    return StopEvent(outcomes)
"#;

fn workflow(table: Value) -> Manifest {
    let step = Component::from_script(Language::Python, "talk.py", STEP).resource("llm");
    Manifest::new("talk").component("talk", step).resource("llm", table)
}

/// All of them, to the run's end.
async fn previews(run: &Run) -> Vec<String> {
    let (mut events, mut previews) = (run.events_from(0), Vec::new());
    while let Some(entry) = events.next().await {
        if let Item::Preview(_, text) = entry.item {
            previews.push(text);
        }
    }
    previews
}

fn with(mut object: Value, more: Value) -> Value {
    object.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    object
}

fn try_open(table: Value) -> Result<Lent, stepwell::Error> {
    engine().build().unwrap().resource(&Manifest::new("test").resource("llm", table), "llm")
}

async fn scripted(replies: impl IntoIterator<Item = Reply>, keys: Value) -> (ScriptedLlm, Lent) {
    let server = ScriptedLlm::replying(replies).await;
    let llm = try_open(with(server.table(), keys)).unwrap();
    (server, llm)
}

fn ask(text: &str, more: Value) -> Value {
    with(json!({ "messages": [{ "role": "user", "content": text }] }), more)
}

async fn call(llm: &Lent, method: &str, arguments: Value) -> Result<Value, StepError> {
    Ok(llm.call(ResourceCall::new(method, arguments)).await?.parse().unwrap())
}

async fn chat(llm: &Lent, more: Value) -> Result<Value, StepError> {
    call(llm, "chat", ask("hi", more)).await
}

fn details(error: &StepError) -> Value {
    error.details.as_ref().unwrap().parse().unwrap()
}

#[track_caller]
fn assert_error(error: &StepError, kind: &str, part: &str) {
    assert!(error.kind == kind && error.message.contains(part), "{error:?}");
}

fn weather() -> Value {
    let parameters =
        json!({ "type": "object", "properties": { "city": { "enum": ["Paris", "Rome"] } }, "required": ["city"] });
    json!({ "name": "weather", "parameters": parameters })
}
