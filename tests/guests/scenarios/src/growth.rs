//! The workflow of the benchmark `growth`: `items` items, which each do one `job` for `each` times.

use std::collections::BTreeMap;

use crate::*;

workflows! {
    "growth" => [spread, work, pair, gather, nest, part, unnest, echo, total],
    "typed_growth" => [spread, work, pair, gather, nest, part, unnest, echo, total; state = Books],
}

numbered!(Nest, Part, Piece, Ping, Pong, Single);

#[event]
struct Task {
    job: String,
    n: u64,
    each: u64,
}

#[data]
struct Books {
    map: BTreeMap<String, u64>,
    list: Vec<u64>,
    count: u64,
}

#[step]
fn spread(start: StartEvent) -> Result<Vec<Task>> {
    let (job, each): (String, _) = (start.get("job")?, start.get("each")?);
    Ok((0..start.get("items")?).map(|n| Task { job: job.clone(), n, each }).collect())
}

#[step(sends(A, B, Nest, Single, Ping, Question), awaits(Reply, Pong), retry(attempts = 3))]
fn work(ctx: &mut Context, Task { job, n, each }: Task) -> Result<Option<Done>> {
    match &*job {
        "nest" => ctx.send(Nest { n: each })?,
        "collect" => (0..2).try_for_each(|_| ctx.send(Single { n }))?,
        "pair" => ctx.send(A { n }).and_then(|()| ctx.send(B { n }))?,
        _ => {
            (0..each).try_for_each(|turn| do_once(ctx, &job, n * each + turn))?;
            if job == "recall" {
                ctx.sleep(std::time::Duration::ZERO)?;
            }
            return Ok(Some(Done { n: each }));
        }
    }
    Ok(None)
}

fn do_once(ctx: &mut Context, job: &str, n: u64) -> Result<()> {
    let (child, question) = (|job| json!({ "job": job, "items": 1, "each": 1 }), Question { key: n });
    match job {
        "set" => ctx.set(["map".into(), n.to_string()], 1)?,
        "append" => ctx.append("list", n)?,
        "delete" => ctx.delete(["map".into(), n.to_string()])?,
        "count" => ctx.add("count", 1).and_then(|()| ctx.get::<u64>("count")).map(drop)?,
        "edit" => ctx.edit("count", |count: &mut u64| *count += 1).map(drop)?,
        "call" | "recall" => ctx.call::<u64>("echo", "echo", n).map(drop)?,
        "child" => ctx.call::<u64>("child", "run", child("nothing")).map(drop)?,
        "child_asks" => ctx.call::<u64>("child", "run", child("ask")).map(drop)?,
        "publish" => ctx.publish(A { n })?,
        "ask" => ctx.wait::<Reply>(Wait::new().prompt(question).matching("key", n)).map(drop)?,
        "ask_unkeyed" => ctx.wait::<Reply>(Wait::new().prompt(question)).map(drop)?,
        "signal" => ctx.send(Ping { n }).and_then(|()| ctx.wait::<Pong>(Wait::new())).map(drop)?,
        "retry" if ctx.info().attempt < 3 => Err("not yet")?,
        _ => {}
    }
    Ok(())
}

#[step]
fn pair(a: A, b: B) -> Done {
    Done { n: (a.n == b.n).into() }
}

#[step]
fn gather(ctx: &mut Context, single: Single) -> Result<Option<Done>> {
    Ok(ctx.collect_in::<Single>(&single.n.to_string(), &["Single", "Single"])?.map(|_| Done { n: 1 }))
}

#[step]
fn nest(nest: Nest) -> Vec<Part> {
    (0..nest.n).map(|_| Part { n: 1 }).collect()
}

#[step]
fn part(part: Part) -> Piece {
    Piece { n: part.n }
}

#[step]
fn unnest(pieces: Vec<Piece>) -> Done {
    Done { n: pieces.iter().map(|piece| piece.n).sum() }
}

#[event]
enum Echoed {
    Again(Ping),
    Pong(Pong),
}

/// Odd items go to the back of the queue, so that waits end out of order.
#[step(workers = 1)]
fn echo(Ping { n }: Ping) -> Echoed {
    if n % 2 == 1 { Ping { n: 0 }.into() } else { Pong { n }.into() }
}

#[step]
fn total(all: Vec<Done>) -> StopEvent {
    StopEvent::new(numbers(&all).iter().sum::<u64>())
}
