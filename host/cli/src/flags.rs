//! The arguments that several commands share.

use std::path::PathBuf;

use clap::Args;
use stepwell::{Limit, LimitError};

#[derive(Args)]
pub struct WorkflowArgs {
    /// A folder with a stepwell.toml, a manifest, or one bare .wasm, .py or .js file
    pub workflow: PathBuf,
    #[command(flatten)]
    pub loading: Loading,
}

/// The flags of a command that loads workflows.
#[derive(Args, Clone)]
pub struct Loading {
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
pub struct WorkerArgs {
    /// Folders with a stepwell.toml, manifests, or bare .wasm, .py or .js files
    #[arg(value_name = "WORKFLOW", required = true)]
    pub workflows: Vec<PathBuf>,
    #[command(flatten)]
    pub loading: Loading,
}

#[derive(Args)]
pub struct StoredArgs {
    /// The run's id
    pub run: String,
    /// Set a limit. Those that the run was started with are kept only on Temporal
    #[arg(long, value_name = "NAME=VALUE", value_parser = limit)]
    pub limit: Vec<(Limit, u64)>,
}

#[derive(Args)]
pub struct GoOnArgs {
    #[command(flatten)]
    pub stored: StoredArgs,
    /// Trace each call, and end with the usage of each step
    #[arg(short, long)]
    pub verbose: bool,
}

/// A command whose runs are in the store, or else on Temporal.
#[derive(Args)]
pub struct Anywhere<A: Args> {
    #[command(flatten)]
    pub args: A,
    #[command(flatten)]
    pub temporal: TemporalArgs,
}

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Temporal")]
pub struct TemporalArgs {
    /// Use the Temporal server at HOST:PORT, not the store. TLS and the API key come from Temporal's usual variables and profile
    #[arg(long = "temporal", value_name = "ADDRESS")]
    pub address: Option<String>,
    /// The namespace; by default TEMPORAL_NAMESPACE, the profile's, or `default`
    #[arg(long, value_name = "NAME", requires = "address")]
    pub namespace: Option<String>,
    /// What the names of task queues begin with [default: stepwell]
    #[arg(long, value_name = "PREFIX", requires = "address")]
    pub task_queue: Option<String>,
    /// Where large values go: a folder that all hosts mount, or an s3://, gs:// or az:// URL
    #[arg(long, env = "STEPWELL_SHARED_STORAGE", hide_env_values = true, value_name = "DIR|URL")]
    pub shared_storage: Option<String>,
}

pub fn word<T: serde::de::DeserializeOwned>(text: &str) -> Result<T, serde_json::Error> {
    serde_json::from_value(text.into())
}

pub fn pair(text: &str) -> Result<(String, String), String> {
    let pair = text.split_once('=').filter(|(name, _)| !name.trim().is_empty());
    pair.map(|(name, value)| (name.trim().into(), value.into())).ok_or("expected a name, `=` and a value".into())
}

pub fn limit(text: &str) -> Result<(Limit, u64), String> {
    let (name, value) = pair(text)?;
    name.parse()
        .and_then(|limit: Limit| Ok((limit, limit.parse(&value)?)))
        .map_err(|error: LimitError| error.to_string())
}
