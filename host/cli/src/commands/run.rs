//! `stepwell run`

use anyhow::Result;
use stepwell::{Limit, Start};

use crate::args::{RunArgs, StoredArgs};
use crate::context::{Context, Keep, Loaded};
use crate::terminal::Watcher;
use crate::{Exit, fields};

pub async fn run(args: RunArgs, context: &Context) -> Result<Exit> {
    let keep = if args.ephemeral { Keep::Nothing } else { Keep::Runs };
    let mut start = start(&args, context, keep).await?;
    if let Some(run) = args.state_from {
        let earlier = context.open(&StoredArgs { run, limit: args.workflow.limit })?.await?;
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
