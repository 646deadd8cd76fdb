//! The command line.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};
use stepwell::{Limit, LimitError};

/// Runs event-driven workflows whose steps are sandboxed WebAssembly components.
///
/// Exit codes: 0 success; 1 the run failed; 2 bad usage, input or workflow; 3 the run is waiting.
#[derive(Parser)]
#[command(name = "stepwell", version)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Print a machine-readable report to stdout
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run a workflow, and print its result
    #[command(after_help = "Example:\n  stepwell run steps/terraform-check --mount input=infra")]
    Run(RunArgs),
    /// Report every wiring fault, and list what is granted
    #[command(after_help = "Example:\n  stepwell check steps/terraform-check")]
    Check(WorkflowArgs),
    /// Draw a workflow
    #[command(after_help = "Example:\n  stepwell graph steps/terraform-check --format html > graph.html")]
    Graph(GraphArgs),
    /// Build each component that has a `build` folder. This runs that project's build scripts, unsandboxed
    #[command(after_help = "Example:\n  stepwell build steps/terraform-check")]
    Build(BuildArgs),
}

#[derive(Args)]
pub struct WorkflowArgs {
    /// A folder with a stepwell.toml, a manifest, or one bare .wasm component
    pub workflow: PathBuf,
    /// Point a mount at a folder; for a bare component, this also grants it
    #[arg(long, value_name = "NAME=DIR", value_parser = pair)]
    pub mount: Vec<(String, String)>,
    /// Set a limit, such as memory=512MiB, fuel=1e9 or timeout=2m
    #[arg(long, value_name = "NAME=VALUE", value_parser = limit)]
    pub limit: Vec<(Limit, u64)>,
    /// Build the components first, as `stepwell build` does
    #[arg(long)]
    pub build: bool,
}

#[derive(Args)]
pub struct RunArgs {
    #[command(flatten)]
    pub workflow: WorkflowArgs,
    /// The start event's fields: a JSON object, @FILE, or - for standard input
    #[arg(long, value_name = "JSON|@FILE|-")]
    pub input: Option<String>,
    /// Set one field of the start event, over --input. A.B sets a field of a field
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair)]
    pub set: Vec<(String, String)>,
    /// The run's id; a new one by default
    #[arg(long)]
    pub id: Option<String>,
    /// Trace each call, and end with the usage of each step
    #[arg(short, long)]
    pub verbose: bool,
}

#[derive(Args)]
pub struct GraphArgs {
    #[command(flatten)]
    pub workflow: WorkflowArgs,
    /// What to print
    #[arg(long, value_enum, default_value_t = GraphFormat::Mermaid)]
    pub format: GraphFormat,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum GraphFormat {
    Mermaid,
    Dot,
    Json,
    /// A page that needs nothing but itself
    Html,
}

#[derive(Args)]
pub struct BuildArgs {
    /// A folder with a stepwell.toml, or a manifest
    #[arg(default_value = ".")]
    pub workflow: PathBuf,
}

fn pair(text: &str) -> Result<(String, String), String> {
    let pair = text.split_once('=').filter(|(name, _)| !name.trim().is_empty());
    pair.map(|(name, value)| (name.trim().into(), value.into())).ok_or("expected a name, `=` and a value".into())
}

fn limit(text: &str) -> Result<(Limit, u64), String> {
    let (name, value) = pair(text)?;
    name.parse()
        .and_then(|limit: Limit| Ok((limit, limit.parse(&value)?)))
        .map_err(|error: LimitError| error.to_string())
}
