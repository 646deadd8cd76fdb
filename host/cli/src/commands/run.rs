//! `stepwell run`

use anyhow::Result;
use stepwell::Limit;

use crate::args::{RunArgs, StoredArgs};
use crate::context::{Context, Keep, Loaded};
use crate::terminal::Watcher;
use crate::{Exit, fields};

pub async fn run(args: RunArgs, context: &Context) -> Result<Exit> {
    let keep = if args.ephemeral { Keep::Nothing } else { Keep::Runs };
    let Loaded { workflow, limits } = context.load(&args.workflow, keep).await?;
    let outline = workflow.outline();
    let schema = outline.kinds[&outline.start].schema.as_ref();
    let mut start =
        workflow.start(fields::input(args.input.as_deref(), &args.set, schema, limits.get(Limit::EventSize))?);
    if let Some(run) = args.state_from {
        let earlier = context.open(&StoredArgs { run, limit: args.workflow.limit })?.await?;
        start = start.state(earlier.state().await?);
    }
    if let Some(id) = &args.id {
        start = start.id(id);
    }
    if args.verbose {
        start = start.trace();
    }
    Watcher { context, keep, verbose: args.verbose, from: 0 }.follow(&start.await?).await
}
