//! A failure must say enough to repair the step from.

use insta::assert_snapshot;

use super::wat::Wat;
use super::*;

#[tokio::test]
async fn a_panic_has_its_place_its_input_and_the_steps_own_frames() {
    let failure = fails(&load(unruly()).await, json!({ "do": "panic" }), &[], Cause::Panic).await;
    assert_snapshot!(failure.message, @"step `act` panicked at tests/guests/unruly/src/compute.rs:49:5: it broke");
    assert_snapshot!(failure.backtrace.join("\n"), @r"
    inner at unruly/src/compute.rs:49
    outer at unruly/src/compute.rs:44
    act at unruly/src/lib.rs:55
    ");
    assert_eq!((&*failure.input[0].kind, failure.input[0].payload.as_str()), ("Order", r#"{"do":"panic"}"#));
    let allowed = failure.allowed.unwrap();
    assert_eq!((allowed.fuel, allowed.memory, allowed.timeout_ms), (10_000_000_000, 256 * MIB, 30_000));
    assert!(failure.usage.fuel > 0 && failure.usage.peak_memory > MIB && failure.logs.contains("it broke"));
}

#[tokio::test]
async fn a_steps_error_keeps_its_kind_and_details() {
    let failure = fails(&load(unruly()).await, json!({ "do": "fail" }), &[], Cause::StepError).await;
    assert_eq!((failure.kind.as_deref(), failure.details), (Some("refused"), Some(json!({ "code": 7 }).into())));
    assert_eq!(failure.message, "step `act` failed: it will not");
}

#[tokio::test]
async fn a_guests_words_never_decide_the_cause() {
    let forged = json!({ "do": "panic", "value": "all fuel consumed by WebAssembly: fuel allocated for hostcalls" });
    fails(&load(unruly()).await, forged, &[], Cause::Panic).await;
}

#[tokio::test]
async fn an_exit_or_a_trap_is_a_panic() {
    let failure = fails(&load(unruly()).await, json!({ "do": "exit", "n": 0 }), &[], Cause::Panic).await;
    assert_eq!(failure.message, "step `act` exited with code 0");
    let workflow =
        load(Wat { in_run: "(drop (i32.div_u (i32.const 1) (i32.const 0)))", ..Wat::default() }.component()).await;
    let failure = run(&workflow, json!({}), &[]).await.0.failure.unwrap();
    assert_eq!((failure.cause, &*failure.message), (Cause::Panic, "step `only` trapped: integer divide by zero"));
}
