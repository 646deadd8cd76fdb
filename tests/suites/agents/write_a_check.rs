//! `steps/write-a-check` with a scripted model, and the real sandbox, files and `validate`.

use std::fs;

use insta::assert_snapshot;
use serde_json::{Value, json};
use stepwell::Run;
use stepwell_tests::{Reply, ScriptedLlm, engine};
use stepwell_validate::Checks;
use tempfile::TempDir;

use super::scripted::{failure, last_turn, manifest, result, start};

fn when(condition: &str) -> Reply {
    Reply::text(format!(
        "Here:\n```python\ndef validate(doc):\n    if {condition}:\n        yield 'too few'\n```\nDone."
    ))
}

fn right() -> Reply {
    when("doc['data']['replicas'] < 2")
}

struct Writer {
    llm: ScriptedLlm,
    out: TempDir,
}

impl Writer {
    async fn new(replies: impl IntoIterator<Item = Reply>) -> Self {
        Self { llm: ScriptedLlm::replying(replies).await, out: TempDir::new().unwrap() }
    }

    /// On the workflow's own samples, unless `more` has examples.
    async fn start(&self, more: Value) -> Run {
        let mut input = json!({ "name": "replicas", "rule": "replicas must be at least 2" });
        input.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        start(manifest("write-a-check", &self.llm).resource("out", json!({ "path": self.out.path() })), input).await
    }

    fn has_written(&self) -> bool {
        fs::read_dir(&self.out).unwrap().next().is_some()
    }

    /// How many examples the real `validate --test` tried, all of which fit.
    async fn tested(&self, check: &str) -> usize {
        let checks = Checks::builder().with(self.out.path().join(check)).load(&engine().build().unwrap()).await;
        let examples = checks.unwrap().test(None).await.unwrap();
        assert!(examples.iter().all(|example| example.fault.is_none()), "{examples:?}");
        examples.len()
    }
}

#[tokio::test]
async fn faults_go_back_to_the_model_until_the_check_fits_and_validate_runs_it() {
    let writer = Writer::new([when("doc['replicas'] < 2"), when("doc['data']['replicas'] < 1"), right()]).await;
    let held_out = ["pass/queue.yaml", "fail/mail.yaml"];
    assert_eq!(
        result(&writer.start(json!({})).await).await,
        json!({ "check": "replicas.py", "examples": "replicas.test", "tries": 3, "held_out": held_out })
    );
    let requests = writer.llm.requests();
    assert!(last_turn(&requests[1]).contains("KeyError: 'replicas'"), "{}", requests[1]);
    assert_snapshot!(last_turn(&requests[2]), @r#"
    This file must fail:
    ```yaml
    name: cache
    replicas: 1
    ```
    doc["data"] is {"name": "cache", "replicas": 1}
    But the function yielded no error.

    Write the function again.
    "#);
    let said = json!(requests).to_string();
    assert!(said.contains("name: web") && !said.contains("queue") && !said.contains("name: mail"), "{said}");

    assert_eq!(writer.tested("replicas.py").await, 6);
    let (check, new) = (writer.out.path().join("replicas.py"), writer.out.path().join("new.json"));
    fs::write(&new, r#"{"replicas": -1}"#).unwrap();
    let report = stepwell_validate::validate(&engine().build().unwrap(), check, [new]).await.unwrap();
    assert_eq!((&*report.findings[0].rule, &*report.findings[0].message), ("replicas", "too few"));
}

#[tokio::test]
async fn it_writes_javascript_from_examples_in_its_input() {
    let source = "function* validate(doc) { if (/^USER root/m.test(doc.text)) yield 'root'; }";
    let writer = Writer::new([Reply::text(source)]).await;
    let input = json!({
        "name": "root", "rule": "No root.\nNot ever.", "language": "js", "files": ["*.docker"],
        "passing": { "a.docker": "USER a", "b.docker": "USER b" },
        "failing": { "a.docker": "USER root  # stepwell-expect: other", "b.docker": "FROM x\nUSER root" },
    });
    assert_eq!(result(&writer.start(input).await).await["check"], "root.js");
    assert_snapshot!(fs::read_to_string(writer.out.path().join("root.js")).unwrap(), @r#"
    // No root.
    // Not ever.

    function* validate(doc) { if (/^USER root/m.test(doc.text)) yield 'root'; }

    const FILES = ["*.docker"]
    "#);
    assert_eq!(writer.tested("root.js").await, 4);
}

#[tokio::test]
async fn a_check_that_learnt_the_examples_by_heart_is_not_delivered() {
    let writer = Writer::new([when("doc['data']['name'] in ('cache', 'search')"), right()]).await;
    assert_snapshot!(failure(&writer.start(json!({})).await, "overfitted").await.message, @r"
    step `prove` failed: the check got 1 of 2 held-out examples wrong, so it was not written
    fail/mail.yaml: the function yielded no error.
    ");
    assert_eq!((writer.llm.requests().len(), writer.has_written()), (1, false));
}

#[tokio::test]
async fn a_check_cannot_tell_an_examples_side_from_its_path() {
    let writer = Writer::new([when("'fail' in doc['path']")]).await;
    failure(&writer.start(json!({ "tries": 1 })).await, "gave-up").await;
}

#[tokio::test]
async fn unusable_replies_are_failed_tries_and_it_gives_up_after_the_last() {
    let cut_off = Reply::cut_off("def validate(doc):\n    if doc['data']['replicas'] < 2: yield 'too few'");
    let writer = Writer::new([cut_off, Reply::text("I cannot."), when("(("), when("True"), right()]).await;
    assert_snapshot!(failure(&writer.start(json!({})).await, "gave-up").await.message, @r#"
    step `reconsider` failed: no check fitted the examples by try 4. This file must pass:
    ```yaml
    name: api
    replicas: 3
    ```
    doc["data"] is {"name": "api", "replicas": 3}
    But the function yielded: too few
    "#);
    assert_eq!((writer.llm.requests().len(), writer.has_written()), (4, false));
}

#[tokio::test]
async fn an_outage_of_the_model_costs_no_try() {
    let writer = Writer::new([Reply::status(503), right()]).await;
    assert_eq!(result(&writer.start(json!({})).await).await["tries"], 1);
}

#[tokio::test]
async fn what_could_not_be_delivered_is_refused_before_the_model_is_asked() {
    let writer = Writer::new([right()]).await;
    fs::write(writer.out.path().join("mine.js"), "").unwrap();
    let passing = json!({ "a.json": "1", "b.json": "2" });
    let mut refusals = vec![];
    for more in [
        json!({ "name": "mine" }),
        json!({ "files": ["*.toml"] }),
        json!({ "passing": passing, "failing": { "c.json": "3", "d.json": "3" } }),
        json!({ "passing": passing, "failing": { "c.json": "3", "d.json": "1" } }),
        json!({ "passing": passing, "failing": { "c.json": "3", "d.json": "{" } }),
        json!({ "passing": passing, "failing": { "c.json": "3", "../d.json": "4" } }),
    ] {
        refusals.push(failure(&writer.start(more).await, "bad-input").await.message);
    }
    assert_snapshot!(refusals.join("\n"), @r"
    step `prepare` failed: `mine.js` is already in the output folder. Remove it, or choose another `name`
    step `prepare` failed: the example pass/api.yaml cannot be checked: it checked nothing: its `FILES` match no document's path
    step `prepare` failed: give at least 2 different examples that fail, since one is held out; got 1
    step `prepare` failed: pass/a.json and fail/d.json are the same text
    step `prepare` failed: the example fail/d.json cannot be checked: expected a key in double quotes, found the end of the file
    step `prepare` failed: '../d.json' is not a file name such as `web.yaml`
    ");
    assert!(writer.llm.requests().is_empty());
}
