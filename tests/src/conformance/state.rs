//! Transactions and conflicts.

use super::*;

pub async fn s21_failed_attempts_send_and_write_nothing<H: Hosting>() {
    let (run, probe) = start::<H>("third_time", json!({})).await;
    assert_eq!((result(&run).await, run.state().await), (json!(3), json!({ "writes": 1 })));
    assert_eq!(run.finish().await.usage.calls, 4);
    let keys = probe.see(|seen| seen.keys.clone());
    assert!(keys.len() == 3 && keys.iter().all(|key| *key == keys[0]), "each attempt has the same key: {keys:?}");
}

pub async fn s22_parallel_increments_lose_nothing<H: Hosting>() {
    let manifest = scenario("increments").step("increment", options(json!({ "workers": 32 })));
    let (run, _) = start_with::<H>(manifest, json!({ "n": 1000 }), json!({})).await;
    assert_eq!(run.finish().await.usage.calls, 1002, "running again after a conflict is no attempt");
    assert_eq!(run.state().await, json!({ "count": 1000 }));
}

pub async fn s22_a_conflict_never_doubles_an_action<H: Hosting>() {
    let (run, probe) = start::<H>("increments_told", json!({ "n": 2 })).await;
    probe.until_blocked(2).await;
    probe.open_all();
    let failure = failure(&run, Cause::Conflict).await;
    assert!(failure.message.contains("`count`") && failure.message.contains("`exclusive`"), "{failure}");
    assert_eq!((probe.notes().len(), run.state().await), (2, json!({ "count": 1 })));
}

pub async fn s22_an_exclusive_step_may_pass_what_it_read_to_a_resource<H: Hosting>() {
    let manifest = scenario("increments_told").step("increment_and_tell", options(json!({ "exclusive": true })));
    let (run, probe) = start_with::<H>(manifest, json!({ "n": 1000 }), json!({})).await;
    probe.open_all();
    result(&run).await;
    assert_eq!(run.state().await, json!({ "count": 1000 }));
    assert_eq!(probe.notes(), (0..1000).map(|n| json!([n, n])).collect::<Vec<_>>());
}

pub async fn a_conflict_reuses_actions_time_and_chance<H: Hosting>() {
    let (run, probe) = start::<H>("same_action", json!({ "n": 4 })).await;
    probe.until_blocked(4).await;
    probe.open_all();
    result(&run).await;
    assert_eq!((run.state().await, probe.notes().len()), (json!({ "count": 4 }), 4));
    assert_eq!(words(&run.stream().await), ["A", "A", "A", "A", "completed"]);
    let notes = probe.notes();
    assert!(notes[1..].iter().all(|note| note[2] != notes[0][2]), "each call has a seed of its own: {notes:?}");
}

pub async fn add_append_and_merge_never_conflict<H: Hosting>() {
    let (run, probe) = start_with::<H>(scenario("commuting"), json!({ "n": 4 }), json!({ "gone": 1 })).await;
    probe.until_blocked(4).await;
    assert_eq!(run.state().await, json!({ "gone": 1 }), "nothing shows before a commit");
    probe.open_all();
    assert_eq!(result(&run).await, json!([0, 1, 4, 9]), "a call sees its own changes");
    let mut state = run.state().await;
    state["seen"].as_array_mut().unwrap().sort_by_key(Value::as_u64);
    let squares = json!({ "0": 0, "1": 1, "2": 4, "3": 9 });
    assert_eq!(state, json!({ "totals": { "sum": 6 }, "seen": [0, 1, 2, 3], "squares": squares, "a.b": "one key" }));
}

pub async fn an_exclusive_call_holds_back_other_changes<H: Hosting>() {
    let (run, probe) = start::<H>("held_back", json!({})).await;
    probe.until(|seen| seen.notes == ["written"] && seen.blocked == ["hold"]).await;
    // Time for the other call to return. If it has not, the test is weaker, but still right.
    tokio::time::sleep(std::time::Duration::from_millis(100)).await;
    probe.open_all();
    assert_eq!((result(&run).await, run.state().await), (json!(0), json!({ "count": 11 })));
}

pub async fn the_state_is_held_to_its_schema<H: Hosting>() {
    let (run, _) = start::<H>("typed_state", json!({ "count": 3 })).await;
    assert_eq!((result(&run).await, run.state().await), (Value::Null, json!({ "count": 3 })));

    let (run, _) = start::<H>("typed_state", json!({ "count": "three" })).await;
    assert!(failure(&run, Cause::StepError).await.message.contains("would not fit its schema: field `count`"));
    assert_eq!(run.state().await, json!({}));
}
