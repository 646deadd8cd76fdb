//! What one unit of each feature of a run costs, at a usual size and at ten times it.
//!
//! The figures are the process's processor time, so waiting for a timer or the disk is not in them. `GROWTH` may hold
//! words that a line must have, such as `rust stored`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value, json};
use stepwell::store::Sqlite;
use stepwell::{Answer, Component, Engine, Item, Language, Methods, Run, Workflow};
use stepwell_tests::{engine, guest, root, scratch};

/// How the units are spread over calls.
#[derive(Clone, Copy)]
enum Spread {
    /// An item for each, with this many workers.
    Items(u32),
    OneCall,
    /// This many in each item, with a worker for every item.
    Groups(u64),
}
use Spread::{Groups, Items, OneCall};

/// A name, the guests' job, and the usual number of units in Rust. The state has a key and a list item for each unit.
const CASES: &[(&str, &str, Spread, u64)] = &[
    ("set a key", "set", Items(4), 1_000),
    ("set a key, typed", "set", Items(4), 1_000),
    ("append, typed", "append", Items(4), 1_000),
    ("delete a key", "delete", Items(4), 1_000),
    ("delete in one call", "delete", OneCall, 2_000),
    ("add and read in one call", "count", OneCall, 500),
    ("contended key", "edit", Items(4), 1_000),
    ("contended key, 64 workers", "edit", Items(64), 1_000),
    ("all join", "pair", Items(4), 1_000),
    ("collect", "collect", Items(4), 1_000),
    ("wide batch", "nothing", Groups(1), 1_000),
    ("nested batches", "nest", Groups(10), 1_000),
    ("resource calls in one call", "call", OneCall, 1_000),
    ("resource calls, replayed", "recall", OneCall, 1_000),
    ("resource calls, wide", "call", Groups(5), 1_000),
    ("waits in one call", "signal", OneCall, 50),
    ("waits for a step", "signal", Items(64), 1_000),
    ("keyed questions", "ask", Items(4), 500),
    ("questions, one at a time", "ask", Items(4), 100),
    ("early answers", "ask", Items(1), 500),
    ("unkeyed questions", "ask_unkeyed", Items(4), 500),
    ("publishes in one call", "publish", OneCall, 2_000),
    ("retries", "retry", Items(4), 1_000),
    ("children", "child", Items(64), 200),
    ("children in one call", "child", OneCall, 50),
    ("children that ask", "child_asks", Items(64), 200),
];

pub async fn growth() -> Result<()> {
    let (folder, scripts) = (tempfile::tempdir_in(scratch(""))?, root().join("tests/bench/guests"));
    let words = std::env::var("GROWTH").unwrap_or_default();
    let is_wanted = |line: &str| words.split_whitespace().all(|word| line.contains(word));
    // An interpreter's call is slower, so it gets fewer units.
    let guests: [(_, PathBuf, _); 3] = [
        ("rust", guest("scenarios"), 1),
        ("js", scripts.join("growth.js"), 10),
        ("python", scripts.join("growth.py"), 50),
    ];
    for place in ["memory", "stored"] {
        let builder = engine().resource("echo", Methods::new().on("echo", async |n: u64| Ok::<_, String>(n)));
        let engine = if place == "stored" { builder.store(Sqlite::open(&folder)?) } else { builder }.build()?;
        for (language, path, fewer) in &guests {
            for &(name, job, spread, units) in CASES {
                let line = format!("{language:6} {place} {name:27}");
                if is_wanted(&line) {
                    let workflow = load(&engine, folder.path(), path, name.ends_with("typed"), spread).await?;
                    let work = async |units| run(&workflow, name, job, spread, units).await;
                    compare(&line, (units / fewer).max(10), work).await?;
                }
            }
        }
        let line = format!("js     {place} {:27}", "a chain of steps, loaded");
        if is_wanted(&line) {
            compare(&line, 50, async |steps| chain(&engine, steps).await.map(drop)).await?;
            let chains = [chain(&engine, 50).await?, chain(&engine, 500).await?];
            let work = async |steps| finish(&chains[usize::from(steps > 50)].start(json!({})).await?, steps).await;
            compare(&format!("js     {place} {:27}", "a chain of steps, run"), 50, work).await?;
        }
    }
    Ok(())
}

async fn compare(line: &str, units: u64, work: impl AsyncFn(u64) -> Result<()>) -> Result<()> {
    let mut micros = Vec::new();
    // The first only warms up.
    for units in [units, units, units * 10] {
        let before = processor_micros()?;
        work(units).await.context(line.to_owned())?;
        micros.push((processor_micros()? - before) / units as f64);
    }
    let (usual, large) = (micros[1], micros[2]);
    let ratio = large / usual;
    println!("growth   {line} {usual:7.1} µs among {units:4}, {large:7.1} µs among ten times that: {ratio:4.1} times");
    Ok(())
}

fn processor_micros() -> Result<f64> {
    let nanos = |task: std::io::Result<std::fs::DirEntry>| {
        std::fs::read_to_string(task.ok()?.path().join("schedstat")).ok()?.split(' ').next()?.parse::<f64>().ok()
    };
    Ok(std::fs::read_dir("/proc/self/task")?.filter_map(nanos).sum::<f64>() / 1e3)
}

/// The guest as a workflow that is its own child.
async fn load(engine: &Engine, folder: &Path, guest: &Path, typed: bool, spread: Spread) -> Result<Workflow> {
    let workers = if let Items(workers) = spread { workers } else { 10_000 };
    let workflow = if typed { "typed_growth" } else { "growth" };
    let manifest = format!(
        r#"name = "growth"
           resources.child = {{ kind = "workflow", path = "." }}
           steps.work.workers = {workers}
           [components.growth]
           path = {guest:?}
           resources = ["echo", "child"]
           settings.workflow = "{workflow}""#
    );
    std::fs::write(folder.join("stepwell.toml"), manifest)?;
    Ok(engine.load(stepwell::Manifest::open(folder)?).await?)
}

async fn run(workflow: &Workflow, name: &str, job: &str, spread: Spread, units: u64) -> Result<()> {
    let each = match spread {
        Items(_) => 1,
        OneCall => units,
        Groups(each) => each,
    };
    let size = if ["set", "append", "delete"].contains(&job) { units } else { 0 };
    let map: Map<_, _> = (0..size).map(|n| (n.to_string(), 0.into())).collect();
    let state = json!({ "map": map, "list": Vec::from_iter(0..size), "count": 0 });
    let run = workflow.start(json!({ "job": job, "items": units / each, "each": each })).state(state).await?;
    let reply = |key: &Value| Answer::new("Reply", json!({ "key": key, "text": "yes" }));
    if name == "early answers" {
        futures_util::future::try_join_all((0..units).rev().map(|key| run.send(reply(&key.into())))).await?;
    } else if name == "questions, one at a time" {
        run.idle().await?;
        for key in 0..units {
            run.send(reply(&key.into())).await?;
            // Long enough for a stored run to be given up.
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
    } else if job.contains("ask") {
        let requests = run.idle().await?.requests;
        ensure!(requests.len() as u64 == units, "{} requests", requests.len());
        // Newest first, and with someone waiting to be told of the end.
        let answers = requests.iter().rev().map(async |request| {
            let question: Value = request.payload.as_ref().context("no question")?.parse()?;
            Ok(run.send(reply(&question["key"]).to(&request.id)).await?)
        });
        tokio::try_join!(futures_util::future::try_join_all(answers), finish(&run, units))?;
    }
    finish(&run, units).await?;

    let (state, mut events, mut published) = (run.state().await?, run.events(), 0);
    while let Some(entry) = events.next().await.filter(|_| job == "publish") {
        published += u64::from(matches!(entry.item, Item::Published { .. }));
    }
    let map = state["map"].as_object().context("no map")?;
    let done = match job {
        "set" => map.values().filter_map(Value::as_u64).sum(),
        "append" => state["list"].as_array().map_or(0, Vec::len) as u64 - units,
        "delete" => units - map.len() as u64,
        "count" | "edit" => state["count"].as_u64().unwrap_or(0),
        "publish" => published,
        _ => units,
    };
    ensure!(done == units, "{done} of {units} were done");
    Ok(())
}

async fn finish(run: &Run, expected: u64) -> Result<()> {
    let result: u64 = run.finish().await?.output()?;
    ensure!(result == expected, "wrong result: {result}");
    Ok(())
}

/// A workflow whose steps each add one and pass it on.
async fn chain(engine: &Engine, steps: u64) -> Result<Workflow> {
    let script = format!(
        r#"import {{ StartEvent, StopEvent, event, step, t }} from "stepwell";
           const links = Array.from({{ length: {steps} - 1 }}, (_, n) => event(`E${{n}}`, {{ result: t.integer }}));
           const kinds = [StartEvent, ...links, StopEvent];
           const link = (emits, n) => step({{ takes: kinds[n], emits }}, (last) => new emits({{ result: (last.result ?? 0) + 1 }}));
           export default {{ steps: Object.fromEntries(kinds.slice(1).map((kind, n) => [`s${{n}}`, link(kind, n)])) }};"#
    );
    Ok(engine.load(Component::from_script(Language::JavaScript, "chain", script)).await?)
}
