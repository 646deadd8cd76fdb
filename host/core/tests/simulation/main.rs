//! Seeded tests of core, with no wasm.
//!
//! `STEPWELL_SEEDS=100000` runs that many seeds of each test, and `STEPWELL_SEED=7` runs only that one.

mod audit;
mod descriptions;
mod guest;
mod model;
mod routing;
mod scripted;
mod seeds;
mod unruly;
mod waits;
mod workflows;
mod world;

use std::collections::BTreeSet;

#[test]
fn random_runs_agree_with_the_model_and_fold_again_to_the_same_state() {
    let mut seen = BTreeSet::new();
    let seeds = seeds::each(400, |rng| seen.extend(world::World::run(rng)));
    let all = [
        "answered",
        "bad-event",
        "cancelled",
        "collected",
        "completed",
        "conflict",
        "conflicted",
        "drained",
        "empty batch",
        "failed",
        "held",
        "in place",
        "nested batch",
        "paired",
        "recovered",
        "resumed",
        "retried",
        "signalled",
        "stale",
        "stalled",
        "surplus",
        "taken",
        "timed out",
    ];
    let missed: Vec<_> = all.into_iter().filter(|what| !seen.contains(what)).collect();
    assert!(seeds < 400 || missed.is_empty(), "no run reached {missed:?}");
}
