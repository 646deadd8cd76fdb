//! `all` joins and `collect`.

use crate::*;

workflows! {
    "halves" => [split, first_half, second_half, meet, join],
    "lone_half" => [split, first_half, second_half_of_even, meet, join],
    "pairs" => [feed_five, pair_up, two_pairs],
    "half_filled" => [feed, needs_both],
    "collect_aab" => [feed, collect_aab],
    "collect_ab" => [feed, collect_ab, two_pairs],
    "collect_eight" => [split, collect_eight],
    "collect_retried" => [feed, collect_then_fail_once],
    "collect_in_items" => [split, send_halves, collect_halves, join],
}

#[step]
fn first_half(item: Item) -> A {
    A { n: item.n }
}

#[step]
fn second_half(ctx: &mut Context, item: Item) -> Result<B> {
    gate(ctx, item.n)?;
    Ok(B { n: item.n })
}

#[step]
fn second_half_of_even(item: Item) -> Option<B> {
    item.n.is_multiple_of(2).then_some(B { n: item.n })
}

#[step]
fn meet(a: A, b: B) -> Done {
    Done { n: a.n * 10 + b.n }
}

#[event]
enum Fed {
    A(A),
    B(B),
}

impl Fed {
    fn name(&self) -> String {
        match self {
            Self::A(a) => format!("A{}", a.n),
            Self::B(b) => format!("B{}", b.n),
        }
    }
}

/// Sends an event for each letter of the input's `order`, numbered by its place.
#[step(sends(Fed))]
fn feed(ctx: &mut Context, start: StartEvent) -> Result<()> {
    for (n, letter) in (0..).zip(start.get::<String>("order")?.chars()) {
        ctx.send(if letter == 'A' { Fed::A(A { n }) } else { Fed::B(B { n }) })?;
    }
    Ok(())
}

#[event]
struct Pair {
    of: (u64, u64),
}

#[step(sends(A))]
fn feed_five(ctx: &mut Context, _: StartEvent) -> Result<(), Failure> {
    (0..5).try_for_each(|n| ctx.send(A { n }))
}

#[step(workers = 1)]
fn pair_up(first: A, second: A) -> Pair {
    Pair { of: (first.n, second.n) }
}

#[step]
fn two_pairs(first: Pair, second: Pair) -> StopEvent {
    StopEvent::new([first.of, second.of])
}

#[step]
fn needs_both(a: A, b: B) -> StopEvent {
    StopEvent::new((a.n, b.n))
}

#[step(workers = 1)]
fn collect_aab(ctx: &mut Context, _: Fed) -> Result<Option<StopEvent>> {
    let set = ctx.collect_in::<Fed>("mine", &["A", "A", "B"])?;
    Ok(set.map(|set| StopEvent::new(set.iter().map(Fed::name).collect::<Vec<_>>())))
}

#[step(workers = 1)]
fn collect_ab(ctx: &mut Context, _: Fed) -> Result<Option<Pair>> {
    Ok(ctx.collect::<(A, B)>()?.map(|(a, b)| Pair { of: (a.n, b.n) }))
}

#[step]
fn collect_eight(ctx: &mut Context, item: Item) -> Result<Option<StopEvent>> {
    note(ctx, item.n)?;
    Ok(ctx.collect_many::<Item>(8)?.map(|items| StopEvent::new(items.iter().map(|item| 1 << item.n).sum::<u64>())))
}

#[step(workers = 1, retry(attempts = 2))]
fn collect_then_fail_once(ctx: &mut Context, _: Fed) -> Result<Option<StopEvent>> {
    let set = ctx.collect::<(A, B)>()?;
    if ctx.info().attempt == 1 {
        Err("not yet")?;
    }
    Ok(set.map(|(a, b)| StopEvent::new((a.n, b.n))))
}

#[step(sends(Fed))]
fn send_halves(ctx: &mut Context, item: Item) -> Result<()> {
    ctx.send(A { n: item.n })?;
    Ok(ctx.send(B { n: item.n })?)
}

#[step]
fn collect_halves(ctx: &mut Context, half: Fed) -> Result<Option<Done>> {
    let (Fed::A(A { n }) | Fed::B(B { n })) = half;
    Ok(ctx.collect_in::<Fed>(&n.to_string(), &["A", "B"])?.map(|_| Done { n }))
}
