//! The host under steps that misbehave.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use futures_util::future::try_join_all;
use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::json;
use stepwell::{Cause, Component, Engine, Limit, Manifest, Mount, Run, Status, Workflow};
use stepwell_tests::{engine, guest, root};

use crate::measure::{descriptors, median, peak_resident, percentile, resident, time};
use crate::scenarios::Bench;

async fn unruly(engine: &Engine) -> Result<Workflow> {
    let manifest = Manifest::new("unruly").component("unruly", Component::from_path(guest("unruly")).mount("input"));
    Ok(engine.load(manifest.mount("input", Mount::new(root().join("wit")))).await?)
}

/// A quick run beside 64 that spin.
pub async fn spinning() -> Result<()> {
    let bench = Bench::new(engine()).await?;
    let unruly = unruly(&bench.engine).await?;
    let spinners: Vec<Run> = try_join_all((0..64).map(|_| unruly.start(json!({ "do": "spin" })).into_future())).await?;
    tokio::time::sleep(Duration::from_millis(500)).await;
    let mut quick = Vec::new();
    for _ in 0..1_000 {
        quick.push(time(bench.chain()).await?.as_secs_f64() * 1e3);
    }
    for spinner in spinners {
        ensure!(spinner.report().await?.status == Status::Running, "a spinning run had ended");
        spinner.cancel().await?;
    }
    println!(
        "spinning a quick run beside 64 spinning ones: median {:.1} ms, p99 {:.1} ms",
        median(quick.clone()),
        percentile(quick, 99)
    );
    Ok(())
}

/// More calls that want much memory than the host can hold at once.
pub async fn greedy() -> Result<()> {
    const HOST_MEMORY: u64 = 2 << 30;
    let engine = engine().limit(Limit::HostMemory, HOST_MEMORY).build()?;
    let (unruly, began) = (unruly(&engine).await?, Instant::now());
    let run = async |_| unruly.start(json!({ "do": "hoard", "n": 200 << 20 })).await?.finish().await?.output::<u64>();
    ensure!(try_join_all((0..500).map(run)).await? == [200 << 20; 500], "wrong result");
    let (took, allowed) = (began.elapsed(), HOST_MEMORY >> 20);
    println!(
        "greedy   500 calls that each fill 200 MiB took {took:.1?}, at a peak of {:.0} MiB of {allowed}",
        peak_resident()
    );
    Ok(())
}

/// Memory and descriptors over many calls, good and bad.
pub async fn mixed() -> Result<()> {
    let unruly = unruly(&engine().build()?).await?;
    let cases = [
        (json!({ "do": "nothing" }), None),
        (json!({ "do": "read", "path": "/input/step.wit" }), None),
        (json!({ "do": "log", "n": 10_000 }), None),
        (json!({ "do": "open_files", "path": "/input/step.wit", "n": 20 }), None),
        (json!({ "do": "panic" }), Some(Cause::Panic)),
        (json!({ "do": "exit", "n": 0 }), Some(Cause::Panic)),
        (json!({ "do": "spin" }), Some(Cause::OutOfFuel)),
        (json!({ "do": "hoard", "n": 300 << 20 }), Some(Cause::OutOfMemory)),
        (json!({ "do": "recurse" }), Some(Cause::StackOverflow)),
        (json!({ "do": "fail" }), Some(Cause::StepError)),
    ];
    let mut readings = Vec::new();
    for calls in (20_000..=100_000).step_by(20_000) {
        let run = async |(input, cause): &(_, Option<Cause>)| {
            let report = unruly.start(input).limit(Limit::Fuel, 2_000_000).await?.finish().await?;
            ensure!(report.failure.as_ref().map(|failure| failure.cause) == *cause, "{input} gave {report:?}");
            Ok(())
        };
        stream::iter(cases.iter().cycle().take(20_000)).map(run).buffer_unordered(16).try_collect::<()>().await?;
        readings.push(format!("{:.1} MiB and {} after {calls}", resident(), descriptors()));
    }
    println!("mixed    memory and descriptors over good and bad calls: {}", readings.join(", "));
    Ok(())
}
