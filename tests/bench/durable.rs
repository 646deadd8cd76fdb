//! Runs on the SQLite store, with a full sync at each commit.

use anyhow::{Result, ensure};
use serde_json::json;
use stepwell::store::Sqlite;
use stepwell::{Answer, Status};
use stepwell_tests::{engine, scratch};
use tempfile::TempDir;

use crate::measure::{median, per_second, time};
use crate::peers::{PEERS, Python};
use crate::scenarios::{Bench, Parked, SMALL};

const ROUNDS: usize = 5;

/// Under the target folder, because a sync is free where the temporary folder is in memory.
async fn stored() -> Result<(Bench, TempDir)> {
    let folder = tempfile::tempdir_in(scratch(""))?;
    Ok((Bench::new(engine().store(Sqlite::open(&folder)?)).await?, folder))
}

/// Short runs beside the peers on their own SQLite stores, and a stored loop beside one in memory.
pub async fn speed() -> Result<()> {
    let (python, in_memory, (bench, _folder)) = (Python::install(), Bench::new(engine()).await?, stored().await?);
    bench.run("runs", 100).await?;
    let mut samples: [Vec<f64>; 5] = Default::default();
    for _ in 0..ROUNDS {
        samples[0].push(per_second(20_000, bench.run("runs", 20_000)).await?);
        for (samples, peer) in samples[1..3].iter_mut().zip(PEERS) {
            samples.push(python.measure(peer, "durable", 200, "per_second")?);
        }
        samples[3].push(per_second(60_000, bench.run("loop", 60_000)).await?);
        samples[4].push(per_second(60_000, in_memory.run("loop", 60_000)).await?);
    }
    let [stepwell, llamaindex, langgraph, stored, unstored] = samples.map(median);
    println!(
        "durable  Stepwell {stepwell:.0}/s, LlamaIndex {llamaindex:.0}/s, LangGraph {langgraph:.0}/s: {:.1} times the \
         faster. A stored loop {stored:.0}/s, in memory {unstored:.0}/s: {:.2} times",
        stepwell / llamaindex.max(langgraph),
        stored / unstored,
    );
    Ok(())
}

/// Memory while many stored runs wait, each with its handle held.
pub async fn waiting() -> Result<()> {
    const RUNS: usize = 100_000;
    let (bench, _folder) = stored().await?;
    let Parked { before, after, .. } = bench.park(RUNS, 100).await?;
    println!("waiting  {RUNS} stored runs that wait add {:.0} MiB, to {after:.0} MiB in all", after - before);
    Ok(())
}

/// Taking a run up and finishing it, after a short history and after a long one.
pub async fn resume() -> Result<()> {
    let (bench, _folder) = stored().await?;
    let mut samples: [Vec<f64>; 2] = Default::default();
    for round in 0..15 {
        for (samples, calls) in samples.iter_mut().zip([1_000, 100_000]) {
            let run = bench.start("loop_then_ask", calls + round * 37, SMALL).await?;
            ensure!(run.idle().await?.status == Status::Waiting, "the run is not waiting");
            let id = run.id().to_owned();
            drop(run);
            let finish = async {
                let run = bench.workflow.open(&id).await?;
                run.send(Answer::new("HumanResponseEvent", json!({ "response": "yes" }))).await?;
                ensure!(run.finish().await?.usage.calls > calls, "wrong number of calls");
                Ok(())
            };
            samples.push(time(finish).await?.as_secs_f64() * 1e3);
        }
    }
    let [short, long] = samples.map(median);
    println!("resume   {short:.2} ms after 1,000 calls, and {long:.2} ms after 100,000: {:.2} times", long / short);
    Ok(())
}
