//! A look at how far a run has come.

use serde::Serialize;

use super::{Lane, Machine};
use crate::{Graph, Name, Usage};

/// How far a run has come.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Progress {
    /// Every step, in the workflow's order.
    pub steps: Vec<StepProgress>,
    /// The open batches, summed for each step that fanned out.
    pub batches: Vec<BatchProgress>,
}

/// What one step is doing, and has done.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct StepProgress {
    /// The step.
    pub step: Name,
    /// Its calls that hold a worker.
    pub working: u32,
    /// Its calls that wait for one.
    pub queued: usize,
    /// What it has used.
    pub usage: Usage,
}

/// How far the open batches of one step are.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct BatchProgress {
    /// The step that fanned out.
    pub step: Name,
    /// Items with no work left.
    pub done: u64,
    /// Items in all.
    pub size: u64,
}

impl Machine {
    pub fn progress(&self, graph: &Graph) -> Progress {
        let mut sums = std::collections::BTreeMap::<_, (u64, u64)>::new();
        for batch in self.batches.values() {
            let (open, size) = sums.entry(batch.fan_out).or_default();
            (*open, *size) = (*open + batch.open, *size + batch.holds.len() as u64);
        }
        let batch =
            |(step, (open, size))| BatchProgress { step: Name::clone(&graph[step].name), done: size - open, size };
        let unused = Lane::default();
        let lanes = self.lanes.iter().map(|lane| lane.as_deref().unwrap_or(&unused));
        let steps = graph.steps.iter().zip(lanes).map(|(step, lane)| StepProgress {
            step: step.name.clone(),
            working: if self.ending.is_some() { 0 } else { lane.active },
            queued: lane.queue.len(),
            usage: lane.usage,
        });
        Progress { steps: steps.collect(), batches: sums.into_iter().map(batch).collect() }
    }
}
