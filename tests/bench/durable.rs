//! Runs on the SQLite store, with a full sync at each commit.

use anyhow::{Result, ensure};
use serde_json::json;
use stepwell::store::Sqlite;
use stepwell::{Answer, Status};
use stepwell_tests::{engine, scratch};
use tempfile::TempDir;

use crate::measure::{in_turns, median, per_second, time};
use crate::scenarios::{Bench, Parked, SMALL};

/// Under the target folder, because a sync is free where the temporary folder is in memory.
pub async fn stored() -> Result<(Bench, TempDir)> {
    let folder = tempfile::tempdir_in(scratch(""))?;
    Ok((Bench::new(engine().store(Sqlite::open(&folder)?)).await?, folder))
}

/// A stored loop beside one in memory.
pub async fn stored_loop() -> Result<()> {
    let (in_memory, (bench, _folder)) = (Bench::new(engine()).await?, stored().await?);
    let speed = async |bench: &Bench| per_second(60_000, bench.run("loop", 60_000)).await;
    let [stored, unstored] = in_turns(async || Ok([speed(&bench).await?, speed(&in_memory).await?])).await?;
    println!("stored   a loop {stored:.0}/s, in memory {unstored:.0}/s: {:.2} times", stored / unstored);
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
