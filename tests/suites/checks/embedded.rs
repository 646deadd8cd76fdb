//! Validation from a Rust program.

use stepwell::store::{Query, Sqlite};
use stepwell::{Cause, Component, Language, Limit};
use stepwell_tests::{engine, root};
use stepwell_validate::{Checks, Input, Severity, validate};

fn js(source: &str) -> Component {
    Component::from_script(Language::JavaScript, "check.js", source)
}

#[tokio::test]
async fn one_call_checks_a_folder_and_stores_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let engine = engine().store(Sqlite::open(folder.path().join("runs.db")).unwrap()).build().unwrap();
    let report = validate(&engine, root().join("checks"), [root().join("checks/workflows.test/fail")]).await.unwrap();
    assert!(report.failures.is_empty() && !report.passes(Severity::Error), "{report:?}");
    assert!(engine.runs(Query::default()).await.unwrap().is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn each_document_has_a_fresh_instance() {
    let counting = js("globalThis.n = (globalThis.n ?? 0) + 1; function validate() { return `${n++}`; }");
    let checks = Checks::builder().component("count", counting).load(&engine().build().unwrap()).await.unwrap();
    let report = checks.validate([Input::named("a.yaml", "---\na: 1\n".repeat(50).as_bytes())]).await.unwrap();
    assert_eq!(report.findings.iter().map(|finding| &*finding.message).collect::<Vec<_>>(), ["1"; 50]);
    assert!(report.fuel > 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn failures_past_a_number_are_shortened_and_then_only_counted() {
    let checks = Checks::builder().component("loud", js("function validate() { throw 'y'.repeat(1000); }"));
    let checks = checks.load(&engine().build().unwrap()).await.unwrap();
    let report = checks.validate([Input::unnamed("---\n1\n".repeat(10_002).as_bytes())]).await.unwrap();
    assert_eq!(report.failures.iter().filter(|failure| failure.message.len() > 1000).count(), 100);
    assert!(report.failures.iter().any(|failure| failure.message == "it failed on 2 more documents"));
}

#[tokio::test]
async fn a_flood_of_findings_fails_its_own_check_and_no_other() {
    let checks = Checks::builder().limit(Limit::RunMemory, 1 << 20);
    let checks = checks.component("flood", js("const validate = () => Array(5000).fill('x');"));
    let checks = checks.component("calm", js("const validate = () => 'one';"));
    let checks = checks.load(&engine().build().unwrap()).await.unwrap();
    let report = checks.validate([Input::unnamed(&b"{}"[..])]).await.unwrap();
    assert_eq!(report.findings.iter().map(|finding| &*finding.check).collect::<Vec<_>>(), ["calm"]);
    assert_eq!(report.failures.iter().map(|f| (&*f.check, f.cause)).collect::<Vec<_>>(), [("flood", Cause::Limit)]);
}
