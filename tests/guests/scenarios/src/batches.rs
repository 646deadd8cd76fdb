//! Fan-outs, and the joins that close them.

use crate::routing::gated;
use crate::*;

workflows! {
    "filtered" => [split, filter, join],
    "nested" => [split, split_item, finish_part, join_parts, join_lists],
    "two_batches" => [two_starts, split_each, gated, join_each, pair_lists],
    "take" => [split, gated, take_two, hold_on],
    "take_nested" => [split, split_item, gated_part, join_parts, first_list, hold_on],
    "mixed" => [mixed, join_a, join_b, pair_lists],
    "only_join" => [join],
    "stray" => [split_or_stray, finish, join],
}

#[step]
fn filter(ctx: &mut Context, item: Item) -> Result<Option<Done>> {
    Ok((!ctx.get::<Vec<u64>>("drop")?.unwrap_or_default().contains(&item.n)).then_some(Done { n: item.n }))
}

#[event]
pub struct List {
    pub numbers: Vec<u64>,
}

#[step]
fn split_item(item: Item) -> Vec<A> {
    (0..item.n).map(|part| A { n: item.n * 10 + part }).collect()
}

#[step]
fn finish_part(part: A) -> Done {
    Done { n: part.n }
}

#[step]
fn gated_part(ctx: &mut Context, part: A) -> Result<Done> {
    gate(ctx, part.n)?;
    Ok(Done { n: part.n })
}

#[step]
fn join_parts(parts: Vec<Done>) -> List {
    List { numbers: numbers(&parts) }
}

#[step]
fn join_lists(lists: Vec<List>) -> StopEvent {
    StopEvent::new(lists.iter().map(|list| &list.numbers).collect::<Vec<_>>())
}

#[step(take = 2)]
fn first_list(lists: Vec<List>) -> Taken {
    Taken { numbers: lists.into_iter().flat_map(|list| list.numbers).collect() }
}

#[step(sends(A))]
fn two_starts(ctx: &mut Context, _: StartEvent) -> Result<()> {
    ctx.send(A { n: 10 })?;
    Ok(ctx.send(A { n: 20 })?)
}

#[step]
fn split_each(a: A) -> Vec<Item> {
    vec![Item { n: a.n }, Item { n: a.n + 1 }]
}

#[step]
fn join_each(all: Vec<Done>) -> List {
    join_parts(all)
}

#[step]
fn pair_lists(first: List, second: List) -> StopEvent {
    let mut lists = [first.numbers, second.numbers];
    lists.sort();
    StopEvent::new(lists)
}

#[event]
struct Taken {
    numbers: Vec<u64>,
}

#[step(take = 2)]
fn take_two(first: Vec<Done>) -> Taken {
    Taken { numbers: numbers(&first) }
}

/// Keeps the run going, so that the test can see what the join cancelled.
#[step]
fn hold_on(ctx: &mut Context, taken: Taken) -> Result<StopEvent> {
    gate(ctx, "end")?;
    Ok(StopEvent::new(taken.numbers))
}

#[event]
enum Mixed {
    A(A),
    B(B),
}

#[step]
fn mixed(_: StartEvent) -> Vec<Mixed> {
    vec![A { n: 1 }.into(), B { n: 2 }.into(), A { n: 3 }.into()]
}

#[step]
fn join_a(all: Vec<A>) -> List {
    List { numbers: all.iter().map(|a| a.n).collect() }
}

#[step]
fn join_b(all: Vec<B>) -> List {
    List { numbers: all.iter().map(|b| b.n).collect() }
}

#[step(sends(Done))]
fn split_or_stray(ctx: &mut Context, _: StartEvent) -> Result<Vec<Item>> {
    ctx.send(Done { n: 9 })?;
    Ok(vec![Item { n: 0 }])
}
