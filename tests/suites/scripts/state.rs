//! `guest-sdk/state-changes.json` says what each change makes of a state. The engine and each SDK's `TestContext` are
//! held to it: here Rust's, and the others in their own tests. A case with no `then` is refused, and a `wide` one has
//! numbers that JavaScript cannot add.

use serde_json::json;
use stepwell::{Component, Language};
use stepwell_sdk::TestContext;

use super::*;

const APPLIES: &str = r#"
from stepwell import Context, Event, StartEvent, StopEvent, step

class Case(Event):
    pass

@step
def prepare(ctx: Context, start: StartEvent) -> Case:
    ctx.set([], start.state)
    return Case(path=start.path, change=start.change, values=[start.value] if "value" in start else [])

@step
def change(ctx: Context, case: Case) -> StopEvent:
    getattr(ctx, case.change)(case.path, *case.values)
    return StopEvent()
"#;

fn cases() -> Vec<Value> {
    serde_json::from_str(include_str!("../../../guest-sdk/state-changes.json")).unwrap()
}

fn check(case: &Value, is_refused: bool, state: &Value) {
    let then = case.get("then");
    assert_eq!((is_refused, state), (then.is_none(), then.unwrap_or(&case["state"])), "{}", case["name"]);
}

#[tokio::test]
async fn the_engine_changes_the_state_as_the_table_says() {
    let workflow = load(Component::from_script(Language::Python, "applies.py", APPLIES)).await.unwrap();
    for case in cases() {
        let run = workflow.start(case.clone()).await.unwrap();
        let is_refused = run.finish().await.unwrap().failure.is_some();
        check(&case, is_refused, &run.state().await.unwrap());
    }
}

#[test]
fn the_rust_test_context_changes_the_state_as_the_table_says() {
    for case in cases() {
        let mut ctx = TestContext::new().with_state(&case["state"]);
        let (path, value): (Vec<String>, _) = (serde_json::from_value(case["path"].clone()).unwrap(), &case["value"]);
        let changed = match case["change"].as_str().unwrap() {
            "set" => ctx.set(path, value),
            "delete" => ctx.delete(path),
            "add" => ctx.add(path, value),
            "append" => ctx.append(path, value),
            _ => ctx.merge(path, value),
        };
        check(&case, changed.is_err(), ctx.state());
    }
}

#[tokio::test]
async fn a_call_may_read_thousands_of_objects() {
    let python = r#"
from stepwell import Context, StartEvent, StopEvent, step

@step
def count(ctx: Context, start: StartEvent) -> StopEvent:
    for n in range(start.n):
        ctx.get(["seen", str(n)], []).append(n)
    return StopEvent(len(ctx.get("seen")))
"#;
    let js = r#"
import { StartEvent, StopEvent, step } from "stepwell";
export const count = step({ takes: StartEvent, emits: StopEvent }, (start, ctx) => {
  for (let n = 0; n < start.n; n++) ctx.get(["seen", `${n}`], []).push(n);
  return new StopEvent({ result: Object.keys(ctx.get("seen")).length });
});
"#;
    for (language, name, text) in [(Language::Python, "count.py", python), (Language::JavaScript, "count.js", js)] {
        let workflow = load(Component::from_script(language, name, text)).await.unwrap();
        assert_eq!(run(&workflow, json!({ "n": 3_000 }), &[]).await.output::<u32>().unwrap(), 3_000);
    }
}
