//! Stepwell beside its peers, and beside a bare wasmtime call.

use anyhow::Result;

use crate::bare::Bare;
use crate::measure::{median, per_second};
use crate::peers::{PEERS, Python};
use crate::scenarios::{Bench, LARGE, SMALL};

const ROUNDS: usize = 5;

pub async fn compare(scenario: &str) -> Result<()> {
    let (python, bench) = (Python::install(), Bench::new(stepwell_tests::engine()).await?);
    let bare = Bare::new(&stepwell_tests::guest("bench"), "").map_err(|error| anyhow::anyhow!("{error:?}"))?;
    // Each side gets about a second of work. The peers' fan-out is not linear, so there the width must be the same.
    let (ours, repeats, theirs) = match scenario {
        "fanout" => (1_000, 50, 1_000),
        "runs" => (30_000, 1, 1_000),
        "payload" => (3_000, 1, 3_000),
        _ => (60_000, 1, 3_000),
    };
    let (size, calls_each) =
        (if scenario == "payload" { LARGE } else { SMALL }, if scenario == "runs" { 3.0 } else { 1.0 });
    bench.run(scenario, 100).await?;
    let mut samples: [Vec<f64>; 4] = Default::default();
    for _ in 0..ROUNDS {
        let work = async {
            for _ in 0..repeats {
                bench.run(scenario, ours).await?;
            }
            Ok(())
        };
        samples[0].push(per_second(ours * repeats, work).await?);
        samples[1].push(per_second(ours * repeats, async { bare.hops(ours * repeats, size) }).await?);
        for (samples, peer) in samples[2..].iter_mut().zip(PEERS) {
            samples.push(python.measure(peer, scenario, theirs, "per_second")?);
        }
    }
    let [stepwell, floor, llamaindex, langgraph] = samples.map(median);
    println!(
        "{scenario:8} Stepwell {stepwell:.0}/s, LlamaIndex {llamaindex:.0}/s, LangGraph {langgraph:.0}/s: {:.1} times the \
         faster. {:.1} µs a call; bare wasmtime on one core {:.1} µs: {:.2} times",
        stepwell / llamaindex.max(langgraph),
        1e6 / stepwell / calls_each,
        1e6 / floor,
        floor / stepwell / calls_each,
    );
    Ok(())
}
