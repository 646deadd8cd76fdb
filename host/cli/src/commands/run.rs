//! `stepwell run`

use anyhow::Result;
use stepwell::{CompilerProcess, Limit};

use crate::args::RunArgs;
use crate::terminal::{Format, Watcher};
use crate::{Exit, fields};

pub async fn run(args: RunArgs, compiler: CompilerProcess, format: Format) -> Result<Exit> {
    let (workflow, limits) = super::load::load(&args.workflow, compiler).await?;
    let outline = workflow.outline();
    let schema = outline.kinds[&outline.start].schema.as_ref();
    let mut start =
        workflow.start(fields::input(args.input.as_deref(), &args.set, schema, limits.get(Limit::EventSize))?);
    if let Some(id) = &args.id {
        start = start.id(id);
    }
    if args.verbose {
        start = start.trace();
    }
    Watcher::new(outline, format, args.verbose).follow(&start.await?).await
}
