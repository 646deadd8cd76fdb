//! Workflows that run other workflows.

use stepwell::{Limit, Refusal};

use super::*;

/// `tests/guests/family`.
pub fn family() -> Manifest {
    Manifest::open(crate::root().join("tests/guests/family")).unwrap()
}

/// An input whose one lane has a child with these lanes.
pub fn through_child(lanes: Value) -> Value {
    json!({ "lanes": [[["child", lanes]]] })
}

pub async fn s45_a_child_is_cancelled_when_its_parent_ends<H: Hosting>() {
    let grandchild = json!([[["child", [[["gate", "deep"], ["note", "ran on"]]]]]]);
    let input = json!({ "lanes": [[["child", grandchild]], [["gate", "stop"], ["stop", null]]] });
    let (run, probe) = start_with::<H>(family(), input, json!({})).await;
    probe.until_blocked(2).await;
    probe.open("stop");
    assert_eq!(result(&run).await, "stopped");
    probe.until(|seen| seen.dropped == ["deep"]).await;
    assert!(probe.notes().is_empty());
}

pub async fn a_childs_stream_and_questions_are_passed_up<H: Hosting>() {
    let lanes = json!([[["say", "hello"], ["note", "once"], ["ask", 1], ["ask", 3]], [["ask", 2], ["sleep", 0.01]]]);
    let (hosting, probe) = load::<H>(family(), 1).await.unwrap();
    let run = hosting.start(through_child(json!([[["child", lanes]]])), json!({})).await.unwrap();
    let asked = requests(&run).await;
    assert_eq!(asked.iter().map(|request| &*request.step).collect::<Vec<_>>(), ["child/child/act"; 2]);
    let id = |key: u64| {
        asked.iter().find(|request| request.matching == Some(json!({ "key": key }).into())).unwrap().id.clone()
    };

    let misfit = run.send(Answer::new("Reply", json!({ "key": 1, "text": 5 }))).await;
    assert!(matches!(misfit, Err(Error::Refused(Refusal::Invalid(_)))), "{misfit:?}");
    run.send(reply(2, "two")).await.unwrap();
    run.send(reply(1, "one").to(id(1))).await.unwrap();
    let again = run.send(reply(1, "one").to(id(1))).await;
    assert!(matches!(again, Err(Error::Refused(Refusal::NotOpen(_)))), "{again:?}");
    assert_eq!(requests(&run).await.len(), 1);
    run.send(reply(3, "three")).await.unwrap();
    assert_eq!((result(&run).await, probe.notes()), (json!([[[1, "one", "three", "two"]]]), vec![json!("once")]));
    assert_eq!(words(&run.stream().await), ["Said", "Question?", "Question?", "Question?", "completed"]);
}

pub async fn children_share_their_parents_budgets<H: Hosting>() {
    // Each run makes three calls: split, act and join.
    let twice = json!({ "lanes": [[["child", [[]]], ["child", [[], []]]]] });
    let (run, _) = start_with::<H>(family().limit(Limit::RunCalls, 10), twice.clone(), json!({})).await;
    let report = run.finish().await;
    assert_eq!((report.usage.calls, report.output::<Value>().unwrap()), (10, json!([[], []])));
    let (run, _) = start_with::<H>(family().limit(Limit::RunCalls, 8), twice.clone(), json!({})).await;
    let report = run.finish().await;
    assert!(
        report.usage.calls <= 8 && report.failure.is_some_and(|failure| failure.message.contains("`run_calls` is 8"))
    );

    let once = Manifest::open(crate::root().join("tests/guests/family/once.toml")).unwrap();
    let (run, _) = start_with::<H>(once, twice, json!({})).await;
    assert!(failure(&run, Cause::Limit).await.message.contains("max_calls"));
}

pub async fn workflows_nest_only_so_deep<H: Hosting>() {
    let nested = through_child(json!([[["child", [[["note", 0]]]]]]));
    let (run, _) = start_with::<H>(family().limit(Limit::ChildDepth, 2), nested, json!({})).await;
    assert_eq!(result(&run).await, json!([[[1]]]));
    let (run, _) = start_with::<H>(family(), json!({ "lanes": [[["recurse", null]]] }), json!({})).await;
    assert!(failure(&run, Cause::StepError).await.message.contains("the limit `child_depth` is 8"));
}

pub async fn a_childs_failure_is_the_steps_error_and_can_be_retried<H: Hosting>() {
    let (run, _) = start_with::<H>(family(), through_child(json!([[["fail", 1]]])), json!({})).await;
    assert_eq!(result(&run).await, json!([[]]));
    let (run, _) = start_with::<H>(family(), through_child(json!([[["fail", 2]]])), json!({})).await;
    let failure = failure(&run, Cause::StepError).await;
    assert_eq!(
        (failure.kind.as_deref(), &failure.details.unwrap().parse::<Value>().unwrap()["kind"]),
        (Some("child-failed"), &json!("flaky"))
    );
}
