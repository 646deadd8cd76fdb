//! The same runs on Temporal and on the embedded engine with its store.
//!
//! Temporal is its own development server, on a file and with its default settings, and has two worker processes.

use anyhow::{Result, ensure};
use futures_util::future::try_join_all;
use serde_json::{Value, json};
use stepwell::store::Sqlite;
use stepwell::{Component, Limit, Manifest, Workflow};
use stepwell_temporal::Cluster;
use stepwell_tests::conformance::{options, say, scenario};
use stepwell_tests::temporal::{Recipe, Temporal, Workers};
use stepwell_tests::{Probe, engine, guest, scratch};

use crate::measure::{in_turns, time};

/// One line of the table: `lanes` at once each make `runs` runs, which have `units` of what is measured in all.
struct Row {
    what: &'static str,
    manifest: Manifest,
    input: Value,
    result: Value,
    lanes: u32,
    runs: u32,
    units: u32,
}

fn rows() -> Vec<Row> {
    let bench = Manifest::new("bench").component("steps", Component::from_path(guest("bench")).resource("probe"));
    let row = |what, scenario, n: u32, result| Row {
        what,
        manifest: bench.clone().limit(Limit::RunCalls, 200_000),
        input: json!({ "scenario": scenario, "n": n, "size": 200 }),
        result,
        lanes: 1,
        runs: 1,
        units: n,
    };
    // Each item makes two resource calls.
    let calls = |what, workers: u32, n: u32| Row {
        manifest: scenario("counted").step("count_then_gate", options(json!({ "workers": workers }))),
        input: json!({ "n": n }),
        ..row(what, "", 2 * n, json!((0..n).collect::<Vec<_>>()))
    };
    vec![
        row("a call in a loop of 100,000", "loop", 100_000, json!([0, 200])),
        row("an item in a batch of 10,000", "fanout", 10_000, json!(50_005_000)),
        Row { runs: 30, ..row("a run of three steps, one at a time", "chain", 30, json!(3)) },
        Row { lanes: 64, runs: 5, ..row("the same, 64 at once", "chain", 320, json!(3)) },
        Row { runs: 20, ..row("a run with a question and its answer", "ask", 20, json!("yes")) },
        calls("a resource call, one at a time", 1, 20),
        calls("the same, 64 at once", 64, 320),
    ]
}

pub async fn temporal() -> Result<()> {
    let (server, folder, probe) = (Temporal::on_disk(), tempfile::tempdir_in(scratch(""))?, Probe::default());
    let stored = engine().store(Sqlite::open(&folder)?).resource("probe", probe.clone()).build()?;
    probe.open_all();
    for row in rows() {
        let recipe = Recipe::new(&server, &row.manifest, probe.clone()).await;
        let _workers = Workers::start(env!("CARGO_BIN_EXE_temporal-worker"), &recipe, 2).await;
        let (cluster, workflow) = (recipe.connect().await, stored.load(row.manifest.clone()).await?);
        let round = async || Ok([row.micros(&workflow, Some(&cluster)).await?, row.micros(&workflow, None).await?]);
        let [there, here] = in_turns(round).await?;
        println!("temporal {:38} {there:9.1} µs, embedded {here:7.1} µs: {:.1} times", row.what, there / here);
    }
    Ok(())
}

impl Row {
    async fn micros(&self, workflow: &Workflow, cluster: Option<&Cluster>) -> Result<f64> {
        let lane = async |_| {
            for _ in 0..self.runs {
                let result = self.run(workflow, cluster).await?;
                ensure!(result == self.result, "wrong result: {result}");
            }
            Ok(())
        };
        let all = async { try_join_all((0..self.lanes).map(lane)).await.map(drop) };
        Ok(time(all).await?.as_secs_f64() * 1e6 / f64::from(self.units))
    }

    async fn run(&self, workflow: &Workflow, cluster: Option<&Cluster>) -> Result<Value> {
        macro_rules! answer_and_finish {
            ($run:expr) => {{
                let run = $run;
                match run.idle().await? {
                    report if report.requests.is_empty() => report,
                    _ => {
                        run.send(say("yes")).await?;
                        run.finish().await?
                    }
                }
            }};
        }
        let start = workflow.start(&self.input);
        let report = match cluster {
            Some(cluster) => answer_and_finish!(cluster.start(start).await?),
            None => answer_and_finish!(start.await?),
        };
        Ok(report.output()?)
    }
}
