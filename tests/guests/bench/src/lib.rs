//! The scenarios of `tests/bench/peers.py`, as one workflow whose input picks the scenario.

use stepwell_sdk::prelude::*;

#[data]
#[serde(rename_all = "snake_case")]
enum Scenario {
    Loop,
    State,
    Chain,
    Fanout,
    Ask,
    LoopThenAsk,
    Call,
    Compute,
}

#[event(start)]
struct Begin {
    scenario: Scenario,
    n: u64,
    /// The length of the text that each event carries.
    size: usize,
}

macro_rules! messages {
    ($($kind:ident),+) => {$(
        #[event]
        struct $kind {
            value: u64,
            body: String,
        }
    )+};
}
messages!(Hop, HopToAsk, CountedHop, First, Second, Item, Worked, Call, Below);

#[event]
enum Begun {
    Hop(Hop),
    CountedHop(CountedHop),
    First(First),
    Items(Vec<Item>),
    Ask(InputRequiredEvent),
    HopToAsk(HopToAsk),
    Call(Call),
    Bounds(Vec<Below>),
}

#[step]
fn begin(Begin { scenario, n, size }: Begin) -> Begun {
    let body = "x".repeat(size);
    match scenario {
        Scenario::Loop => Hop { value: n, body }.into(),
        Scenario::State => CountedHop { value: n, body }.into(),
        Scenario::Chain => First { value: 1, body }.into(),
        Scenario::Fanout => Begun::Items((0..n).map(|value| Item { value, body: body.clone() }).collect()),
        Scenario::Ask => InputRequiredEvent::new(body).into(),
        Scenario::LoopThenAsk => HopToAsk { value: n, body }.into(),
        Scenario::Call => Call { value: n, body }.into(),
        Scenario::Compute => Begun::Bounds((0..n).map(|_| Below { value: 100_000, body: body.clone() }).collect()),
    }
}

#[event]
enum Hopped {
    Again(Hop),
    Done(StopEvent),
}

#[step]
fn hop(Hop { value, body }: Hop) -> Hopped {
    if value > 1 { Hop { value: value - 1, body }.into() } else { StopEvent::new((0, body.len())).into() }
}

#[event]
enum Counted {
    Again(CountedHop),
    Done(StopEvent),
}

#[step]
fn counted_hop(ctx: &mut Context, CountedHop { value, body }: CountedHop) -> Result<Counted> {
    let counter = ctx.get::<u64>("counter")?.unwrap_or(0) + 1;
    ctx.set("counter", counter)?;
    Ok(if value > 1 {
        CountedHop { value: value - 1, body }.into()
    } else {
        StopEvent::new((counter, body.len())).into()
    })
}

#[step]
fn two(First { value, body }: First) -> Second {
    Second { value: value + 1, body }
}

#[step]
fn three(second: Second) -> StopEvent {
    StopEvent::new(second.value + 1)
}

#[step]
fn work(Item { value, body }: Item) -> Worked {
    Worked { value: value + 1, body }
}

#[step]
fn count_primes(Below { value, body }: Below) -> Worked {
    let is_prime = |n: &u64| (2..=n.isqrt()).all(|divisor| !n.is_multiple_of(divisor));
    Worked { value: (2..value).filter(is_prime).count() as u64, body }
}

#[step]
fn join(all: Vec<Worked>) -> StopEvent {
    StopEvent::new(all.iter().map(|item| item.value).sum::<u64>())
}

#[event]
enum Nearer {
    Again(HopToAsk),
    Ask(InputRequiredEvent),
}

#[step]
fn hop_to_ask(HopToAsk { value, body }: HopToAsk) -> Nearer {
    if value > 1 { HopToAsk { value: value - 1, body }.into() } else { InputRequiredEvent::new(body).into() }
}

#[step]
fn answer(answer: HumanResponseEvent) -> StopEvent {
    StopEvent::new(answer.response)
}

#[step]
fn call(ctx: &mut Context, call: Call) -> Result<StopEvent> {
    Ok(StopEvent::new(ctx.call::<u64>("slow", "wait", call.value)?))
}

export_steps!(begin, hop, counted_hop, two, three, work, count_primes, join, hop_to_ask, answer, call);
