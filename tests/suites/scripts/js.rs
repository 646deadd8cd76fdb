//! Steps in JavaScript.

use std::fs;
use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};
use stepwell::{Cause, Component, Failure, Language, Limit, Manifest, Mount, Report};
use stepwell_tests::{engine, script};

use super::{load, run};

async fn act(name: &str, limits: &[(Limit, u64)]) -> Report {
    run(&load(script("unruly.js")).await.unwrap(), json!({ "act": name }), limits).await
}

fn result(report: Report) -> Value {
    report.output().unwrap()
}

fn failure(report: Report, cause: Cause) -> Failure {
    let failure = *report.failure.expect("the run fails");
    assert_eq!(failure.cause, cause, "{failure}");
    failure
}

async fn refusal(text: &str) -> String {
    let manifest =
        Manifest::new("mine").component("mine", Component::from_script(Language::JavaScript, "mine.js", text));
    load(manifest).await.expect_err("the script is refused").to_string()
}

#[tokio::test]
async fn a_script_is_a_module_and_its_promises_are_awaited() {
    assert_eq!(result(act("promises", &[]).await), json!(["top level", ["now", "then", 1, 2], true, 2]));
    assert!(failure(act("hangs", &[]).await, Cause::StepError).message.ends_with("a promise that nothing will settle"));
}

#[tokio::test]
async fn an_error_shows_the_scripts_own_frames_and_no_others() {
    for name in ["throws", "rejects", "forgets", "hangsOnIt", "queues"] {
        let failure = failure(act(name, &[]).await, Cause::StepError);
        let lines: Vec<_> = failure.message.lines().map(str::trim).collect();
        assert!(lines[0].ends_with("TypeError: cannot read property 'field' of undefined"), "{failure}");
        assert_eq!(lines[1..3], ["at inner (unruly.js:7:10)", "at throws (unruly.js:11:11)"]);
        assert!(lines[1..].iter().all(|line| line.contains("(unruly.js:")), "{failure}");
    }
    assert!(failure(act("throwsText", &[]).await, Cause::StepError).message.ends_with("Uncaught just text"));
    let misuse = failure(act("badKey", &[]).await, Cause::StepError);
    assert!(misuse.message.contains("a key must be a string, not 1\n    at badKey (unruly.js:"), "{misuse}");
}

#[tokio::test]
async fn a_rejection_may_be_handled_later_in_its_call() {
    assert_eq!(result(act("handlesLater", &[]).await), "TypeError");
}

#[tokio::test]
async fn a_script_that_cannot_load_says_why_and_where() {
    for (text, reason) in [
        ("\n\nlet x = ;", "SyntaxError: unexpected token in expression: ';'\n    at mine.js:3:9"),
        ("\nthrow new RangeError('no');", "RangeError: no\n    at <anonymous> (mine.js:2:"),
        ("import 'node:fs';", "mine.js can import only \"stepwell\""),
        ("function validate() {}\nPromise.reject(new RangeError('no'));", "RangeError: no\n"),
        ("export const x = 1;", "the script exports no step"),
    ] {
        let refusal = refusal(text).await;
        assert!(refusal.contains(reason), "{refusal}");
    }
}

#[tokio::test]
async fn the_console_writes_to_the_log() {
    let logs = failure(act("logs", &[]).await, Cause::StepError).logs;
    let long = "x".repeat(5000);
    assert_eq!(logs.lines().collect::<Vec<_>>(), ["é has { list: [1, \"two\"], map: Map { 1 => null } }", &long]);
}

#[tokio::test]
async fn each_call_has_its_own_chance_and_the_real_time() {
    let before = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_millis();
    let (first, second) = (result(act("chance", &[]).await), result(act("chance", &[]).await));
    assert!(first[0] != first[1] && first[0] != second[0], "{first} {second}");
    assert!((0.0..1.0).contains(&first[0].as_f64().unwrap()));
    assert!(u128::from(first[2].as_u64().unwrap()) >= before);
}

#[tokio::test]
async fn a_value_that_is_changed_in_place_is_kept() {
    let run = load(script("unruly.js")).await.unwrap().start(json!({ "act": "mutates" })).await.unwrap();
    result(run.finish().await.unwrap());
    assert_eq!(run.state().await.unwrap(), json!({ "list": [1] }));
}

#[tokio::test]
async fn a_wide_number_keeps_its_digits() {
    let text = r#"
import { StartEvent, StopEvent, step } from "stepwell";
export const pass = step({ takes: StartEvent, emits: StopEvent }, ({ ids }, ctx) => {
  ctx.set("ids", ids);
  ctx.get("ids").push(ids.map((id) => typeof id));
  return new StopEvent({ result: ctx.get([]).ids });
});
"#;
    let workflow = load(Component::from_script(Language::JavaScript, "pass.js", text)).await.unwrap();
    let (wide, round) = (-(1_i64 << 53) - 1, 10_u64.pow(18));
    let report = run(&workflow, json!({ "ids": [u64::MAX, wide, round] }), &[]).await;
    assert_eq!(result(report), json!([u64::MAX, wide, round, ["bigint", "bigint", "number"]]));
}

#[tokio::test]
async fn spinning_hoarding_and_recursing_end_at_their_limits() {
    for name in ["spin", "spinInJobs"] {
        failure(act(name, &[(Limit::Fuel, 100_000_000)]).await, Cause::OutOfFuel);
    }
    failure(act("hoard", &[(Limit::Memory, 32 << 20)]).await, Cause::OutOfMemory);
    failure(act("recurse", &[]).await, Cause::StackOverflow);
}

#[tokio::test]
async fn a_script_reads_its_mounts_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let (input, large) = (folder.path().join("input"), "é".repeat(600_000));
    fs::create_dir_all(input.join("sub")).unwrap();
    for (name, text) in [("input/a.txt", "a"), ("input/sub/large", &large), ("input/.hidden", ""), ("outside", "")] {
        fs::write(folder.path().join(name), text).unwrap();
    }
    fs::write(input.join("sub/binary"), [0xff]).unwrap();
    let component = Component::from_path(script("unruly.js")).mount("input");
    let workflow =
        load(Manifest::new("files").component("it", component).mount("input", Mount::new(input))).await.unwrap();

    let paths = ["/input/a.txt", "/input/sub/binary", "/input/sub", "/input/.hidden", "/input/../outside"];
    let read = result(run(&workflow, json!({ "act": "read", "paths": paths }), &[]).await);
    assert_eq!(read, json!(["a", "EILSEQ", "EISDIR", "ENOENT", "ENOENT"]));
    let read = result(run(&workflow, json!({ "act": "read", "paths": ["/input/sub/large"] }), &[]).await);
    assert!(read[0] == large, "a file of several reads comes whole");

    let listed = result(run(&workflow, json!({ "act": "list", "paths": ["/input", "/input/a.txt"] }), &[]).await);
    let entries = json!([{ "name": "a.txt", "isFolder": false }, { "name": "sub", "isFolder": true }]);
    assert_eq!(listed, json!([entries, "ENOTDIR"]));
}

#[tokio::test]
async fn a_baked_script_has_its_imports_and_pays_its_set_up_once() {
    let steps = r#"import { StartEvent, StopEvent, step } from "stepwell";
        import { shout } from "../lib/words.js";
        const once = Math.random();
        export const only = step({ takes: StartEvent, emits: StopEvent }, async ({ text }) =>
            new StopEvent({ result: [shout(text), once, Math.random()] }));"#;
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in [
        ("src/steps.js", steps),
        ("lib/words.js", "import { mark } from 'marks';\nexport const shout = (text) => text.toUpperCase() + mark;"),
        ("node_modules/marks/package.json", r#"{ "name": "marks", "type": "module", "exports": "./index.js" }"#),
        ("node_modules/marks/index.js", "export const mark = '!';"),
    ] {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let baked = folder.path().join("steps.wasm");
    engine().build().unwrap().bake(&folder.path().join("src/steps.js"), &baked).await.unwrap();

    let workflow = load(baked).await.unwrap();
    let first = result(run(&workflow, json!({ "text": "a" }), &[]).await);
    let second = result(run(&workflow, json!({ "text": "b" }), &[]).await);
    assert_eq!(first[0], "A!");
    assert!(first[1] == second[1] && first[2] != second[2], "{first} {second}");
    let failure = failure(run(&workflow, json!({}), &[]).await, Cause::StepError);
    assert!(failure.message.contains("at shout (lib/words.js:2:"), "{failure}");
}
