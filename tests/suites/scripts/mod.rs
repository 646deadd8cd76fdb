//! Steps that are given as source, on the real interpreters.

mod js;
mod python;
mod state;
mod together;

use serde_json::Value;
use stepwell::{Limit, Report, Source, Workflow};
use stepwell_tests::engine;

/// A script comes from `stepwell_tests::script`, or from `Component::from_script`.
async fn load(source: impl Into<Source>) -> Result<Workflow, stepwell::Error> {
    engine().build()?.load(source).await
}

async fn run(workflow: &Workflow, input: Value, limits: &[(Limit, u64)]) -> Report {
    let start = limits.iter().fold(workflow.start(input), |start, &(limit, value)| start.limit(limit, value));
    start.await.unwrap().finish().await.unwrap()
}
