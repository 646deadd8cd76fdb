//! Stepwell's side of the scenarios in `peers.py`: default limits, and a guest that is written with the SDK.

use std::time::Duration;

use anyhow::{Result, ensure};
use futures_util::future::try_join_all;
use serde::Serialize;
use serde_json::json;
use stepwell::{Component, Engine, EngineBuilder, Methods, Run, Workflow};

pub const SMALL: usize = 200;
pub const LARGE: usize = 100_000;
const IN_FLIGHT: u64 = 64;

#[derive(Clone)]
pub struct Bench {
    pub engine: Engine,
    pub workflow: Workflow,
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
