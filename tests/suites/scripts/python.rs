//! Steps in Python.

use std::fs;
use std::path::Path;

use serde_json::json;
use stepwell::{Answer, Cause, Component, Failure, Language, Manifest, Mount};
use stepwell_tests::script;

use super::*;

async fn unruly(input: Value, limits: &[(Limit, u64)]) -> Report {
    run(&load(script("unruly.py")).await.unwrap(), input, limits).await
}

async fn result(input: Value) -> Value {
    unruly(input, &[]).await.output().unwrap()
}

async fn failure(input: Value, limits: &[(Limit, u64)]) -> Failure {
    *unruly(input, limits).await.failure.expect("it fails")
}

async fn with_mount(name: &str, folder: &Path) -> Workflow {
    let component = Component::from_path(script("unruly.py")).mount(name);
    load(Manifest::from(component).mount(name, Mount::new(folder))).await.unwrap()
}

async fn refusal(text: &str) -> String {
    let loaded = load(Manifest::from(Component::from_script(Language::Python, "own.py", text))).await;
    loaded.map(drop).expect_err("it is refused").to_string()
}

fn write(folder: &Path, files: &[(&str, &str)]) {
    for (name, text) in files {
        let path = folder.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
}

#[tokio::test]
async fn the_standard_library_works() {
    let expected = json!([
        ["1", "22"], { "a": [1] }, ["a", "b,c"], "2020-02-29T00:00:00+00:00", "0.3", 4, "x = 1 + 2", "ba7816bf",
        { "a": 1 }, "c", "a", "/a", { "x": 1 }, ["82", "00e9", "a8a6"], "z", 2, [42],
    ]);
    assert_eq!(result(json!({ "do": "library" })).await, expected);
}

#[tokio::test]
async fn only_the_modules_that_cannot_work_are_missing() {
    let report = unruly(json!({ "do": "unimportable" }), &[]).await;
    let expected = "antigravity bz2 ctypes curses ensurepip fcntl grp idlelib lzma mmap msvcrt nt pty pwd pydoc_data \
                    readline resource ssl syslog termios tkinter tty turtle turtledemo venv winreg winsound";
    assert_eq!(report.output::<Vec<String>>().unwrap().join(" "), expected);
}

#[tokio::test]
async fn packages_come_from_a_mount() {
    let folder = tempfile::tempdir().unwrap();
    let square = "from . import POWER\ndef area(side):\n    return side ** POWER\n";
    write(folder.path(), &[("shapes/__init__.py", "POWER = 2"), ("shapes/square.py", square)]);
    let workflow = with_mount("packages", folder.path()).await;
    assert_eq!(run(&workflow, json!({ "do": "package", "side": 3 }), &[]).await.output::<u64>().unwrap(), 9);

    let message = run(&workflow, json!({ "do": "package", "side": "x" }), &[]).await.failure.unwrap().message;
    assert!(message.contains("\"/packages/shapes/square.py\", line 3, in area\n    return side ** POWER"), "{message}");
    let message = failure(json!({ "do": "package" }), &[]).await.message;
    assert!(message.contains("ModuleNotFoundError: No module named 'shapes'"), "{message}");
}

#[tokio::test]
async fn an_exception_shows_the_scripts_own_frames_and_no_others() {
    let source = fs::read_to_string(script("unruly.py")).unwrap();
    for (action, headline, code) in [
        ("divide", "ZeroDivisionError: division by zero", "    return 1 // start.by"),
        ("misuse", "Misfit: the type `object` has no JSON form", "    ctx.set(\"key\", object())"),
        ("leave", "SystemExit: 3", "    sys.exit(3)"),
    ] {
        let Failure { cause, kind, message, .. } = failure(json!({ "do": action, "by": 0 }), &[]).await;
        assert_eq!((cause, kind.as_deref()), (Cause::StepError, Some("error")));
        let line = source.lines().position(|line| line == code).unwrap() + 1;
        assert!(message.contains(&format!("failed: {headline}\nTraceback")), "{message}");
        assert!(message.contains(&format!("unruly.py\", line {line}, in {action}\n{code}")), "{message}");
        assert!(!message.contains("/stepwell") && !message.contains("/python/"), "{message}");
    }
}

#[tokio::test]
async fn a_script_that_cannot_be_described_is_refused_with_its_line() {
    for (text, expected) in [
        ("x = 1\ndef broken(:\n", &["SyntaxError: ", "\"own.py\", line 2", "def broken(:"][..]),
        ("\n\nimport pydantic\n", &["No module named 'pydantic'", "\"own.py\", line 3"]),
        ("from stepwell import *\n@step\ndef go(ev) -> None: ...\n", &["step `go`: its parameter `ev` needs"]),
        ("x = 1\n", &["the script has no steps"]),
    ] {
        let message = refusal(text).await;
        assert!(expected.iter().all(|part| message.contains(part)), "{message}");
    }
}

#[tokio::test]
async fn print_goes_to_the_log_even_before_a_trap() {
    for (then, cause) in [("fail", Cause::StepError), ("abort", Cause::Panic)] {
        let failure = failure(json!({ "do": "talk", "then": then }), &[]).await;
        assert_eq!(failure.cause, cause);
        assert!(failure.logs.starts_with("to stdout é and stderr"), "{}", failure.logs);
    }
}

#[tokio::test]
async fn a_failure_keeps_its_kind_and_words_and_logs_its_place() {
    let failure = failure(json!({ "do": "talk", "then": "fail" }), &[]).await;
    assert_eq!((failure.kind.as_deref(), &*failure.message), (Some("mine"), "step `act` failed: as I said"));
    assert_eq!(failure.details.unwrap().as_str(), r#"{"n":1}"#);
    assert!(failure.logs.contains("in talk\n    raise Failure("), "{}", failure.logs);
}

#[tokio::test]
async fn chance_differs_between_calls_and_repeats_on_replay() {
    let (first, second) = (result(json!({ "do": "chance" })).await, result(json!({ "do": "chance" })).await);
    assert_eq!(first[0], first[1], "before a wait and after it");
    assert!((0..3).all(|source| first[0][source] != second[0][source]), "{first} {second}");
}

#[tokio::test]
async fn a_value_that_is_changed_in_place_is_kept() {
    let run = load(script("unruly.py")).await.unwrap().start(json!({ "do": "mutate" })).await.unwrap();
    run.finish().await.unwrap();
    assert_eq!(run.state().await.unwrap(), json!({ "seen": [1, 2, 3], "fresh": { "a": 1 } }));
}

#[tokio::test]
async fn asyncio_works_within_a_step() {
    assert_eq!(result(json!({ "do": "gather" })).await, json!([2, 1, 3]));
}

#[tokio::test]
async fn a_llamaindex_workflow_ports_line_by_line() {
    let run = load(script("ported.py")).await.unwrap().start(json!({ "queries": ["b a", "c"] })).await.unwrap();
    assert_eq!(run.idle().await.unwrap().requests.len(), 1);
    run.send(Answer::new("HumanResponseEvent", json!({ "response": "Letters" }))).await.unwrap();
    let result: Value = run.finish().await.unwrap().output().unwrap();
    assert_eq!(result, json!({ "title": "Letters", "words": ["a", "b", "c"], "asked": 2 }));
}

#[tokio::test]
async fn spinning_hoarding_and_recursion_end_rightly() {
    assert_eq!(failure(json!({ "do": "spin" }), &[(Limit::Fuel, 500_000_000)]).await.cause, Cause::OutOfFuel);
    let endless = [(Limit::Fuel, u64::MAX), (Limit::RunFuel, u64::MAX), (Limit::Timeout, 300)];
    assert_eq!(failure(json!({ "do": "spin" }), &endless).await.cause, Cause::Timeout);
    assert_eq!(failure(json!({ "do": "hoard" }), &[(Limit::Memory, 96 << 20)]).await.cause, Cause::OutOfMemory);
    let message = failure(json!({ "do": "recurse" }), &[]).await.message;
    assert!(message.contains("RecursionError: ") && message.contains("in recurse"), "{message}");
    assert_eq!(failure(json!({ "do": "recurse_in_c" }), &[]).await.cause, Cause::StackOverflow);
}

#[tokio::test]
async fn only_mounted_files_can_be_read_and_none_written() {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path(), &[("shown/a.txt", "é"), ("beside.txt", "hidden")]);
    let workflow = with_mount("input", &folder.path().join("shown")).await;
    let outside = folder.path().join("beside.txt");
    for (path, mode, expected) in [
        ("/input/a.txt", "r", "é"),
        ("/input/a.txt", "w", "OSError"),
        ("/input/new.txt", "w", "OSError"),
        ("/input/../beside.txt", "r", "PermissionError"),
        (outside.to_str().unwrap(), "r", "FileNotFoundError"),
        ("/python/os.py", "r", "FileNotFoundError"),
    ] {
        let report = run(&workflow, json!({ "do": "touch", "path": path, "mode": mode }), &[]).await;
        assert_eq!(report.output::<String>().unwrap(), expected, "{path} {mode}");
    }
    assert_eq!(fs::read_to_string(folder.path().join("shown/a.txt")).unwrap(), "é");
}

const BAKED: &str = "
import random
from stepwell import StartEvent, StopEvent, step
import helper

DRAWN_ONCE = random.random()

@step
def go(start: StartEvent) -> StopEvent:
    from shapes import square
    return StopEvent([square.area(helper.SIDE) // start.by, DRAWN_ONCE, random.random()])
";

#[tokio::test]
async fn a_baked_script_has_its_imports_and_is_set_up_once() {
    let (folder, out) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let (own, baked) = (folder.path().join("own.py"), out.path().join("own.wasm"));
    let engine = engine().build().unwrap();
    write(folder.path(), &[("own.py", BAKED), ("packages/shapes/square.py", "def area(side): return side * side")]);
    let refused = engine.bake(&own, &baked).await.unwrap_err().to_string();
    assert!(refused.contains("No module named 'helper'") && refused.contains("\"own.py\", line 4"), "{refused}");

    write(folder.path(), &[("helper.py", "SIDE = 3")]);
    engine.bake(&own, &baked).await.unwrap();
    drop(folder);
    let workflow = load(baked).await.unwrap();
    let call = async |by: u64| run(&workflow, json!({ "by": by }), &[]).await;
    let [first, second]: [(u64, f64, f64); 2] = [call(1).await.output().unwrap(), call(1).await.output().unwrap()];
    assert_eq!((first.0, first.1), (9, second.1));
    assert_ne!(first.2, second.2);
    let message = call(0).await.failure.unwrap().message;
    assert!(message.contains("\"own.py\", line 11, in go\n    return StopEvent("), "{message}");
}

#[tokio::test]
async fn a_script_is_compiled_at_its_load_and_each_runs_its_own_code() {
    // Its bytecode is handed over in several pieces.
    let unused: String = (0..2_000).map(|n| format!("    x = x * {n} + len(str(x))\n")).collect();
    let text = |result| {
        format!(
            "from stepwell import *\ndef unused(x):\n{unused}@step\ndef only(_: StartEvent) -> StopEvent:\n    \
             return StopEvent(result={result})\n"
        )
    };
    let (engine, mut workflows) = (engine().build().unwrap(), Vec::new());
    for result in 0..2 {
        let script = Component::from_script(Language::Python, "own.py", text(result));
        workflows.push(engine.load(script).await.unwrap());
    }
    for (result, workflow) in workflows.iter().enumerate() {
        // Far too little to compile it.
        assert_eq!(run(workflow, json!({}), &[(Limit::Fuel, 30_000_000)]).await.output::<usize>().unwrap(), result);
    }
}
