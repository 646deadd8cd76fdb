//! Retries, error handlers and endings.

use crate::*;

workflows! {
    "flaky" => [split, flaky, join],
    "handled" => [split, flaky, replace_or_drop, fallback, join],
    "always_fails" => [always_fail],
    "loops_back" => [always_fail, loop_back],
    "join_handled" => [split, finish, failing_join, report_failure],
    "beside_spin" => [begin, spin, end_as_told],
}

/// Item 1 fails as many times as the state's `failures`.
#[step]
fn flaky(ctx: &mut Context, item: Item) -> Result<Done> {
    let attempt = note(ctx, item.n)?;
    if item.n == ctx.get("failing")?.unwrap_or(1) && attempt <= ctx.get("failures")?.unwrap_or(0) {
        Err(Failure::new("flaky", format!("item {} failed", item.n)))?;
    }
    Ok(Done { n: item.n })
}

#[step(catches(flaky))]
fn replace_or_drop(ctx: &mut Context, failed: StepFailedEvent) -> Result<Option<Done>> {
    let item: Item = failed.input[0].get().ok_or("the input is no item")?;
    Ok(ctx.get::<u64>("substitute")?.map(|base| Done { n: base + item.n }))
}

#[step]
fn fallback(_: StepFailedEvent) -> StopEvent {
    StopEvent::new("the fallback ran")
}

#[step]
fn always_fail(ctx: &mut Context, start: StartEvent) -> Result<StopEvent> {
    note(ctx, "attempt")?;
    let failure = Failure::new("busy", "it is busy");
    match start.get::<Option<String>>("how")?.as_deref() {
        Some("panic") => panic!("it broke"),
        Some("permanent") => Err(failure.permanent())?,
        _ => Err(failure)?,
    }
}

#[step(max_recoveries = 2)]
fn loop_back(ctx: &mut Context, failed: StepFailedEvent) -> Result<StartEvent> {
    note(ctx, (failed.step, failed.cause, failed.kind, failed.attempts))?;
    Ok(StartEvent::default())
}

#[step]
fn failing_join(_: Vec<Done>) -> Result<StopEvent> {
    Err("the join failed")?
}

#[step]
fn report_failure(failed: StepFailedEvent) -> StopEvent {
    StopEvent::new((failed.message, failed.input.len()))
}

#[event]
struct Begun {
    end: String,
}

#[step]
fn begin(start: StartEvent) -> Result<Begun> {
    Ok(Begun { end: start.get("end")? })
}

#[step]
fn spin(ctx: &mut Context, _: Begun) -> Result<StopEvent> {
    ctx.set("spun", true)?;
    note(ctx, "spinning")?;
    loop {
        std::hint::black_box(());
    }
}

#[step]
fn end_as_told(ctx: &mut Context, begun: Begun) -> Result<StopEvent> {
    gate(ctx, "end")?;
    if begun.end == "stop" { Ok(StopEvent::new("stopped")) } else { Err("it failed")? }
}
