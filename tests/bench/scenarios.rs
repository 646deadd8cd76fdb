//! Stepwell's side of the scenarios in `peers.py`: default limits, and a guest that is written with the SDK.

use std::time::Duration;

use anyhow::{Result, ensure};
use futures_util::future::try_join_all;
use serde::Serialize;
use serde_json::json;
use stepwell::{Answer, Component, Engine, EngineBuilder, Methods, Run, Status, Workflow};

use crate::measure::resident;

pub const SMALL: usize = 200;
pub const LARGE: usize = 100_000;
const IN_FLIGHT: u64 = 64;

#[derive(Clone)]
pub struct Bench {
    pub engine: Engine,
    pub workflow: Workflow,
}

/// Resident MiB before runs start and while they wait, and the instances that they hold.
pub struct Parked {
    pub before: f64,
    pub after: f64,
    pub instances: usize,
}

#[derive(Serialize)]
struct Begin<'a> {
    scenario: &'a str,
    n: u64,
    size: usize,
}

impl Bench {
    pub async fn new(engine: EngineBuilder) -> Result<Self> {
        let slow = Methods::new().on("wait", async |millis: u64| {
            tokio::time::sleep(Duration::from_millis(millis)).await;
            Ok::<_, String>(millis)
        });
        let engine = engine.resource("slow", slow).build()?;
        let workflow = engine.load(Component::from_path(stepwell_tests::guest("bench")).resource("slow")).await?;
        Ok(Self { engine, workflow })
    }

    pub async fn start(&self, scenario: &str, n: u64, size: usize) -> Result<Run> {
        Ok(self.workflow.start(Begin { scenario, n, size }).await?)
    }

    pub async fn run(&self, scenario: &str, n: u64) -> Result<()> {
        let (scenario, size, expected) = match scenario {
            "runs" => return self.chains(n).await,
            "loop" => ("loop", SMALL, json!([0, SMALL])),
            "payload" => ("loop", LARGE, json!([0, LARGE])),
            "state" => ("state", SMALL, json!([n, SMALL])),
            "fanout" => ("fanout", SMALL, json!(n * (n + 1) / 2)),
            _ => (scenario, SMALL, json!(n)),
        };
        let result: serde_json::Value = self.start(scenario, n, size).await?.finish().await?.output()?;
        ensure!(result == expected, "wrong result: {result}");
        Ok(())
    }

    /// Holds `n` runs that wait for a person, started `at_once` at a time, and checks that one can still be answered.
    pub async fn park(&self, n: usize, at_once: usize) -> Result<Parked> {
        let (mut runs, before) = (Vec::with_capacity(n), resident());
        while runs.len() < n {
            let park = async |_| {
                let run = self.start("ask", 0, SMALL).await?;
                ensure!(run.idle().await?.status == Status::Waiting, "the run is not waiting");
                Ok(run)
            };
            runs.extend(try_join_all((0..at_once).map(park)).await?);
        }
        let parked = Parked { before, after: resident(), instances: self.engine.instances() };
        runs[0].send(Answer::new("HumanResponseEvent", json!({ "response": "yes" }))).await?;
        ensure!(runs[0].finish().await?.output::<String>()? == "yes", "wrong result");
        Ok(parked)
    }

    /// One run of three steps.
    pub async fn chain(&self) -> Result<()> {
        let result: u64 = self.start("chain", 0, SMALL).await?.finish().await?.output()?;
        ensure!(result == 3, "wrong result: {result}");
        Ok(())
    }

    /// `n` runs of three steps, at most 64 at once.
    async fn chains(&self, n: u64) -> Result<()> {
        let lane = |lane| {
            let bench = self.clone();
            tokio::spawn(async move {
                for _ in (lane..n).step_by(IN_FLIGHT as usize) {
                    bench.chain().await?;
                }
                Ok(())
            })
        };
        try_join_all((0..IN_FLIGHT).map(lane)).await?.into_iter().collect()
    }
}
