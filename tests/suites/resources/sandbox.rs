//! The kind `sandbox`, on the real interpreters.

use std::time::Duration;

use serde_json::{Value, json};
use stepwell::{Component, Engine, Language, Lent, Limit, Manifest, ResourceCall, StepError};
use stepwell_tests::{engine, root};

const ENDLESS: &str = "function validate(doc) { while (doc.data.spin); return 'seen'; }";

fn open(table: Value) -> (Engine, Lent) {
    let manifest = Manifest::new("test").resource("box", json!({ "kind": "sandbox" })).resource("box", table);
    let engine = engine().build().unwrap();
    let sandbox = engine.resource(&manifest, "box").unwrap();
    (engine, sandbox)
}

fn request(language: &str, source: &str, documents: &[(&str, &str)]) -> ResourceCall {
    let documents: Vec<_> = documents.iter().map(|(path, text)| json!({ "path": path, "text": text })).collect();
    let arguments =
        json!({ "language": language, "source": source, "documents": documents, "params": { "lowest": 1024 } });
    ResourceCall::new("check", arguments)
}

async fn check(sandbox: &Lent, language: &str, source: &str, documents: &[(&str, &str)]) -> Result<Value, StepError> {
    Ok(sandbox.call(request(language, source, documents)).await?.parse().unwrap())
}

fn column<'a>(report: &'a Value, list: &str, field: &str) -> Vec<&'a str> {
    report[list].as_array().unwrap().iter().map(|item| item[field].as_str().unwrap()).collect()
}

async fn until(condition: impl Fn() -> bool) {
    let wait = async {
        while !condition() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(300), wait).await.unwrap();
}

#[tokio::test]
async fn source_in_either_language_gives_its_findings() {
    let (_, sandbox) = open(json!({}));
    assert_eq!(sandbox.probe().await.unwrap(), "ready for `python`, `js`");
    let python = "def validate(doc, params):\n  if doc['data']['port'] < params['lowest']: yield {'message': 'low', 'at': ['port']}";
    let js =
        "function validate(doc, params) { if (doc.data.port < params.lowest) return {message: 'low', at: ['port']}; }";
    for (language, source) in [("python", python), ("js", js)] {
        let report = check(&sandbox, language, source, &[("a.yaml", "a: 1\nport: 80"), ("b.toml", "port = 8080")])
            .await
            .unwrap();
        assert_eq!((&report["checked"], &report["failures"]), (&json!(2), &json!([])));
        assert_eq!(
            (column(&report, "findings", "source"), &report["findings"][0]["line"]),
            (vec!["port: 80"], &json!(2))
        );
    }
}

#[tokio::test]
async fn whatever_is_wrong_with_the_source_is_a_failure_in_the_report() {
    let (_, sandbox) = open(json!({ "limits": { "fuel": 500_000_000 } }));
    let workflow = std::fs::read_to_string(root().join("tests/bench/guests/loop.py")).unwrap();
    for (language, source, reason) in [
        ("python", "def validate(doc:", "SyntaxError"),
        ("python", "def validate(doc): return doc['nothing']", "KeyError"),
        ("python", "def check(doc): pass", "validate"),
        ("python", "FILES = ['*.tf']\ndef validate(doc): pass", "its `FILES` match no document's path"),
        ("python", &workflow, "it has neither `validate` nor `validate_all`"),
        ("js", "", "validate"),
        ("js", "for (;;);", "fuel"),
        ("js", ENDLESS, "fuel"),
    ] {
        let report = check(&sandbox, language, source, &[("a.json", r#"{"spin": true}"#)]).await.unwrap();
        assert!(
            matches!(column(&report, "failures", "message")[..], [message] if message.contains(reason)),
            "{report}"
        );
    }
}

#[tokio::test]
async fn the_fuel_of_a_check_counts_as_the_runs() {
    const FUEL: u64 = 2_000_000_000;
    const STEP: &str = "from stepwell import Context, StartEvent, StopEvent, step\n\
        @step\n\
        def ask(ctx: Context, start: StartEvent) -> StopEvent: return StopEvent(ctx.call('box', 'check', start.trial))";
    let step = Component::from_script(Language::Python, "ask.py", STEP).resource("box");
    let table = json!({ "kind": "sandbox", "limits": { "fuel": FUEL, "timeout": "1h", "run_timeout": "1h" } });
    let workflow = engine().build().unwrap().load(Manifest::new("a").component("a", step).resource("box", table)).await;
    let trial = json!({ "language": "js", "source": ENDLESS, "documents": [{ "path": "a.yaml", "text": "spin: 1" }] });
    let run = workflow.unwrap().start(json!({ "trial": trial })).limit(Limit::RunFuel, FUEL / 2).await.unwrap();
    let report = run.finish().await.unwrap();
    assert_eq!(report.failure.unwrap().limit, Some(Limit::RunFuel));
}

#[tokio::test]
async fn a_path_is_only_a_name() {
    let (file, (_, sandbox)) = (tempfile::NamedTempFile::new().unwrap(), open(json!({})));
    std::fs::write(&file, "the host's text").unwrap();
    let source = "def validate(doc):\n  yield {'message': doc['text'], 'line': 1}\n  try: yield open(doc['path']).read()\n  except OSError: pass";
    let paths = [file.path().to_str().unwrap(), "Cargo.toml/..", "."];
    let report = check(&sandbox, "python", source, &paths.map(|path| (path, "given"))).await.unwrap();
    assert_eq!(
        [column(&report, "findings", "message"), column(&report, "findings", "source")],
        [["given"; 3]; 2],
        "{report}"
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn all_documents_share_one_time_limit() {
    let (engine, sandbox) = open(json!({ "limits": { "run_timeout": "3s", "fuel": 1e17 } }));
    let stream = format!("spin: false\n{}", "---\nspin: true\n".repeat(10_000));
    let report = check(&sandbox, "js", ENDLESS, &[("a.yaml", &stream)]).await.unwrap();
    let expected = "it did not finish all of the documents within the `run_timeout` of 3s";
    assert!(column(&report, "failures", "message").contains(&expected), "{report}");
    until(|| engine.instances() == 0).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_call_that_is_dropped_stops_its_checks() {
    let limits = json!({ "run_timeout": "1h", "timeout": "1h", "fuel": 1e17, "run_fuel": 1e17 });
    let (engine, sandbox) = open(json!({ "limits": limits }));
    tokio::select! {
        report = check(&sandbox, "js", ENDLESS, &[("a.yaml", "spin: true\n---\nspin: true")]) => panic!("{report:?}"),
        // Loading the source takes only one.
        () = until(|| engine.instances() == 2) => {}
    }
    until(|| engine.instances() == 0).await;
    let report = check(&sandbox, "js", ENDLESS, &[("a.json", "{}")]).await.unwrap();
    assert_eq!(column(&report, "findings", "message"), ["seen"]);
}

#[tokio::test]
async fn a_report_that_is_too_large_is_shortened_and_says_so() {
    let mut call = request("js", "const validate = () => Array(1000).fill('x');", &[("a.json", "{}")]);
    call.result_size = 5000;
    let json = open(json!({})).1.call(call).await.unwrap();
    assert!((4000..=5000).contains(&json.as_str().len()), "{json}");
    let report: Value = json.parse().unwrap();
    let lost = 1000 - column(&report, "findings", "message").len();
    let expected = format!("the report is too large: {lost} findings and 0 failures are left out");
    assert_eq!(column(&report, "failures", "message"), [expected]);
}

#[tokio::test(flavor = "multi_thread")]
async fn odd_arguments_are_refused() {
    let (_, sandbox) = open(json!({ "languages": ["js"] }));
    let (names, long): (Vec<_>, _) = ((0..1001).map(|n| format!("{n}.json")).collect(), "x".repeat(513));
    let many: Vec<_> = names.iter().map(|name| (&**name, "{}")).collect();
    for documents in [&many[..], &[], &[("a", ""), ("./a", "")], &[("", "")], &[(&long, "")]] {
        assert_eq!(check(&sandbox, "js", ENDLESS, documents).await.unwrap_err().kind, "bad-arguments");
    }
    assert_eq!(check(&sandbox, "ruby", "", &many[..1]).await.unwrap_err().kind, "bad-arguments");
    assert_eq!(check(&sandbox, "python", "", &many[..1]).await.unwrap_err().kind, "denied");
    assert_eq!(check(&sandbox, "js", ENDLESS, &many[1..]).await.unwrap()["checked"], 1000);
}
