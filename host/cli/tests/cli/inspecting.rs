//! `stepwell check` and `stepwell graph`.

use insta::assert_snapshot;
use stepwell_tests::build_workflow;

use super::*;

fn with_raw(steps: &str) -> Desk {
    let desk = Desk::new();
    desk.write(
        "stepwell.toml",
        format!("name = '<b>'\n[components.'a\"<b>']\npath = {:?}\nsettings.steps = [{steps}]", guest("raw")),
    );
    desk
}

#[test]
fn check_lists_what_is_granted() {
    let desk = Desk::with_scenario("read_then_wait", "mounts = ['input']\nstate = 'read'\n[mounts]\ninput = 'data'");
    desk.write("data/plan.txt", "");
    let said = desk.run("stepwell check stepwell.toml | grep -v sha256");
    assert_snapshot!(said.out, @r"
    read_then_wait has no faults. It starts with StartEvent and ends with StopEvent.

    component steps
      state      read
      mount      /input is data, read-only
      step       read_then_wait(StartEvent) -> StopEvent | InputRequiredEvent, waits for HumanResponseEvent
    ");
    assert_eq!(desk.run("stepwell check stepwell.toml --json").json(0)["components"][0]["mounts"]["input"], "data");
}

#[test]
fn check_reports_every_fault_at_once() {
    let desk = with_raw(
        "{ name = 'begin', any = ['StartEvent'], emits = ['Chekced', 'StopEvent'] },
         { name = 'report', batch = ['Checked'], emits = ['StopEvent'] }",
    );
    assert_snapshot!(desk.refused("stepwell check ."), @r"
    error: the workflow has 4 faults:
      - step `begin` gives `Chekced`, which no step takes; did you mean `Checked`? Add a step that takes it, or `publish` it if it is for the run's readers
      - step `report` takes `Checked`, which no step gives; did you mean `Chekced`? Have a step return it, or declare that one sends it
      - step `report` cannot be reached from `StartEvent`. Connect it, remove it, or give it `skip_checks` with `reachability`
      - step `report` joins a batch, but no open fan-out leads to it. Have an earlier step return a list, or use `collect` for events that are sent one by one
    ");
    assert_eq!(desk.run("stepwell check . --json").json(2)["error"]["faults"][0]["check"], "unconsumed");
}

#[test]
fn graph_draws_steps_and_kinds_in_each_format() {
    let (desk, workflow) = (Desk::new(), build_workflow("approval"));
    let draw = |format: &str| desk.run(&format!("stepwell graph {workflow:?} --format {format}"));
    assert_snapshot!(draw("mermaid").out, @r#"
    flowchart TD
        k1(["Expense"]):::start
        k0(["Decision"]):::stop
        k2(["HumanResponseEvent"]):::response
        k3(["InputRequiredEvent"]):::request
        k4(["Large"]):::event
        s0["sort"]:::step
        s1["review"]:::step
        k1 --> s0
        s0 --> k4
        s0 --> k0
        k4 --> s1
        k2 -.->|wait| s1
        s1 --> k0
        s1 --> k3
        k3 -.->|answer| k2
        classDef step fill:#dbeafe,stroke:#2563eb,color:#0f172a
        classDef event fill:#f1f5f9,stroke:#94a3b8,color:#0f172a
        classDef start fill:#dcfce7,stroke:#16a34a,color:#0f172a
        classDef stop fill:#ede9fe,stroke:#7c3aed,color:#0f172a
        classDef request fill:#fef3c7,stroke:#d97706,color:#0f172a
        classDef response fill:#ffedd5,stroke:#ea580c,color:#0f172a
    "#);
    let json = draw("json").json(0);
    let (nodes, edges) = (json["nodes"].as_array().unwrap().len(), json["edges"].as_array().unwrap().len());
    assert_eq!((nodes, edges), (7, 8));
    assert_eq!(draw("dot").out.matches(" -> ").count(), edges);
    let html = draw("html").out;
    assert_eq!((html.matches("<rect ").count(), html.matches("<g class=\"edge").count()), (nodes, edges));
    assert!(!html.contains("http://") && !html.contains("https://") && !html.contains("<script"));
}

#[test]
fn a_components_words_stay_text_in_a_page() {
    let desk = with_raw(
        "{ name = 'only', doc = '</title><script>alert(1)</script>', any = ['StartEvent'], emits = ['StopEvent'] }",
    );
    let html = desk.run("stepwell graph . --format html").out;
    assert!(html.contains("&lt;script&gt;") && !html.contains("<script") && !html.contains("<b>"), "{html}");
}
