//! Fuel, time and stack.

use insta::assert_snapshot;
use stepwell::Status;
use stepwell_tests::Probe;
use stepwell_tests::conformance::{options, raw};

use super::wat::{SPIN, Wat};
use super::*;

const ENDLESS: u64 = u64::MAX;

#[tokio::test]
async fn a_spin_runs_out_of_fuel() {
    let message = both_sides("spin", (Limit::Fuel, 10_000_000), [100_000, ENDLESS], Cause::OutOfFuel).await;
    assert_snapshot!(message, @"step `act` ran out of fuel; the limit `fuel` is 10000000. Raise it with `--limit fuel=20000000`");
}

#[tokio::test]
async fn a_spin_ends_under_the_default_limits() {
    let (report, _) = run(&load(unruly()).await, json!({ "do": "spin" }), &[]).await;
    assert_eq!(report.failure.unwrap().cause, Cause::OutOfFuel);
    assert_eq!(report.usage.fuel, 10_000_000_000);
}

#[tokio::test]
async fn a_spin_with_fuel_to_spare_times_out_with_a_backtrace() {
    let limits = [(Limit::Fuel, ENDLESS), (Limit::Timeout, 200)];
    let failure = fails(&load(unruly()).await, json!({ "do": "spin" }), &limits, Cause::Timeout).await;
    assert_snapshot!(failure.message, @"step `act` ran out of time; the limit `timeout` is 200ms. Raise it with `--limit timeout=400ms`");
    assert!(failure.backtrace.iter().any(|frame| frame.contains("compute.rs")), "{:?}", failure.backtrace);
}

#[tokio::test]
async fn a_loop_over_cheap_host_calls_and_a_days_sleep_time_out() {
    for act in ["read_clock", "sleep"] {
        both_sides(act, (Limit::Timeout, 1000), [10, ENDLESS], Cause::Timeout).await;
    }
}

#[tokio::test]
async fn host_calls_in_a_straight_line_time_out() {
    // Each call has the host copy and count 30 MiB, and gives nothing back. So the guest enters no function and no loop,
    // which are the only places where it checks the epoch.
    let head = r#"(import "stepwell:step/context@0.1.0" "update" (func $update (param i32 i32 i32 i32 i32 i32)))"#;
    let call = "(call $update (i32.const 500) (i32.const 1) (i32.const 1) (i32.const 0) (i32.const 0) (i32.const 600))";
    let in_run = format!("(drop (memory.grow (i32.const 500))) {}", call.repeat(20));
    let items = r#"(data (i32.const 500) "\00\00\01\00\00\00\e0\01")"#;
    let workflow = load(Wat { head, items, in_run: &in_run, ..Wat::default() }.component()).await;
    let limits = |timeout| [(Limit::OutputSize, ENDLESS), (Limit::RunMemory, ENDLESS), (Limit::Timeout, timeout)];
    passes(&workflow, json!({}), &limits(600_000)).await;
    assert_eq!(run(&workflow, json!({}), &limits(10)).await.0.failure.unwrap().cause, Cause::Timeout);
}

// One thread: this task sees the instance only while the guest has yielded.
#[tokio::test]
async fn host_calls_in_a_straight_line_give_way() {
    // An import that needs no memory is called directly. Others go through a shim, whose entry checks the epoch.
    let random = "package wasi:random@0.2.0 { interface random { get-random-u64: func() -> u64; } }
        world steps { import wasi:random/random@0.2.0;";
    let head = r#"(import "wasi:random/random@0.2.0" "get-random-u64" (func $random (result i64)))"#;
    let in_run = "(drop (call $random))".repeat(60_000);
    let guest = Wat { head, in_run: &in_run, replace: Some(("world steps {", random)), ..Wat::default() };
    let engine = engine().build().unwrap();
    let run = engine.load(guest.component()).await.unwrap().start(json!({})).await.unwrap();
    let mut seen = 0;
    while run.report().await.unwrap().status == Status::Running {
        seen += engine.instances();
        tokio::task::yield_now().await;
    }
    assert_eq!(run.report().await.unwrap().status, Status::Completed);
    assert_ne!(seen, 0);
}

#[tokio::test]
async fn an_instance_takes_one_slot_however_many_memories_and_tables_it_has() {
    // This leaves twelve slots.
    let engine = engine().limit(Limit::HostMemory, 512 * MIB).limit(Limit::Fuel, ENDLESS).build().unwrap();
    let items = format!("{} {}", "(memory 1)".repeat(3), "(table 1 funcref)".repeat(16));
    let wide = async |in_run| engine.load(Wat { items: &items, in_run, ..Wat::default() }.component()).await.unwrap();
    let (spinning, quick) = (wide(SPIN).await, wide("").await);
    let mut runs = Vec::new();
    for _ in 0..11 {
        runs.push(spinning.start(json!({})).await.unwrap());
    }
    while engine.instances() < 11 {
        tokio::task::yield_now().await;
    }
    passes(&quick, json!({}), &[]).await;
    assert_eq!(engine.instances(), 11);
    for run in runs {
        run.cancel().await.unwrap();
    }
}

#[tokio::test]
async fn time_on_a_resource_is_not_the_calls_own() {
    let slow = stepwell::Methods::new().on("note", async |_: Value| {
        tokio::time::sleep(std::time::Duration::from_millis(700)).await;
        Ok::<_, String>(())
    });
    let workflow = engine().resource("slow", slow).build().unwrap().load(unruly().resource("slow")).await.unwrap();
    assert_eq!(passes(&workflow, json!({ "do": "call", "path": "slow", "n": 2 }), &[(Limit::Timeout, 500)]).await, 2);
}

#[tokio::test]
async fn a_spin_while_loading_is_refused() {
    let engine = engine().limit(Limit::Fuel, 10_000_000).build().unwrap();
    assert_snapshot!(refusal(&engine, raw(json!({ "fault": "spin" }))).await, @"component `guest_raw` could not describe itself: it ran out of fuel; the limit `fuel` is 10000000. Raise it with `--limit fuel=20000000`");
    let items = format!("(func $start {SPIN}) (start $start)");
    assert_snapshot!(refusal(&engine, Wat { items: &items, ..Wat::default() }.component()).await, @"component `main` could not describe itself: it ran out of fuel; the limit `fuel` is 10000000. Raise it with `--limit fuel=20000000`");
}

#[tokio::test]
async fn a_spin_in_cabi_realloc_runs_out_of_fuel_or_time() {
    assert_eq!(passes(&load(Wat::default().component()).await, json!({}), &[]).await, Value::Null);
    let workflow = load(Wat { in_realloc: SPIN, ..Wat::default() }.component()).await;
    for (limits, cause) in [
        ([(Limit::Fuel, 1_000_000), (Limit::Timeout, 60_000)], Cause::OutOfFuel),
        ([(Limit::Fuel, ENDLESS), (Limit::Timeout, 100)], Cause::Timeout),
    ] {
        assert_eq!(run(&workflow, json!({}), &limits).await.0.failure.unwrap().cause, cause);
    }
}

#[tokio::test]
async fn endless_recursion_overflows_either_stack() {
    let workflow = load(unruly()).await;
    for act in ["recurse", "recurse_wide"] {
        passes(&workflow, json!({ "do": act, "n": 100 }), &[]).await;
        let failure = fails(&workflow, json!({ "do": act, "n": ENDLESS - 1 }), &[], Cause::StackOverflow).await;
        assert_eq!(failure.message, "step `act` overflowed its stack. Bound its recursion, or use a loop");
        assert!(
            failure.backtrace.len() <= 3 && failure.backtrace.concat().contains("descend"),
            "{:?}",
            failure.backtrace
        );
    }
}

#[tokio::test]
async fn an_event_cycle_runs_out_of_calls() {
    assert_snapshot!(both_sides("cycle", (Limit::RunCalls, 100), [99, 100], Cause::Limit).await, @"the run would make too many calls, the next to step `cycle`; the limit `run_calls` is 100. Raise it with `--limit run_calls=200`");
}

#[tokio::test]
async fn an_event_cycle_runs_out_of_the_runs_fuel_or_time() {
    assert_snapshot!(both_sides("cycle", (Limit::RunFuel, 10_000_000), [10, ENDLESS], Cause::Limit).await, @"the run burnt too much fuel; the limit `run_fuel` is 10000000. Raise it with `--limit run_fuel=20000000`");
    let (workflow, limits) = (load(unruly()).await, [(Limit::RunTimeout, 1000)]);
    passes(&workflow, json!({ "do": "cycle", "n": 3, "value": 100_000 }), &limits).await;
    let failure = fails(&workflow, json!({ "do": "cycle", "value": 100_000 }), &limits, Cause::Timeout).await;
    assert_snapshot!(failure.message, @"the run worked for too long; the limit `run_timeout` is 1s. Raise it with `--limit run_timeout=2s`");
}

#[tokio::test]
async fn a_fan_out_that_multiplies_for_ever_runs_out_of_memory() {
    let failure =
        fails(&load(unruly()).await, json!({ "do": "double" }), &[(Limit::RunMemory, 16 * MIB)], Cause::Limit).await;
    assert_snapshot!(failure.message, @"the run's state, queued events and stream grew too large; the limit `run_memory` is 16 MiB. Raise it with `--limit run_memory=32MiB`");
}

#[tokio::test]
async fn a_resource_has_a_budget_of_calls() {
    let counted = stepwell::Methods::new().on("note", async |_: Value| Ok::<_, String>(())).with_max_calls(5);
    let workflow = engine().resource("paid", counted).build().unwrap().load(unruly().resource("paid")).await.unwrap();
    passes(&workflow, json!({ "do": "call", "path": "paid", "n": 5 }), &[]).await;
    let failure = fails(&workflow, json!({ "do": "call", "path": "paid", "n": 6 }), &[], Cause::Limit).await;
    assert_snapshot!(failure.message, @"step `act` called the resource `paid` too often; its `max_calls` is 5, counted since the run's start or its last answer from outside. Raise it where the resource is defined");
}

#[tokio::test]
async fn a_step_can_lower_a_limit_but_not_raise_one() {
    let step = |fuel: u64| {
        json!({ "steps": [{
            "name": "only", "any": ["StartEvent"], "emits": ["StopEvent"], "options": { "limits": { "fuel": fuel } },
            "do": [{ "return": ["StopEvent"] }],
        }]})
    };
    let (report, _) = run(&load(raw(step(100))).await, json!({}), &[(Limit::Fuel, 1_000_000_000)]).await;
    assert_snapshot!(report.failure.unwrap().message, @"step `only` ran out of fuel; the limit `fuel` is 100. The step sets that itself: raise it in its `limits` option");
    let (report, _) = run(&load(raw(step(1_000_000_000))).await, json!({}), &[(Limit::Fuel, 100)]).await;
    assert_eq!(report.failure.unwrap().allowed.unwrap().fuel, 100);
}

#[tokio::test]
async fn the_narrowest_of_the_operators_limits_applies() {
    let fuel = async |manifest: Manifest, limits: &[(Limit, u64)]| {
        let workflow = engine().limit(Limit::Fuel, 9_000_001).build().unwrap().load(manifest).await.unwrap();
        run(&workflow, json!({ "do": "spin" }), limits).await.0.usage.fuel - 9_000_000
    };
    assert_eq!(fuel(alone("a", unruly()), &[]).await, 1);
    assert_eq!(fuel(alone("a", unruly()).limit(Limit::Fuel, 9_000_002), &[]).await, 2);
    let manifest = alone("a", unruly().limit(Limit::Fuel, 9_000_003)).limit(Limit::Fuel, 9_000_002);
    assert_eq!(fuel(manifest.clone(), &[]).await, 3);
    let manifest = manifest.step("act", options(json!({ "limits": { "fuel": 9_000_004 } })));
    assert_eq!(fuel(manifest.clone(), &[]).await, 4);
    assert_eq!(fuel(manifest.clone().force_limit(Limit::Fuel, 9_000_005), &[]).await, 5);
    assert_eq!(fuel(manifest, &[(Limit::Fuel, 9_000_006)]).await, 6);
}

// One thread: the quick run gets on only if the spinning ones yield.
#[tokio::test]
async fn spinning_runs_do_not_starve_a_quick_one() {
    let probe = Probe::default();
    let engine =
        engine().resource("probe", probe).limit(Limit::Fuel, ENDLESS).limit(Limit::Timeout, ENDLESS).build().unwrap();
    let workflow = engine.load(unruly().resource("probe")).await.unwrap();
    let mut spinning = Vec::new();
    for act in ["spin", "read_clock", "sleep"].repeat(4) {
        spinning.push(workflow.start(json!({ "do": act })).await.unwrap());
    }
    assert_eq!(passes(&workflow, json!({ "do": "call", "path": "probe", "n": 3 }), &[]).await, 3);
    assert_eq!(engine.instances(), 12);
    for run in spinning {
        run.cancel().await.unwrap();
    }
}

#[tokio::test]
async fn a_nan_has_the_same_bits_on_every_machine() {
    assert_eq!(passes(&load(unruly()).await, json!({ "do": "nan" }), &[]).await, 0x7fc0_0000);
}
