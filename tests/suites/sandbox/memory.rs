//! Memory, and floods of every other thing.

use futures_util::future::join_all;
use insta::assert_snapshot;
use stepwell::Mount;
use stepwell_tests::{Probe, root};

use super::wat::Wat;
use super::*;

#[tokio::test]
async fn memory_is_bounded_whether_it_is_taken_at_once_or_bit_by_bit() {
    let limit = (Limit::Memory, 64 * MIB);
    assert_snapshot!(both_sides("hoard", limit, [60 * MIB, 79 * MIB], Cause::OutOfMemory).await, @"step `act` needed 80.1 MiB of memory; the limit `memory` is 64 MiB. Raise it with `--limit memory=128MiB`");
    both_sides("creep", limit, [55, u64::MAX], Cause::OutOfMemory).await;
    fails(&load(unruly()).await, json!({ "do": "creep" }), &[], Cause::OutOfMemory).await;
}

#[tokio::test]
async fn memories_and_tables_are_summed() {
    let (items, limits) = ("(memory $b 0) (memory $c 0) (table $t 0 funcref)", [(Limit::Memory, 8 * MIB)]);
    let grow = |pages, elements| {
        format!(
            "(drop (memory.grow $b (i32.const {pages}))) (drop (memory.grow $c (i32.const {pages})))
             (drop (table.grow $t (ref.null func) (i32.const {elements})))"
        )
    };
    for (pages, elements, cause) in [
        (60, 0, None),
        (65, 0, Some(Cause::OutOfMemory)),
        (60, 100_000, Some(Cause::OutOfMemory)),
        (0, 200_000, None),
        (0, 200_001, Some(Cause::Limit)),
    ] {
        let workflow = load(Wat { items, in_run: &grow(pages, elements), ..Wat::default() }.component()).await;
        assert_eq!(run(&workflow, json!({}), &limits).await.0.failure.map(|failure| failure.cause), cause);
    }
}

#[tokio::test]
async fn too_much_declared_memory_is_refused_at_load() {
    let engine = engine().build().unwrap();
    let refused = async |items: &str| refusal(&engine, Wat { items, ..Wat::default() }.component()).await;
    assert_snapshot!(refused(&"(memory 1)".repeat(50)).await, @"component `main` is too complex: module memory does not fit in pooling allocator requirements: defined memories count of 51 exceeds the per-instance limit of 4. Split it into several components");
    assert_snapshot!(refused("(memory 60000)").await, @"component `main` could not describe itself: it needed 3.7 GiB of memory; the limit `memory` is 256 MiB. Raise it with `--limit memory=512MiB`");
    assert_snapshot!(refused("(table 10000000 funcref)").await, @"component `main` is too complex: module table does not fit in pooling allocator requirements: table index 0 has a minimum element size of 10000000 which exceeds the limit of 200000. Split it into several components");
}

#[tokio::test]
async fn a_payload_is_bounded_in_size_and_depth() {
    // `{"result":""}` is 13 bytes, and one level.
    assert_snapshot!(both_sides("big_result", (Limit::EventSize, 64 * KIB), [65_523, 65_524], Cause::Limit).await, @"step `act` emitted a `StopEvent` of 65537 bytes; the limit `event_size` is 64 KiB. Raise it with `--limit event_size=128KiB`");
    assert_snapshot!(both_sides("deep_result", (Limit::JsonDepth, 100), [99, 100], Cause::Limit).await, @"step `act` emitted a `StopEvent` that nests too deeply; the limit `json_depth` is 100. Raise it with `--limit json_depth=120`");
    assert_snapshot!(both_sides("big_state", (Limit::EventSize, 64 * KIB), [65_534, 65_535], Cause::Limit).await, @"step `act` wrote a value at `big` of 65537 bytes; the limit `event_size` is 64 KiB. Raise it with `--limit event_size=128KiB`");
}

#[tokio::test]
async fn a_payload_that_nests_a_million_deep_is_refused_like_any_other() {
    let deep = format!(r#"{{"a":{}{}}}"#, "[".repeat(1_000_000), "]".repeat(1_000_000));
    for action in
        [json!({ "return": ["StopEvent", deep] }), json!({ "set": [["key"], deep] }), json!({ "publish": ["A", deep] })]
    {
        let step = json!({ "name": "only", "any": ["StartEvent"], "emits": ["StopEvent"], "do": [action] });
        let workflow = load(stepwell_tests::conformance::raw(json!({ "steps": [step] }))).await;
        assert_eq!(run(&workflow, json!({}), &[]).await.0.failure.unwrap().limit, Some(Limit::JsonDepth));
    }
}

#[tokio::test]
async fn what_enters_a_run_is_bounded_too() {
    let workflow = load(unruly()).await;
    let start = |value: Value| workflow.start(json!({ "do": "nothing", "value": value })).limit(Limit::EventSize, KIB);
    assert!(start(json!("x".repeat(900))).await.is_ok());
    assert_snapshot!(start(json!("x".repeat(1100))).await.unwrap_err(), @"the input is too large; the limit `event_size` is 1 KiB. Raise it with `--limit event_size=2KiB`");
    let deep = (0..100).fold(Value::Null, |inner, _| json!([inner]));
    assert_snapshot!(start(deep).await.unwrap_err(), @"the input nests too deeply; the limit `json_depth` is 100. Raise it with `--limit json_depth=120`");
}

#[tokio::test]
async fn floods_of_events_state_and_reads_are_bounded() {
    let limit = (Limit::OutputSize, MIB);
    assert_snapshot!(both_sides("send", limit, [800, u64::MAX], Cause::Limit).await, @"step `act` emitted, wrote and recorded too much; the limit `output_size` is 1 MiB. Raise it with `--limit output_size=2MiB`");
    for act in ["publish", "write", "get"] {
        both_sides(act, limit, [800, u64::MAX], Cause::Limit).await;
    }
    assert_snapshot!(both_sides("big_result", limit, [MIB / 2, 10 * MIB], Cause::Limit).await, @"step `act` passed too much to the host at once; the limit `output_size` is 1 MiB. Raise it with `--limit output_size=2MiB`");
}

#[tokio::test]
async fn the_stream_and_the_state_count_against_the_runs_memory() {
    let limit = (Limit::RunMemory, MIB);
    both_sides("publish", limit, [500, 2000], Cause::Limit).await;
    assert_snapshot!(both_sides("write", limit, [500, 2000], Cause::Limit).await, @"step `act` wrote too much state; the limit `run_memory` is 1 MiB. Raise it with `--limit run_memory=2MiB`");
}

#[tokio::test]
async fn a_flood_of_logs_fails_nothing_and_keeps_both_ends() {
    let workflow = load(unruly()).await;
    passes(&workflow, json!({ "do": "log", "n": 5 * MIB }), &[]).await;
    let short = fails(&workflow, json!({ "do": "log_then_panic", "n": 60_000 }), &[], Cause::Panic).await;
    assert!(!short.logs.contains("left out"));
    let long = fails(&workflow, json!({ "do": "log_then_panic", "n": 5 * MIB }), &[], Cause::Panic).await;
    assert!(long.logs.starts_with("first line\n") && long.logs.contains(" bytes left out]\n"));
    assert!(long.logs.len() < 65 * KIB as usize && long.message.ends_with("last words"), "{long}");
}

#[tokio::test]
async fn a_flood_of_handles_is_bounded_and_takes_no_descriptors() {
    let workflow = load(alone("a", unruly().mount("input")).mount("input", Mount::new(root().join("wit")))).await;
    let open = |n: u64| json!({ "do": "open_files", "path": "/input/step.wit", "n": n });
    assert_eq!(passes(&workflow, open(9_000), &[]).await, 9_000);
    assert_snapshot!(fails(&workflow, open(11_000), &[], Cause::Limit).await.message, @"step `act` wanted more than 10000 open handles. That limit is fixed");
}

#[tokio::test]
async fn a_change_that_does_not_fit_at_commit_fails_only_its_call() {
    let workflow = load(unruly()).await;
    let mut messages = Vec::new();
    for (act, value, slot) in
        [("add", json!(1), json!("text")), ("merge", json!({ "a": 1 }), json!([])), ("add", json!(1), json!(u64::MAX))]
    {
        let run = workflow.start(json!({ "do": act, "value": value })).state(json!({ "slot": slot })).await.unwrap();
        let failure = run.finish().await.unwrap().failure.unwrap();
        assert_eq!((failure.cause, run.state().await.unwrap()), (Cause::StepError, json!({ "slot": slot })));
        messages.push(failure.message);
    }
    assert_snapshot!(messages.join("\n"), @r"
    step `act` failed: cannot add to `slot`, which is a string
    step `act` failed: cannot merge into `slot`, which is a list
    step `act` failed: adding 1 to `slot` overflows
    ");
}

#[tokio::test(flavor = "multi_thread")]
async fn calls_that_together_pass_host_memory_queue() {
    let engine = engine().limit(Limit::HostMemory, 256 * MIB).limit(Limit::Memory, 64 * MIB).build().unwrap();
    let workflow = engine.load(unruly()).await.unwrap();
    let results = join_all((0..30).map(|_| passes(&workflow, json!({ "do": "hoard", "n": 50 * MIB }), &[]))).await;
    assert_eq!(results, [50 * MIB; 30]);
    let alone =
        fails(&workflow, json!({ "do": "hoard", "n": 200 * MIB }), &[(Limit::Memory, 256 * MIB)], Cause::Limit).await;
    assert_snapshot!(alone.message, @"step `act` needed 201.1 MiB of memory; the limit `host_memory` is 256 MiB. Raise it with `--limit host_memory=512MiB`");
}

#[tokio::test]
async fn one_run_cannot_take_all_the_memory_for_large_calls() {
    // The reserve is enough for three such calls, and so is one run's share of the instances.
    let engine = engine().limit(Limit::HostMemory, 512 * MIB).limit(Limit::Memory, 80 * MIB).build().unwrap();
    let workflow = engine.load(unruly()).await.unwrap();
    let crowd = workflow.start(json!({ "do": "crowd", "n": 3 })).await.unwrap();
    while engine.instances() < 3 {
        tokio::task::yield_now().await;
    }
    for _ in 0..3 {
        assert_eq!(passes(&workflow, json!({ "do": "hoard", "n": 50 * MIB }), &[]).await, 50 * MIB);
    }
    assert_eq!(engine.instances(), 3, "the other runs did not have to outwait its calls");
    drop(crowd);
}

#[tokio::test(flavor = "multi_thread")]
async fn runs_that_together_pass_host_memory_all_reach_their_own_end() {
    let workflow = engine().limit(Limit::HostMemory, 128 * MIB).build().unwrap().load(unruly()).await.unwrap();
    let grow = |_| run(&workflow, json!({ "do": "double" }), &[(Limit::RunMemory, 24 * MIB)]);
    for (report, _) in join_all((0..6).map(grow)).await {
        assert_eq!(report.failure.unwrap().limit, Some(Limit::RunMemory));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn calls_that_are_blocked_give_up_their_instances_when_those_run_short() {
    let probe = Probe::default();
    let engine = engine().limit(Limit::HostMemory, 256 * MIB).resource("probe", probe.clone()).build().unwrap();
    let manifest = stepwell_tests::conformance::scenario("gated")
        .step("gated", stepwell_tests::conformance::options(json!({ "workers": 100 })));
    let run = engine.load(manifest).await.unwrap().start(json!({ "n": 100 })).await.unwrap();
    probe.until_blocked(100).await;
    assert!(engine.instances() <= 3, "half of six slots");
    probe.open_all();
    assert_eq!(run.finish().await.unwrap().output::<Vec<u64>>().unwrap(), (0..100).collect::<Vec<_>>());
    assert_eq!(probe.see(|seen| seen.keys.len()), 100, "running again repeats no call");
}

#[tokio::test]
async fn nothing_is_left_in_memory_from_an_earlier_call() {
    let workflow = load(unruly()).await;
    for _ in 0..5 {
        passes(&workflow, json!({ "do": "leave_secret" }), &[]).await;
        assert_eq!(passes(&workflow, json!({ "do": "find_secret" }), &[]).await, false);
    }
    // This one traps unless the word that it writes to, and its global, are as new.
    let in_run = "(if (i32.or (i32.load (i32.const 900)) (global.get $used)) (then unreachable))
        (i32.store (i32.const 900) (i32.const 1)) (global.set $used (i32.const 1))";
    let workflow =
        load(Wat { items: "(global $used (mut i32) (i32.const 0))", in_run, ..Wat::default() }.component()).await;
    for _ in 0..5 {
        passes(&workflow, json!({}), &[]).await;
    }
}
