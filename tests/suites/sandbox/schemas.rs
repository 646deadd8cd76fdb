//! Descriptions and schemas, which the host itself must work through.

use insta::assert_snapshot;
use stepwell_tests::conformance::raw;

use super::*;

fn with_start_schema(schema: Value) -> Component {
    raw(json!({
        "steps": [{ "name": "only", "any": ["StartEvent"], "emits": ["StopEvent"], "do": [{ "return": ["StopEvent"] }] }],
        "events": [{ "kind": "StartEvent", "options": { "schema": schema } }],
    }))
}

/// `$defs` 0 to `length`, each made by `link` from a reference to the next.
fn chain(length: usize, last: Value, link: impl Fn(Value) -> Value) -> Value {
    let mut schema = json!({ "$ref": "#/$defs/0", "$defs": { length.to_string(): last } });
    for n in 0..length {
        schema["$defs"][n.to_string()] = link(json!({ "$ref": format!("#/$defs/{}", n + 1) }));
    }
    schema
}

#[tokio::test]
async fn a_reference_cannot_name_a_file_or_a_url() {
    let (engine, listener) = (engine().build().unwrap(), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "{}").unwrap();
    for place in
        [format!("http://{}/schema", listener.local_addr().unwrap()), format!("file://{}", file.path().display())]
    {
        for keyword in ["$ref", "$schema"] {
            let message = refusal(&engine, with_start_schema(json!({ keyword: place }))).await;
            assert!(message.contains("the schema of `StartEvent` is refused"), "{message}");
        }
    }
    listener.set_nonblocking(true).unwrap();
    assert!(listener.accept().is_err(), "nothing connected");
}

#[tokio::test]
async fn a_schema_that_would_stall_the_host_is_refused() {
    let engine = engine().build().unwrap();
    let mut messages = Vec::new();
    for schema in [
        chain(40, json!(true), |next| json!({ "allOf": [next, next] })),
        chain(5000, json!(true), |next| json!({ "items": next })),
        json!({ "allOf": [{ "$ref": "#" }] }),
        json!({ "items": { "$ref": "#" }, "unevaluatedItems": false }),
        json!({ "pattern": "(((a{100}){100}){100})" }),
        json!({ "allOf": vec![json!({ "pattern": "a" }); 101] }),
    ] {
        messages.push(refusal(&engine, with_start_schema(schema)).await);
    }
    assert_snapshot!(messages.join("\n"), @r#"
    component `guest_raw`: the schema of `StartEvent` is refused: it applies more than 5000 subschemas to one value. Mend it in the component's source, and build it again
    component `guest_raw`: the schema of `StartEvent` is refused: it nests more than 200 subschemas deep. Mend it in the component's source, and build it again
    component `guest_raw`: the schema of `StartEvent` is refused: it applies a chain of more than 16 subschemas to one value. Mend it in the component's source, and build it again
    component `guest_raw`: the schema of `StartEvent` is refused: it is recursive, and has `unevaluatedProperties` or `unevaluatedItems`. Mend it in the component's source, and build it again
    component `guest_raw`: the schema of `StartEvent` is refused: "(((a{100}){100}){100})" is not a "regex". Mend it in the component's source, and build it again
    component `guest_raw`: the schema of `StartEvent` is refused: with it there are more than 100 patterns. Mend it in the component's source, and build it again
    "#);
}

#[tokio::test]
async fn the_worst_schemas_that_load_are_checked_without_harm() {
    let deep = (0..98).fold(json!({ "a": 1 }), |inner, _| json!({ "a": inner }));
    let back = json!({ "type": "object", "properties": { "a": { "$ref": "#" } } });
    let either = json!({ "properties": { "a": { "$ref": "#" } } });
    for (schema, input) in [
        // The longest chain in place, at every level of the deepest value.
        (chain(6, back.clone(), |next| json!({ "anyOf": [next] })), deep.clone()),
        // Two ways down at every level.
        (json!({ "anyOf": [back, back] }), deep.clone()),
        (json!({ "allOf": [back, back] }), deep.clone()),
        // The same, where the deep value fits and what follows it does not.
        (
            json!({ "allOf": [either, either], "properties": { "b": { "$ref": "#" } }, "maxItems": 0 }),
            json!({ "a": deep, "b": [1] }),
        ),
        (json!({ "properties": { "a": { "pattern": "^(a+)+$" } } }), json!({ "a": "a".repeat(10_000) + "b" })),
    ] {
        let refused = load(with_start_schema(schema)).await.start(input).await.unwrap_err().to_string();
        assert!(refused.starts_with("the input does not fit") && refused.len() < 1000, "{refused}");
    }
}

#[tokio::test]
async fn costly_rules_for_text_bound_the_size_of_a_payload() {
    let mut messages = Vec::new();
    for (rule, past) in [
        (json!({ "pattern": "^[ab]*$|a[ab]{3000}c" }), 500_000),
        (json!({ "allOf": vec![json!({ "maxLength": 9_000_000 }); 4_000] }), 2_000_000),
    ] {
        let workflow = load(with_start_schema(json!({ "properties": { "a": rule } }))).await;
        assert!(workflow.start(json!({ "a": "ab".repeat(2_000) })).await.is_ok());
        messages.push(workflow.start(json!({ "a": "a".repeat(past) })).await.unwrap_err().to_string());
    }
    messages
        .push(refusal(&engine().build().unwrap(), with_start_schema(json!({ "pattern": "a".repeat(4_097) }))).await);
    assert_snapshot!(messages.join("\n"), @r"
    the input does not fit the start event `StartEvent`: it has 500008 bytes, and the schema's patterns and other rules for text can be checked on at most 89299. Use fewer or simpler ones, and begin each pattern with `^`
    the input does not fit the start event `StartEvent`: it has 2000008 bytes, and the schema's patterns and other rules for text can be checked on at most 1073741. Use fewer or simpler ones, and begin each pattern with `^`
    component `guest_raw`: the schema of `StartEvent` is refused: it has a pattern of more than 4096 bytes. Mend it in the component's source, and build it again
    ");
}

#[tokio::test]
async fn ordinary_patterns_check_the_largest_payload() {
    let base64 = "^(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$";
    let schema = json!({ "properties": {
        "id": { "pattern": "^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$" },
        "file": { "pattern": r"\.(tf|json)$", "maxLength": 200 },
        "data": { "pattern": base64, "minLength": 4 },
    } });
    let (workflow, data) = (load(with_start_schema(schema)).await, "QUJD".repeat(4 * MIB as usize - 100));
    workflow.start(json!({ "file": "a.tf", "data": data })).await.unwrap();
    let refused = workflow.start(json!({ "file": "a.rs", "data": data })).await.unwrap_err().to_string();
    assert!(refused.contains("field `file`"), "{refused}");
}

#[tokio::test]
async fn a_description_that_is_huge_or_malformed_is_refused() {
    let engine = engine().build().unwrap();
    let step = |more: Value| {
        let mut step = json!({ "name": "only", "any": ["StartEvent"], "emits": ["StopEvent"] });
        step.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        step
    };
    assert!(engine.load(raw(json!({ "steps": [step(json!({ "doc": "x", "doc_times": 4_000_000 }))] }))).await.is_ok());
    let mut messages = Vec::new();
    for settings in [
        json!({ "steps": [step(json!({ "doc": "x", "doc_times": 5_000_000 }))] }),
        json!({ "steps": [step(json!({ "doc": "x", "doc_times": 200_000_000 }))] }),
        json!({ "steps": vec![step(json!({})); 1001] }),
        json!({ "steps": [step(json!({ "name": "\u{1b}[2Jcleared" }))] }),
        json!({ "steps": [step(json!({ "options": "{" }))] }),
        json!({ "steps": [step(json!({ "options": { "workers": -1 } }))] }),
        json!({ "fault": "state" }),
    ] {
        messages.push(refusal(&engine, raw(settings)).await);
    }
    assert_snapshot!(messages.join("\n"), @r#"
    component `guest_raw`: its description is too large, with 1 steps, 2 mentions of kinds and 5000004 bytes of text and schemas; the most are 1000, 10000 and 4194304. Mend it in the component's source, and build it again
    component `guest_raw` could not describe itself: it passed too much to the host at once; the limit `output_size` is 128 MiB. Raise it with `--limit output_size=256MiB`
    component `guest_raw`: its description is too large, with 1001 steps, 2002 mentions of kinds and 4006 bytes of text and schemas; the most are 1000, 10000 and 4194304. Mend it in the component's source, and build it again
    component `guest_raw`: its description has the name "\u{1b}[2Jcleared"; a name is 1 to 100 letters, digits, `_`, `-`, `.` or `:`. Mend it in the component's source, and build it again
    component `guest_raw`: the options of step `only` cannot be read: EOF while parsing an object at line 1 column 1. Mend it in the component's source, and build it again
    component `guest_raw`: the options of step `only` cannot be read: invalid value: integer `-1`, expected u32 at line 1 column 13. Mend it in the component's source, and build it again
    component `guest_raw` could not describe itself: `describe` may call only `settings` and `source`
    "#);
}
