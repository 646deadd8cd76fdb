//! Workflows that are interrupted, and whose records are looked at.

use std::time::Duration;

use crate::*;

workflows! {
    "counted" => [split, count_then_gate, join],
    "eventful" => [split, work, confirm, join],
    "relay" => [load, relay],
    "sum" => [split, add_up, join],
    "read_after_wait" => [read_after_wait],
    "spin_and_ask" => [spin_forever, ask_meanwhile, stop_with_answer],
}

#[step]
fn count_then_gate(ctx: &mut Context, item: Item) -> Result<Done> {
    ctx.add("count", 1)?;
    note(ctx, item.n)?;
    gate(ctx, item.n)?;
    Ok(Done { n: item.n })
}

/// Fails up to twice, and shows what the resource gave each time.
#[step(retry(attempts = 3, delay = "2ms"))]
fn work(ctx: &mut Context, item: Item) -> Result<B> {
    let attempt = u64::from(ctx.info().attempt);
    let receipt = note(ctx, (item.n, attempt))?;
    ctx.publish(A { n: receipt })?;
    ctx.edit("sum", |sum: &mut u64| *sum += item.n)?;
    if attempt <= item.n % 3 { Err("not yet")? } else { Ok(B { n: item.n }) }
}

#[step(sends(Question), awaits(Reply))]
fn confirm(ctx: &mut Context, b: B) -> Result<Done> {
    ctx.sleep(Duration::from_millis(b.n))?;
    let reply: Reply = ctx.wait(Wait::new().prompt(Question { key: b.n }).matching("key", b.n))?;
    note(ctx, (b.n, "confirmed"))?;
    ctx.add("confirmed", 1)?;
    Ok(Done { n: reply.text.parse()? })
}

#[event]
struct Parcel {
    left: u64,
    text: String,
}

#[event]
enum Relayed {
    Parcel(Parcel),
    Stop(StopEvent),
}

#[step]
fn load(start: StartEvent) -> Result<Parcel> {
    Ok(Parcel { left: start.get("hops")?, text: "é\"\\".repeat(start.get::<usize>("bytes")? / 6) })
}

#[step]
fn relay(Parcel { left, text }: Parcel) -> Relayed {
    if left == 0 { StopEvent::new(text.chars().count()).into() } else { Parcel { left: left - 1, text }.into() }
}

/// Gives the total so far.
#[step(workers = 1)]
fn add_up(ctx: &mut Context, item: Item) -> Result<Done> {
    let total = ctx.get("total")?.unwrap_or(0) + item.n;
    ctx.set("total", total)?;
    Ok(Done { n: total })
}

/// Gives each file that the input lists, or null where it cannot be read.
#[step(asks)]
fn read_after_wait(ctx: &mut Context, start: StartEvent) -> Result<StopEvent> {
    ctx.ask("Read them?")?;
    let read = |name: &String| std::fs::read(format!("/input/{name}")).ok().map(|b| String::from_utf8_lossy(&b).into());
    Ok(StopEvent::new(start.get::<Vec<String>>("files")?.iter().map(read).collect::<Vec<Option<String>>>()))
}

#[step]
fn spin_forever(_: StartEvent) -> StopEvent {
    loop {
        std::hint::black_box(());
    }
}

#[step]
fn ask_meanwhile(_: StartEvent) -> InputRequiredEvent {
    InputRequiredEvent::new("Your name?")
}

#[step]
fn stop_with_answer(answer: HumanResponseEvent) -> StopEvent {
    StopEvent::new(answer.response)
}
