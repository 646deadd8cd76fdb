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

/// A guest that traps, with these sections of DWARF.
async fn trap_with(sections: &[(&str, &[u8])]) -> Vec<String> {
    let text = |bytes: &[u8]| bytes.iter().map(|byte| format!("\\{byte:02x}")).collect::<String>();
    let section = |(name, bytes): &(&str, &[u8])| format!(r#"(@custom ".debug_{name}" "{}")"#, text(bytes));
    let items: String = sections.iter().map(section).collect();
    let workflow = load(Wat { items: &items, in_run: "unreachable", ..Wat::default() }.component()).await;
    let failure = run(&workflow, json!({}), &[]).await.0.failure.unwrap();
    assert_eq!(failure.cause, Cause::Panic);
    failure.backtrace
}

/// A unit of DWARF 4.
fn unit(entries: &[&[u8]]) -> Vec<u8> {
    let entries = entries.concat();
    [&(entries.len() as u32 + 7).to_le_bytes()[..], &[4, 0, 0, 0, 0, 0, 4], &entries].concat()
}

#[tokio::test]
async fn debug_information_cannot_crash_or_stall_the_host() {
    // 1 is a unit and 2 a function, each with an address and a length. 3 is an inlined call, and 4 one with ranges.
    let kinds = [
        &[1, 0x11, 1, 0x11, 1, 0x12, 6, 0, 0][..],
        &[2, 0x2e, 1, 0x11, 1, 0x12, 6, 0, 0],
        &[3, 0x1d, 1, 0, 0],
        &[4, 0x1d, 0, 0x55, 0x17, 0, 0, 0],
    ]
    .concat();
    let (bare, all_code) = (trap_with(&[]).await, [1, 0, 0, 0, 0, 0, 0, 7]);
    assert_eq!(bare.len(), 1);

    let nested = unit(&[&[1], &all_code, &[2], &all_code, &vec![3; 200_000], &vec![0; 200_002]]);
    assert_eq!(trap_with(&[("abbrev", &kinds), ("info", &nested)]).await, bare);

    // Ten billion ranges: each call names the same long list.
    let calls = unit(&[&[1], &all_code, &[2], &all_code, &[4, 0, 0, 0, 0].repeat(100_000), &[0, 0]]);
    let ranges = [[1, 0, 0, 0, 2, 0, 0, 0].repeat(100_000), vec![0; 8]].concat();
    assert_eq!(trap_with(&[("abbrev", &kinds), ("info", &calls), ("ranges", &ranges)]).await, bare);

    // Ten billion attributes, of a form that takes no bytes.
    let wide = [&[1, 0x11, 0][..], &[0x3f, 0x19].repeat(100_000), &[0, 0, 0]].concat();
    assert_eq!(trap_with(&[("abbrev", &wide), ("info", &unit(&[&vec![1; 100_000]]))]).await, bare);
}
