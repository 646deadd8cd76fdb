//! Retries, error handlers and endings.

use stepwell::{Limit, Status};

use super::*;

pub async fn s09_a_failed_item_fails_the_run_unless_it_is_retried<H: Hosting>() {
    let (run, _) = start_with::<H>(scenario("flaky"), json!({ "n": 3 }), json!({ "failures": 1 })).await;
    let failure = failure(&run, Cause::StepError).await;
    assert_eq!((failure.kind.as_deref(), failure.input[0].payload.as_str()), (Some("flaky"), r#"{"n":1}"#));

    let manifest = scenario("flaky").step("flaky", options(json!({ "retry": { "attempts": 2 } })));
    let (run, _) = start_with::<H>(manifest, json!({ "n": 3 }), json!({ "failures": 1 })).await;
    assert_eq!(result(&run).await, json!([0, 1, 2]));
}

pub async fn s10_a_handler_replaces_or_drops_a_failed_item<H: Hosting>() {
    for (state, joined) in
        [(json!({ "failures": 1, "substitute": 100 }), json!([0, 101, 2])), (json!({ "failures": 1 }), json!([0, 2]))]
    {
        assert_eq!(result(&start_with::<H>(scenario("handled"), json!({ "n": 3 }), state).await.0).await, joined);
    }
}

pub async fn s31_a_retry_policy_decides_the_attempts<H: Hosting>() {
    for (retry, how, attempts) in [
        (Value::Null, "error", 1),
        (json!({ "attempts": 3 }), "error", 3),
        (json!({ "attempts": 3, "on": ["other"] }), "error", 1),
        (json!({ "attempts": 3, "on": ["busy"] }), "error", 3),
        (json!({ "attempts": 3 }), "permanent", 1),
        (json!({ "attempts": 3 }), "panic", 1),
        (json!({ "attempts": 3, "on": ["panic"] }), "panic", 3),
    ] {
        let manifest = scenario("always_fails").step("always_fail", options(json!({ "retry": retry })));
        let (run, probe) = start_with::<H>(manifest, json!({ "how": how }), json!({})).await;
        let failure = failure(&run, if how == "panic" { Cause::Panic } else { Cause::StepError }).await;
        assert_eq!((failure.attempts, probe.notes().len()), (attempts, attempts as usize), "{retry} {how}");
    }
}

pub async fn s32_backoff_holds_no_worker<H: Hosting>() {
    let manifest =
        scenario("flaky").step("flaky", options(json!({ "workers": 1, "retry": { "attempts": 2, "delay": "200ms" } })));
    let (run, probe) = start_with::<H>(manifest, json!({ "n": 3 }), json!({ "failing": 0, "failures": 1 })).await;
    assert_eq!(result(&run).await, json!([0, 1, 2]));
    assert_eq!(probe.notes(), [0, 1, 2, 0]);
}

pub async fn s33_recoveries_are_counted_along_a_chain<H: Hosting>() {
    let manifest = scenario("loops_back").step("always_fail", options(json!({ "retry": { "attempts": 2 } })));
    let (run, probe) = start_with::<H>(manifest, json!({}), json!({})).await;
    failure(&run, Cause::StepError).await;
    let (attempt, handled) = (json!("attempt"), json!(["always_fail", "step-error", "busy", 2]));
    let expected = [&attempt, &attempt, &handled, &attempt, &attempt, &handled, &attempt, &attempt];
    assert_eq!(probe.notes().iter().collect::<Vec<_>>(), expected);
}

pub async fn s34_any_ending_stops_a_spinning_step<H: Hosting>() {
    for (end, ending) in [("stop", "completed"), ("fail", "step-error"), ("cancel", "cancelled"), ("time", "timeout")] {
        // Only the ending can stop the spinning step: it has fuel and time for hours.
        let limits = [(Limit::Fuel, u64::MAX), (Limit::RunFuel, u64::MAX), (Limit::Timeout, u64::MAX)];
        let manifest =
            limits.into_iter().fold(scenario("beside_spin"), |manifest, (limit, value)| manifest.limit(limit, value));
        let manifest = if end == "time" { manifest.limit(Limit::RunTimeout, 500) } else { manifest };
        let (hosting, probe) = load::<H>(manifest, 0).await.unwrap();
        let run = hosting.start(json!({ "end": end }), json!({})).await.unwrap();
        probe.until(|seen| seen.notes == ["spinning"]).await;
        match end {
            "cancel" => run.cancel().await,
            "time" => assert_eq!(failure(&run, Cause::Timeout).await.limit, Some(Limit::RunTimeout)),
            _ => probe.open_all(),
        }
        assert_ne!(run.finish().await.status, Status::Running);
        run.cancel().await;
        hosting.quiet().await;
        assert_eq!((words(&run.stream().await), run.state().await), (vec![ending.into()], json!({})));
    }
}

pub async fn no_attempt_begins_later_than_within<H: Hosting>() {
    let retry = json!({ "attempts": 100, "delay": "10ms", "factor": 100_000, "within": "10m" });
    let manifest = scenario("always_fails").step("always_fail", options(json!({ "retry": retry })));
    let (run, _) = start_with::<H>(manifest, json!({}), json!({})).await;
    assert_eq!(failure(&run, Cause::StepError).await.attempts, 2);
}

pub async fn a_handler_of_a_join_works_one_level_out<H: Hosting>() {
    let (run, _) = start::<H>("join_handled", json!({ "n": 2 })).await;
    assert_eq!(result(&run).await, json!(["step `failing_join` failed: the join failed", 2]));
}
