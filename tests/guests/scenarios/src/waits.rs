//! Questions, waits and timers.

use std::collections::hash_map::RandomState;
use std::hash::BuildHasher;
use std::time::{Duration, SystemTime};

use crate::*;

workflows! {
    "item_asks" => [split, ask_about_one, take_reply, join],
    "call_then_wait" => [call_then_wait],
    "keyed" => [split, wait_for_own_key, join],
    "late_wait" => [gate_then_wait],
    "two_approvals" => [approve_twice],
    "two_waits" => [wait_twice],
    "timeout" => [wait_briefly],
    "timer" => [nap],
    "question" => [ask, take_answer],
    "inner_event" => [signal, await_signal],
    "never_signalled" => [never_signal, await_signal],
    "retry_after_wait" => [fail_after_wait],
    "read_then_wait" => [read_then_wait],
    "set_after_wait" => [split, set_after_wait, join],
}

#[event]
enum Asked {
    Question(Question),
    Done(Done),
}

#[step]
fn ask_about_one(item: Item) -> Asked {
    if item.n == 1 { Question { key: item.n }.into() } else { Done { n: item.n }.into() }
}

#[step]
fn take_reply(reply: Reply) -> Result<Done> {
    Ok(Done { n: reply.text.parse()? })
}

fn keyed(key: u64) -> Wait {
    Wait::new().prompt(Question { key }).matching("key", key)
}

#[step(sends(Question), awaits(Reply))]
fn call_then_wait(ctx: &mut Context, _: StartEvent) -> Result<StopEvent> {
    let chance = (SystemTime::now(), RandomState::new().hash_one(0));
    note(ctx, chance)?;
    ctx.publish(A { n: 0 })?;
    ctx.add("before", 1)?;
    let reply: Reply = ctx.wait(keyed(7))?;
    Ok(StopEvent::new((reply.text, chance)))
}

#[step(workers = 1, sends(Question), awaits(Reply))]
fn wait_for_own_key(ctx: &mut Context, item: Item) -> Result<Done> {
    take_reply(ctx.wait(keyed(item.n))?)
}

#[step(sends(Question), awaits(Reply))]
fn gate_then_wait(ctx: &mut Context, start: StartEvent) -> Result<StopEvent> {
    gate(ctx, "wait")?;
    let wait = start.get::<Option<u64>>("key")?.map_or_else(Wait::new, keyed);
    Ok(StopEvent::new(ctx.wait::<Reply>(wait)?.text))
}

#[step(asks)]
fn approve_twice(ctx: &mut Context, _: StartEvent) -> Result<StopEvent> {
    Ok(StopEvent::new([ctx.approve("Deploy?")?, ctx.approve("Delete the old one?")?]))
}

#[step(awaits(Reply))]
fn wait_twice(ctx: &mut Context, _: StartEvent) -> Result<StopEvent> {
    Ok(StopEvent::new([ctx.wait::<Reply>(Wait::new())?.text, ctx.wait::<Reply>(Wait::new())?.text]))
}

#[step(sends(Question), awaits(Reply))]
fn wait_briefly(ctx: &mut Context, start: StartEvent) -> Result<StopEvent> {
    let reply: Option<Reply> = ctx.wait_at_most(Duration::from_millis(start.get("millis")?), keyed(1))?;
    Ok(StopEvent::new(reply.map_or("nobody".into(), |reply| reply.text)))
}

#[step]
fn nap(ctx: &mut Context, start: StartEvent) -> Result<StopEvent> {
    let before = SystemTime::now();
    ctx.sleep(Duration::from_millis(start.get("millis")?))?;
    Ok(StopEvent::new(before.elapsed()?.as_millis()))
}

#[step]
fn ask(ctx: &mut Context, start: StartEvent) -> Result<InputRequiredEvent> {
    ctx.add("asked", 1)?;
    if let Some(name) = start.get::<Option<String>>("gate")? {
        gate(ctx, name)?;
    }
    Ok(InputRequiredEvent::new("Your name?"))
}

#[step]
fn take_answer(answer: HumanResponseEvent) -> StopEvent {
    StopEvent::new(answer.response)
}

#[step(sends(Question), awaits(Reply))]
fn set_after_wait(ctx: &mut Context, item: Item) -> Result<Done> {
    let mut count: u64 = ctx.get("count")?.unwrap_or(0);
    if ctx.wait::<Reply>(keyed(item.n))?.text == "read again" {
        count = ctx.get("count")?.unwrap_or(0);
    }
    ctx.set("count", count + 1)?;
    Ok(Done { n: item.n })
}

#[step]
fn signal(ctx: &mut Context, _: StartEvent) -> Result<A> {
    gate(ctx, "signal")?;
    Ok(A { n: 5 })
}

#[step]
fn never_signal(_: StartEvent) -> Option<A> {
    None
}

#[step(awaits(A))]
fn await_signal(ctx: &mut Context, _: StartEvent) -> Result<StopEvent> {
    gate(ctx, "await")?;
    Ok(StopEvent::new(ctx.wait::<A>(Wait::new())?.n))
}

#[step(asks, retry(attempts = 2))]
fn fail_after_wait(ctx: &mut Context, _: StartEvent) -> Result<StopEvent> {
    note(ctx, "before")?;
    ctx.add("before", 1)?;
    let answer = ctx.ask("Go on?")?;
    ctx.add("after", 1)?;
    if note(ctx, "after")? == 1 { Err("not yet")? } else { Ok(StopEvent::new(answer)) }
}

#[step(asks)]
fn read_then_wait(ctx: &mut Context, _: StartEvent) -> Result<StopEvent> {
    let plan = std::fs::read_to_string("/input/plan.txt")?;
    Ok(StopEvent::new((ctx.approve("Apply the plan?")?, plan)))
}
