//! `stepwell run`

use anyhow::Result;
use clap::Args;
use stepwell::{Limit, Start};

use crate::context::{Context, Keep, Loaded};
use crate::flags::{StoredArgs, WorkflowArgs, pair};
use crate::terminal::Watcher;
use crate::{Exit, fields};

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
    /// The run's id; a new one by default. An id that exists never makes a second run
    #[arg(long)]
    pub id: Option<String>,
    /// Start with the state of a stored run
    #[arg(long, value_name = "RUN")]
    pub state_from: Option<String>,
    /// Keep the run in memory only
    #[arg(long)]
    pub ephemeral: bool,
    /// Trace each call, and end with the usage of each step
    #[arg(short, long)]
    pub verbose: bool,
}

pub async fn run(args: RunArgs, context: &Context) -> Result<Exit> {
    let keep = if args.ephemeral { Keep::Nothing } else { Keep::Runs };
    let mut start = start(&args, context, keep).await?;
    if let Some(run) = args.state_from {
        let earlier = context.open(&StoredArgs { run, limit: args.workflow.loading.limit })?.await?;
        start = start.state(earlier.state().await?);
    }
    if args.verbose {
        start = start.trace();
    }
    Watcher { context, keep, verbose: args.verbose, from: 0 }.follow(&start.await?).await
}

/// Loads the workflow, and readies a run with the input and the id that are given.
pub async fn start(args: &RunArgs, context: &Context, keep: Keep) -> Result<Start> {
    let Loaded { workflow, limits } = context.load(&args.workflow, keep).await?;
    let outline = workflow.outline();
    let schema = outline.kinds[&outline.start].schema.as_ref();
    let start = workflow.start(fields::input(args.input.as_deref(), &args.set, schema, limits.get(Limit::EventSize))?);
    Ok(args.id.iter().fold(start, |start, id| start.id(id)))
}
