//! Runs a workflow from Rust, and prints its stream and its result.
//!
//! `cargo run --release -p stepwell --example embed -- steps/terraform-check '{}'`

use serde_json::Value;
use stepwell::Engine;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let path = arguments.next().ok_or("give a workflow's folder, and optionally its input as JSON")?;
    let input: Value = serde_json::from_str(&arguments.next().unwrap_or("{}".into()))?;

    let engine = Engine::new()?;
    let workflow = engine.load(path).await?;
    let run = workflow.start(input).await?;
    while let Some(entry) = run.events().next().await {
        eprintln!("{:?}", entry.item);
    }
    let report = run.finish().await?;
    eprintln!("{} after {} calls and {} fuel", report.status, report.usage.calls, report.usage.fuel);
    println!("{:#}", report.output::<Value>()?);
    Ok(())
}
