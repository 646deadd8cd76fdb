//! Transactions, conflicts and the changes that cannot conflict.

use std::collections::hash_map::RandomState;
use std::hash::BuildHasher;
use std::time::SystemTime;

use crate::*;

workflows! {
    "third_time" => [third_time, count_a],
    "increments" => [split, increment, join],
    "increments_told" => [split, increment_and_tell, join],
    "same_action" => [split, act_then_increment, join],
    "commuting" => [split, commute, join],
    "held_back" => [begin_both, hold, write_meanwhile, both_done],
    "typed_state" => [set_count; state = Tally],
}

#[step(sends(A), retry(attempts = 3))]
fn third_time(ctx: &mut Context, _: StartEvent) -> Result<()> {
    ctx.send(A { n: ctx.info().attempt.into() })?;
    ctx.add("writes", 1)?;
    if note(ctx, "attempt")? < 3 { Err("not yet")? } else { Ok(()) }
}

#[step]
fn count_a(a: A) -> StopEvent {
    StopEvent::new(a.n)
}

#[step]
fn increment(ctx: &mut Context, item: Item) -> Result<Done> {
    ctx.edit("count", |count: &mut u64| *count += 1)?;
    Ok(Done { n: item.n })
}

#[step]
fn increment_and_tell(ctx: &mut Context, item: Item) -> Result<Done> {
    let count = ctx.get::<u64>("count")?.unwrap_or(0);
    note(ctx, (item.n, count))?;
    gate(ctx, "write")?;
    ctx.set("count", count + 1)?;
    Ok(Done { n: item.n })
}

/// What it passes to the resource depends on the clock and on chance, but not on the state.
#[step]
fn act_then_increment(ctx: &mut Context, item: Item) -> Result<Done> {
    let count = ctx.get::<u64>("count")?.unwrap_or(0);
    ctx.publish(A { n: item.n })?;
    note(ctx, (item.n, SystemTime::now(), RandomState::new().hash_one(0)))?;
    gate(ctx, "write")?;
    ctx.set("count", count + 1)?;
    Ok(Done { n: item.n })
}

#[step]
fn commute(ctx: &mut Context, item: Item) -> Result<Done> {
    ctx.add(["totals", "sum"], item.n)?;
    ctx.append("seen", item.n)?;
    ctx.merge("squares", json!({ item.n.to_string(): item.n * item.n }))?;
    ctx.set("a.b", "one key")?;
    ctx.delete("gone")?;
    gate(ctx, "commit")?;
    Ok(Done { n: ctx.get(["squares".into(), item.n.to_string()])?.unwrap_or(u64::MAX) })
}

#[step]
fn begin_both(_: StartEvent) -> A {
    A { n: 0 }
}

#[step(exclusive)]
fn hold(ctx: &mut Context, _: A) -> Result<B> {
    gate(ctx, "hold")?;
    let n = ctx.get("count")?.unwrap_or(0);
    ctx.set("count", n + 1)?;
    Ok(B { n })
}

#[step]
fn write_meanwhile(ctx: &mut Context, _: A) -> Result<C> {
    ctx.add("count", 10)?;
    Ok(C { n: note(ctx, "written")? })
}

#[step]
fn both_done(b: B, _: C) -> StopEvent {
    StopEvent::new(b.n)
}

#[data]
struct Tally {
    count: Option<u32>,
}

#[step]
fn set_count(ctx: &mut Context, start: StartEvent) -> Result<StopEvent> {
    ctx.set("count", start.get::<Value>("count")?)?;
    Ok(StopEvent::default())
}
