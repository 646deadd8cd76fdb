//! Where events go.

use crate::*;

workflows! {
    "broadcast" => [one_a, left, right, both],
    "targeted" => [send_to, left, right, stop_on_either],
    "silent" => [give_nothing],
    "send_stop" => [send_stop],
    "custom_ends" => [greet],
    "restart" => [count_down],
    "gated" => [split, gated, join],
    "publishing" => [publish],
    "settings" => [echo_settings],
}

#[step]
fn one_a(_: StartEvent) -> A {
    A { n: 1 }
}

#[step]
fn left(ctx: &mut Context, a: A) -> Result<B> {
    note(ctx, "left")?;
    Ok(B { n: a.n })
}

#[step]
fn right(ctx: &mut Context, a: A) -> Result<C> {
    note(ctx, "right")?;
    Ok(C { n: a.n })
}

#[step]
fn both(b: B, c: C) -> StopEvent {
    StopEvent::new(b.n + c.n)
}

#[step(sends(A))]
fn send_to(ctx: &mut Context, start: StartEvent) -> Result<()> {
    Ok(ctx.send_to(&start.get::<String>("step")?, A { n: 1 })?)
}

#[event]
enum Either {
    B(B),
    C(C),
}

#[step]
fn stop_on_either(either: Either) -> StopEvent {
    StopEvent::new(match either {
        Either::B(b) => format!("B{}", b.n),
        Either::C(c) => format!("C{}", c.n),
    })
}

#[step]
fn give_nothing(_: StartEvent) -> Option<StopEvent> {
    None
}

#[step(sends(StopEvent))]
fn send_stop(ctx: &mut Context, _: StartEvent) -> Result<()> {
    Ok(ctx.send(StopEvent::new("sent"))?)
}

#[event(start)]
struct Greet {
    name: String,
    times: Option<usize>,
}

#[event(stop)]
struct Greeting {
    text: String,
}

#[step]
fn greet(greet: Greet) -> Greeting {
    Greeting { text: format!("hello {}", greet.name.repeat(greet.times.unwrap_or(1))) }
}

#[event]
enum Counted {
    Again(StartEvent),
    Done(StopEvent),
}

#[step]
fn count_down(mut start: StartEvent) -> Result<Counted> {
    let n: u64 = start.get("n")?;
    start.fields["n"] = n.saturating_sub(1).into();
    Ok(if n > 0 { start.into() } else { StopEvent::new("zero").into() })
}

#[step]
pub fn gated(ctx: &mut Context, item: Item) -> Result<Done> {
    gate(ctx, item.n)?;
    ctx.add("writes", 1)?;
    Ok(Done { n: item.n })
}

#[step]
fn publish(ctx: &mut Context, _: StartEvent) -> Result<StopEvent> {
    ctx.publish(A { n: 1 })?;
    gate(ctx, "halfway")?;
    ctx.publish(B { n: 2 })?;
    Ok(StopEvent::new(ctx.publish(StopEvent::new("early")).map_err(|refusal| refusal.kind)))
}

#[step]
fn echo_settings(ctx: &mut Context, _: StartEvent) -> Result<StopEvent> {
    let info = ctx.info();
    Ok(StopEvent::new((ctx.settings::<Value>()?, info.run, info.id, info.attempt)))
}
