//! Clocks, medians and processes' counters. Linux only.

use std::time::{Duration, Instant};

use anyhow::Result;

pub async fn time(work: impl Future<Output = Result<()>>) -> Result<Duration> {
    let began = Instant::now();
    work.await?;
    Ok(began.elapsed())
}

pub async fn per_second(count: u64, work: impl Future<Output = Result<()>>) -> Result<f64> {
    Ok(count as f64 / time(work).await?.as_secs_f64())
}

pub fn percentile(mut samples: Vec<f64>, percent: usize) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[(samples.len() * percent / 100).min(samples.len() - 1)]
}

pub fn median(samples: Vec<f64>) -> f64 {
    percentile(samples, 50)
}

/// The median of each figure over the rounds: five, or as many as `ROUNDS` says.
pub async fn in_turns<const N: usize>(mut round: impl AsyncFnMut() -> Result<[f64; N]>) -> Result<[f64; N]> {
    let mut rounds = Vec::new();
    for _ in 0..std::env::var("ROUNDS").map_or(Ok(5), |rounds| rounds.parse::<usize>())?.max(1) {
        rounds.push(round().await?);
    }
    Ok(std::array::from_fn(|figure| median(rounds.iter().map(|round| round[figure]).collect())))
}

fn status(process: impl std::fmt::Display, field: &str) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(field)).unwrap();
    line.split_whitespace().next().unwrap().parse::<f64>().unwrap() / 1024.0
}

/// In MiB.
pub fn resident() -> f64 {
    status("self", "VmRSS:")
}

/// In MiB.
pub fn resident_of(process: u32) -> f64 {
    status(process, "VmRSS:")
}

/// In MiB.
pub fn peak_resident() -> f64 {
    status("self", "VmHWM:")
}

pub fn descriptors() -> usize {
    std::fs::read_dir("/proc/self/fd").unwrap().count()
}
