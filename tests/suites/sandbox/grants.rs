//! A stranger's component beside the operator's own.

use insta::assert_snapshot;
use stepwell::StateAccess;
use stepwell_tests::Probe;
use stepwell_tests::conformance::raw;

use super::*;

/// The operator's component hands out a `Check`, and turns the `Checked` into the result.
fn beside_owner(stranger: Component) -> Manifest {
    let owner = raw(json!({ "steps": [
        { "name": "begin", "any": ["StartEvent"], "emits": ["Check"], "do": [{ "set": [["key"], 1] }, { "return": ["Check"] }] },
        { "name": "verdict", "any": ["Checked"], "emits": ["StopEvent"], "do": [{ "echo": "StopEvent" }] },
    ]}));
    Manifest::new("pair").component("owner", owner.trusted()).component("stranger", stranger)
}

/// A check that does `action` first, with `more` in its step's description.
fn stranger(action: Value, more: Value) -> Component {
    let mut step =
        json!({ "name": "check", "any": ["Check"], "emits": ["Checked"], "do": [action, { "return": ["Checked"] }] });
    step.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    raw(json!({ "steps": [step] }))
}

fn listed(component: Component) -> Component {
    component.accepts(["Check"]).emits(["Checked"])
}

async fn outcome(stranger: Component) -> String {
    let workflow =
        engine().resource("probe", Probe::default()).build().unwrap().load(beside_owner(stranger)).await.unwrap();
    let (report, state) = run(&workflow, json!({}), &[]).await;
    report.failure.map_or_else(|| state.to_string(), |failure| format!("{}: {failure}", failure.cause))
}

fn harmless() -> Value {
    json!({ "publish": ["Progress"] })
}

#[tokio::test]
async fn each_of_several_components_must_list_what_it_takes_and_gives() {
    let engine = engine().build().unwrap();
    assert_snapshot!(refusal(&engine, beside_owner(stranger(harmless(), json!({})))).await, @r#"
    component `stranger` takes `Check` and gives `Checked`, which the manifest does not list. To allow it, put `trusted = true` or these lines under `[components.stranger]`:
        accepts = ["Check"]
        emits = ["Checked"]
    "#);
    assert_eq!(outcome(listed(stranger(harmless(), json!({})))).await, r#"{"key":1}"#);
    for more in [
        json!({ "emits": ["Checked", "StopEvent"] }),
        json!({ "any": ["Check", "StartEvent"] }),
        json!({ "awaits": ["Checked"] }),
    ] {
        let message = refusal(&engine, beside_owner(listed(stranger(harmless(), more)))).await;
        assert!(message.contains("which the manifest does not list"), "{message}");
    }
}

#[tokio::test]
async fn a_stranger_cannot_end_the_run_or_speak_for_another() {
    let mut outcomes = Vec::new();
    for action in [
        json!({ "return": ["StopEvent"] }),
        json!({ "send": ["StopEvent"] }),
        json!({ "send": ["Check", {}, "check"] }),
        json!({ "publish": ["StopEvent"] }),
        json!({ "publish": ["Check"] }),
        json!({ "wait": { "kinds": ["Checked"] } }),
    ] {
        outcomes.push(outcome(listed(stranger(action, json!({})))).await);
    }
    assert_snapshot!(outcomes.join("\n"), @r"
    bad-event: step `check` emitted `StopEvent`, but declares only these: `Checked`. Add it to the step's return type or its `sends`
    bad-event: step `check` emitted `StopEvent`, but declares only these: `Checked`. Add it to the step's return type or its `sends`
    bad-event: step `check` emitted `Check`, but declares only these: `Checked`. Add it to the step's return type or its `sends`
    step-error: step `check` failed: cannot publish `StopEvent`, which ends a run or asks a question: return it or send it instead
    step-error: step `check` failed: cannot publish `Check`, which is not this component's to give
    step-error: step `check` failed: step `check` does not declare that it waits for `Checked`. Add it to its `awaits` option; `asks` declares all that `ask` and `approve` need
    ");

    let step = json!({ "name": "check", "any": ["Check"], "emits": ["Checked"] });
    let promoted = raw(json!({ "steps": [step], "events": [{ "kind": "Checked", "role": "stop" }] }));
    assert!(
        refusal(&engine().build().unwrap(), beside_owner(listed(promoted)))
            .await
            .contains("`Checked` has the role plain")
    );
}

#[tokio::test]
async fn a_stranger_has_only_the_state_access_that_it_was_given() {
    let (get, set) = (json!({ "get": ["key"] }), json!({ "set": [["key"], 2] }));
    let doing = |action: &Value| listed(stranger(action.clone(), json!({})));
    assert_snapshot!(outcome(doing(&get)).await, @r#"step-error: step `check` failed: component `stranger` may not read the state. To allow it, put `state = "read"` under `[components.stranger]`"#);
    assert_eq!(outcome(doing(&get).state(StateAccess::Read)).await, r#"{"key":1}"#);
    assert_snapshot!(outcome(doing(&set).state(StateAccess::Read)).await, @r#"step-error: step `check` failed: component `stranger` may not write the state. To allow it, put `state = "write"` under `[components.stranger]`"#);
    assert_eq!(outcome(doing(&set).state(StateAccess::Write)).await, r#"{"key":2}"#);

    let exclusive = listed(stranger(harmless(), json!({ "options": { "exclusive": true } })));
    assert_snapshot!(refusal(&engine().build().unwrap(), beside_owner(exclusive)).await, @r#"step `check` needs to write the state, as it is `exclusive`, which was not granted. To allow it, put `state = "write"` under `[components.stranger]`"#);
}

#[tokio::test]
async fn a_resource_must_be_granted_by_name() {
    let calling = || listed(stranger(json!({ "call": ["probe", "note", 1] }), json!({})));
    assert_snapshot!(outcome(calling()).await, @r#"step-error: step `check` failed: component `stranger` may not call the resource `probe`. To allow it, put `resources = ["probe"]` under `[components.stranger]`"#);
    assert_eq!(outcome(calling().resource("probe")).await, r#"{"key":1}"#);
}

#[tokio::test]
async fn a_pin_holds_a_component_to_its_digest() {
    let engine = engine().build().unwrap();
    let digest = engine.inspect(unruly()).await.unwrap().components.remove(0).sha256;
    assert!(engine.load(unruly().sha256(digest.to_uppercase())).await.is_ok());
    let message = refusal(&engine, unruly().sha256("00")).await;
    assert_snapshot!(message.replace(&digest, "DIGEST"), @"component `guest_unruly` has the SHA-256 DIGEST, but is pinned to 00. If you trust it, change `sha256`");
}
