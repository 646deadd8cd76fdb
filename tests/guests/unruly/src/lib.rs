//! A step that does what its input says, most of it bad. Where `n` is given, it does that much and then ends well.

mod compute;
mod reach;

use stepwell_sdk::prelude::*;

#[event(start)]
struct Order {
    #[serde(rename = "do")]
    act: String,
    #[serde(default = "endless")]
    n: u64,
    #[serde(default)]
    path: String,
    #[serde(default)]
    value: Value,
}

fn endless() -> u64 {
    u64::MAX
}

#[event]
struct Again {
    left: u64,
    /// Fuel to burn on each turn, roughly.
    work: u64,
}

#[event]
struct Double {}

#[event]
struct Filler {
    text: String,
}

#[event]
enum Next {
    Done(StopEvent),
    Again(Again),
    Double(Vec<Double>),
}

#[step(sends(Filler))]
fn act(ctx: &mut Context, order: Order) -> Result<Next> {
    // No failure may let this through.
    ctx.set("touched", true)?;
    let Order { act, n, path, value } = order;
    let kilobyte = || "x".repeat(1000);
    let result = match act.as_str() {
        "nothing" => Value::Null,
        "fail" => Err(Failure::new("refused", text_or(&value, "it will not")).with_details(json!({ "code": 7 })))?,
        "panic" => compute::outer(&text_or(&value, "it broke")),
        "exit" => std::process::exit(n as i32),
        "cycle" => return Ok(Again { left: n, work: value.as_u64().unwrap_or(0) }.into()),
        "double" => return Ok(Next::Double(vec![Double {}])),
        "crowd" => {
            repeat(n, |_| ctx.send(Filler { text: "crowd".into() }))?;
            return Ok(Next::Double(Vec::new()));
        }
        "big_result" => "x".repeat(n as usize).into(),
        "deep_result" => (0..n).fold(Value::Null, |inner, _| json!([inner])),
        "send" => repeat(n, |_| ctx.send(Filler { text: kilobyte() }))?,
        "publish" => repeat(n, |_| ctx.publish(Filler { text: kilobyte() }))?,
        "write" => repeat(n, |key| ctx.set(key.to_string(), kilobyte()))?,
        "big_state" => json!(ctx.set("big", "x".repeat(n as usize))?),
        "get" => repeat(n, |_| ctx.get::<Value>("missing").map(drop))?,
        "add" => json!(ctx.add("slot", value)?),
        "merge" => json!(ctx.merge("slot", value)?),
        "call" => repeat(n, |_| ctx.call::<Value>(&path, "note", &value).map(drop))?,
        "log" | "log_then_panic" => {
            println!("first line");
            (0..n / 100).for_each(|_| println!("{}", "x".repeat(99)));
            assert!(act == "log", "last words");
            Value::Null
        }
        _ => compute::act(&act, n).map_or_else(|| reach::act(&act, &path, n), Ok)?,
    };
    Ok(StopEvent::new(result).into())
}

fn text_or(value: &Value, otherwise: &str) -> String {
    value.as_str().unwrap_or(otherwise).into()
}

fn repeat(n: u64, one: impl FnMut(u64) -> Result<(), Failure>) -> Result<Value, Failure> {
    (0..n).try_for_each(one).map(|()| n.into())
}

#[step]
fn cycle(Again { left, work }: Again) -> Next {
    compute::act("spin", work);
    if left > 1 { Again { left: left - 1, work }.into() } else { StopEvent::new("done").into() }
}

#[step]
fn double(_: Double) -> Next {
    Next::Double(vec![Double {}; 64])
}

#[step(skip_checks(dead_end))]
fn sink(Filler { text }: Filler) {
    if text == "crowd" {
        compute::act("hoard", 20 << 20);
        compute::act("sleep", u64::MAX);
    }
}

export_steps!(act, cycle, double, sink);
