//! Stepwell's workflows on a [Temporal](https://temporal.io) cluster, with no change to any step.
//!
//! Temporal keeps each run, its timers and the hand-out of its work. The engine's own state machine still decides all
//! that happens, and each call still gets the same sandbox and limits.
//!
//! ```no_run
//! use serde_json::json;
//! use stepwell::Engine;
//! use stepwell_temporal::Cluster;
//!
//! # async fn example() -> Result<(), stepwell::Error> {
//! let workflow = Engine::new()?.load("steps/word-count").await?;
//! let cluster = Cluster::builder().address("localhost:7233").connect().await?;
//!
//! // On each worker, until it is to stop:
//! cluster.worker([workflow.clone()]).await?.run(std::future::pending()).await?;
//!
//! // Anywhere:
//! let run = cluster.start(workflow.start(json!({}))).await?;
//! println!("{}", run.finish().await?.status);
//! # Ok(())
//! # }
//! ```

#![warn(missing_docs)]

// Temporal's macros name this crate, and need only this part of it.
extern crate futures_util as futures;

mod client;
mod cluster;
mod flow;
mod journal;
mod packing;
mod wire;
mod worker;

pub use client::{Events, Moment, Run, RunInfo};
pub use cluster::{Cluster, ClusterBuilder};
pub use worker::Worker;
