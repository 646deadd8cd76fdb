//! Hosts that die at any moment.
//!
//! `STEPWELL_KILLS` sets the number of kills, and `STEPWELL_SEED` picks their moments.

use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use futures_util::future::join_all;
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use stepwell::Component;

use super::witness::{Counts, Seen, Witness};
use super::*;

const KILLS_PER_STORE: u64 = 20;

fn number(variable: &str, default: u64) -> u64 {
    std::env::var(variable).map_or(default, |text| text.parse().unwrap())
}

/// Works on three runs at a time, until it is killed.
#[tokio::main(worker_threads = 2)]
async fn victim(folder: &Path, guest: &str, life: u64) {
    let (witness, notes) = (Witness::new(folder), Witness::notes(folder));
    println!("\nopening");
    let engine = stepwell_tests::engine().store(Sqlite::open(folder).unwrap());
    let engine = engine.resource("probe", witness.resource(life)).build().unwrap();
    let steps = Component::from_path(guest).setting("workflow", "eventful").resource("probe");
    let workflow = engine.load(Manifest::new("eventful").component("steps", steps)).await.unwrap();
    println!("working");
    let is_done = |id: &String| notes.get(id).is_some_and(|seen| seen.iter().any(|s| matches!(s, Seen::Result(_))));
    let lane = async |lane| {
        for id in (0..u64::MAX).map(|n| format!("{lane}-{n}")).filter(|id| !is_done(id)) {
            witness.drive(&workflow, &id).await.unwrap();
        }
    };
    patiently(join_all(["a", "b", "c"].map(lane))).await;
}

#[test]
fn a_process_that_is_killed_at_random_loses_nothing_and_repeats_only_calls_in_flight() {
    if let Ok(order) = std::env::var("STEPWELL_VICTIM") {
        let (folder, guest, life): (String, String, u64) = serde_json::from_str(&order).unwrap();
        return victim(folder.as_ref(), &guest, life);
    }
    let (kills, seed) = (number("STEPWELL_KILLS", 40), number("STEPWELL_SEED", 1));
    let (mut random, mut counts) = (ChaCha8Rng::seed_from_u64(seed), Counts::default());
    for first in (0..kills).step_by(KILLS_PER_STORE as usize) {
        let folder = tempdir().unwrap();
        for life in first..kills.min(first + KILLS_PER_STORE) {
            let mut child = Command::new(std::env::current_exe().unwrap())
                .args(["--exact", std::thread::current().name().unwrap(), "--nocapture"])
                .env("STEPWELL_VICTIM", json!([folder.path(), stepwell_tests::guest("scenarios"), life]).to_string())
                .stdout(Stdio::piped())
                .spawn()
                .unwrap();
            // The first is killed about when it makes the store.
            let (stage, micros) = if life == first { ("opening", 10_000) } else { ("working", 80_000) };
            let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
            lines.find(|line| line.as_ref().unwrap() == stage);
            std::thread::sleep(Duration::from_micros(random.random_range(0..micros)));
            child.kill().unwrap();
            assert_eq!(child.wait().unwrap().signal(), Some(9), "life {life} of seed {seed} ended by itself");
        }
        Witness::finish_and_check(folder.path(), &mut counts);
    }
    println!("{kills} kills with seed {seed}: {counts:?}");
}

/// A kill leaves what was written but not synced. Here each commit in turn is the first that never reaches the disk.
#[test]
fn nothing_that_was_seen_is_in_the_unsynced_tail() {
    let folder = tempdir().unwrap();
    let witness = Witness::new(folder.path());
    let cuts = (0..).take_while(|&commits| {
        let host = Host::new::<Sqlite>(folder.path(), witness.resource(commits));
        host.store.set_room(commits);
        let driven = host.live(async |engine| {
            witness.drive(&engine.load(scenario("eventful")).await.unwrap(), &format!("cut-{commits}")).await
        });
        driven.inspect_err(|error| assert_eq!(error.to_string(), "the store is full")).is_err()
    });
    let (cuts, mut counts) = (cuts.count(), Counts::default());
    Witness::finish_and_check(folder.path(), &mut counts);
    assert!(counts.runs > 6, "each answer takes a commit, so there are more places to cut: {cuts}, {counts:?}");
    println!("{cuts} cuts: {counts:?}");
}
