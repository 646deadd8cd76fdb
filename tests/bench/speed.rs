//! The headline table: Stepwell beside its peers, beside a bare wasmtime call, and beside itself.

use std::process::Command;
use std::time::Instant;

use anyhow::{Result, bail, ensure};
use serde_json::json;
use stepwell::{Component, Manifest};
use stepwell_tests::{engine, guest, scratch};

use crate::bare::Bare;
use crate::extism::Extism;
use crate::measure::{in_turns, median, per_second, time};
use crate::peers::{PEERS, Python, output, stepwell};
use crate::scenarios::{Bench, LARGE, SMALL};
use crate::table::{Line, Unit};

/// The parts of the table. Each can be run alone.
pub const PARTS: [&str; 10] =
    ["loop", "state", "runs", "fanout", "wide", "payload", "durable", "isolated", "process", "workers"];

pub async fn table(parts: &[&'static str]) -> Result<()> {
    println!("{}", Line::HEADING);
    for &part in parts {
        let lines = match part {
            "wide" => vec![wide().await?],
            "isolated" => vec![isolated().await?],
            "process" => vec![process().await?],
            "workers" => vec![workers().await?],
            scenario => beside_peers(scenario).await?,
        };
        lines.iter().for_each(|line| println!("{line}"));
    }
    Ok(())
}

async fn beside_peers(name: &'static str) -> Result<Vec<Line>> {
    // Each side gets about a second of work. The peers' fan-out is not linear, so there the width must be the same.
    let (scenario, ours, repeats, theirs, unit) = match name {
        "loop" | "state" => (name, 60_000, 1, 3_000, "calls"),
        "payload" => (name, 3_000, 1, 3_000, "calls"),
        "fanout" => (name, 1_000, 50, 1_000, "items"),
        "runs" => (name, 30_000, 1, 1_000, "runs"),
        "durable" => ("runs", 20_000, 1, 200, "runs"),
        _ => bail!("there is no scenario `{name}`"),
    };
    let (bench, _folder) = match name {
        "durable" => crate::durable::stored().await.map(|(bench, folder)| (bench, Some(folder)))?,
        _ => (Bench::new(engine()).await?, None),
    };
    let bare = matches!(name, "loop" | "payload").then(|| Bare::new(&guest("bench"), "")).transpose();
    let bare = bare.map_err(|error| anyhow::anyhow!("{error:?}"))?;
    let (python, size) = (Python::install(), if name == "payload" { LARGE } else { SMALL });
    bench.run(scenario, 100).await?;
    let [stepwell, floor, llamaindex, langgraph] = in_turns(async || {
        let work = async {
            for _ in 0..repeats {
                bench.run(scenario, ours).await?;
            }
            Ok(())
        };
        let stepwell = per_second(ours * repeats, work).await?;
        let floor = match &bare {
            Some(bare) => per_second(ours, async { bare.hops(ours, size) }).await?,
            None => f64::NAN,
        };
        let [llamaindex, langgraph] = PEERS.map(|peer| python.measure(peer, name, theirs, "per_second"));
        Ok([stepwell, floor, llamaindex?, langgraph?])
    })
    .await?;
    let peers = [("LlamaIndex", llamaindex), ("LangGraph", langgraph)];
    let peers = Line::against(name, Unit::PerSecond(unit), stepwell, &peers);
    let floor = bare.map(|_| Line::cost(name, Unit::Micros, 1.0 / stepwell, ("bare wasmtime", 1.0 / floor)));
    Ok([peers].into_iter().chain(floor).collect())
}

/// An item among 100,000, beside one among 1,000.
async fn wide() -> Result<Line> {
    let bench = Bench::new(engine()).await?;
    let item = async |width| anyhow::Ok(time(bench.run("fanout", width)).await?.as_secs_f64() / width as f64);
    let [narrow, wide] = in_turns(async || {
        let mut narrow = Vec::new();
        for _ in 0..20 {
            narrow.push(item(1_000).await?);
        }
        Ok([median(narrow), item(100_000).await?])
    })
    .await?;
    Ok(Line::cost("wide", Unit::Micros, wide, ("among 1,000", narrow)))
}

/// A call of `loop`, with its routing and its limits, beside a call of a new Extism plugin.
async fn isolated() -> Result<Line> {
    const CALLS: u64 = 60_000;
    let (bench, extism) = (Bench::new(engine()).await?, Extism::build()?);
    bench.run("loop", 100).await?;
    let round = async || Ok([1.0 / per_second(CALLS, bench.run("loop", CALLS)).await?, extism.call(3_000)?]);
    let [ours, theirs] = in_turns(round).await?;
    Ok(Line::against("isolated", Unit::Micros, ours, &[("Extism", theirs)]))
}

/// One run of three steps as a whole process. Ours is stored where runs are by default; the peer's is not stored.
async fn process() -> Result<Line> {
    let (mut ours, mut theirs) = (Command::new(stepwell()?), Python::install().script("peer_process.py"));
    let (home, input) = (tempfile::tempdir_in(scratch(""))?, json!({ "scenario": "chain", "n": 0, "size": SMALL }));
    ours.env("STEPWELL_CACHE", scratch("cache")).env("XDG_DATA_HOME", home.path()).env_remove("STEPWELL_STORE");
    ours.arg("run").arg(guest("bench")).args(["--input", &input.to_string()]);
    let whole = |command: &mut Command, times| {
        let once = |_| {
            let (began, printed) = (Instant::now(), output(command)?);
            ensure!(printed.trim_ascii() == b"3", "wrong result: {}", printed.escape_ascii());
            Ok(began.elapsed().as_secs_f64())
        };
        (0..times).map(once).collect::<Result<_>>().map(median)
    };
    whole(&mut ours, 1).and(whole(&mut theirs, 1))?;
    ensure!(home.path().join("stepwell/runs.db").exists(), "the run was not stored");
    let [ours, theirs] = in_turns(async || Ok([whole(&mut ours, 21)?, whole(&mut theirs, 3)?])).await?;
    Ok(Line::against("process", Unit::Millis, ours, &[("LlamaIndex", theirs)]))
}

/// A step that counts the primes below 100,000, with two workers and with one.
async fn workers() -> Result<Line> {
    const ITEMS: u64 = 100;
    const PRIMES: u64 = 9_592;
    let engine = engine().build()?;
    let load = async |workers: u32| {
        let options = serde_json::from_value(json!({ "workers": workers }))?;
        anyhow::Ok(
            engine.load(Manifest::from(Component::from_path(guest("bench"))).step("count_primes", options)).await?,
        )
    };
    let count = async |workflow: &stepwell::Workflow| {
        let run = workflow.start(json!({ "scenario": "compute", "n": ITEMS, "size": SMALL })).await?;
        let result: u64 = run.finish().await?.output()?;
        ensure!(result == ITEMS * PRIMES, "wrong result: {result}");
        Ok(())
    };
    let (two, one) = (load(2).await?, load(1).await?);
    let round = async || Ok([per_second(ITEMS, count(&two)).await?, per_second(ITEMS, count(&one)).await?]);
    let [two, one] = in_turns(round).await?;
    Ok(Line::against("workers", Unit::PerSecond("calls"), two, &[("one worker", one)]))
}
