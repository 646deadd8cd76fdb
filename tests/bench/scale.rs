//! Time and memory as a run, or the number of runs, grows.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use futures_util::future::try_join_all;
use stepwell::Status;
use stepwell_tests::engine;

use crate::measure::{median, peak_resident, percentile, resident, time};
use crate::scenarios::{Bench, Parked, SMALL};

/// Memory along one loop.
pub async fn long() -> Result<()> {
    let bench = Bench::new(engine()).await?;
    let run = bench.start("loop", 900_000, SMALL).await?;
    let mut readings = Vec::new();
    for calls in [50_000, 450_000, 850_000] {
        while run.progress().await?.steps.iter().map(|step| step.usage.calls).sum::<u64>() < calls {
            ensure!(run.report().await?.status == Status::Running, "the run ended early");
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        readings.push(format!("{:.1} MiB after {calls}", resident()));
    }
    ensure!(run.finish().await?.usage.calls == 900_001, "wrong number of calls");
    println!("long     over a loop of 900,000 calls: {}", readings.join(", "));
    Ok(())
}

/// What a run holds while it waits for a person.
pub async fn parked() -> Result<()> {
    const RUNS: usize = 100_000;
    let bench = Bench::new(engine()).await?;
    bench.run("runs", 1_000).await?;
    let Parked { before, after, instances } = bench.park(RUNS, 50).await?;
    let each = (after - before) * 1024.0 * 1024.0 / RUNS as f64;
    println!("parked   {RUNS} waiting runs hold {instances} instances and {each:.0} bytes each");
    Ok(())
}

/// Many runs inside a slow resource call, and a quick run beside them.
pub async fn blocked() -> Result<()> {
    let bench = Bench::new(engine()).await?;
    bench.run("runs", 1_000).await?;
    let began = Instant::now();
    let slow = |_| {
        let bench = bench.clone();
        tokio::spawn(async move { bench.run("call", 2_000).await })
    };
    let all = tokio::spawn(try_join_all((0..10_000).map(slow).collect::<Vec<_>>()));
    let mut quick = Vec::new();
    while !all.is_finished() {
        quick.push(time(bench.chain()).await?.as_secs_f64() * 1e3);
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
    all.await??.into_iter().collect::<Result<()>>()?;
    println!(
        "blocked  10,000 runs, each in a 2 s resource call, took {:.2?} and {:.0} MiB. A quick run beside them: median \
         {:.2} ms, p99 {:.1} ms, worst {:.1} ms",
        began.elapsed(),
        peak_resident(),
        median(quick.clone()),
        percentile(quick.clone(), 99),
        percentile(quick, 100),
    );
    Ok(())
}
