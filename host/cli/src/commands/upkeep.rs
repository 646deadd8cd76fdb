//! `stepwell prune`, `export` and `import`.

use std::collections::HashSet;
use std::time::SystemTime;

use anyhow::{Context as _, Result, ensure};
use clap::Args;
use serde_json::json;
use std::path::PathBuf;
use std::time::Duration;
use stepwell::store::Query;

use crate::Exit;
use crate::context::{Context, Keep};
use crate::flags::{StoredArgs, WorkflowArgs};
use crate::terminal::{Format, print_compact, print_json, print_text, say};

#[derive(Args)]
pub struct PruneArgs {
    /// The runs to remove; by default, all that are old enough
    pub runs: Vec<String>,
    /// How long ago a run must have ended
    #[arg(long, default_value = "30d", value_name = "TIME", value_parser = humantime::parse_duration, conflicts_with = "runs")]
    pub older_than: Duration,
}

#[derive(Args)]
pub struct ImportArgs {
    #[command(flatten)]
    pub workflow: WorkflowArgs,
    /// What `stepwell export` printed
    pub file: PathBuf,
}

pub async fn prune(PruneArgs { runs, older_than }: PruneArgs, context: &Context) -> Result<Exit> {
    let engine = context.engine([], Keep::Runs)?;
    let removed = if runs.is_empty() {
        let newest = SystemTime::UNIX_EPOCH.elapsed()?.saturating_sub(older_than).as_millis();
        let old = engine.runs(Query::default()).await?.into_iter().filter(|run| u128::from(run.updated.0) <= newest);
        engine.prune(old.map(|run| run.id)).await?
    } else {
        engine.prune(runs.clone()).await?
    };
    let gone: HashSet<&str> = removed.iter().map(|id| &**id).collect();
    let kept: Vec<_> = runs.iter().filter(|run| !gone.contains(run.as_str())).cloned().collect();
    ensure!(
        kept.is_empty(),
        "removed {} runs, but not `{}`: a run must exist, and have ended",
        removed.len(),
        kept.join("`, `")
    );
    match context.format {
        Format::Json => print_json(&json!({ "removed": removed }))?,
        Format::Text => say(format_args!("removed {} run{}", removed.len(), if removed.len() == 1 { "" } else { "s" })),
    }
    Ok(Exit::Success)
}

pub async fn export(args: StoredArgs, context: &Context) -> Result<Exit> {
    print_compact(&context.open(&args)?.await?.export().await?)?;
    Ok(Exit::Success)
}

pub async fn import(ImportArgs { workflow, file }: ImportArgs, context: &Context) -> Result<Exit> {
    let document = std::fs::read_to_string(&file).with_context(|| format!("cannot read `{}`", file.display()))?;
    let run = context.load(&workflow, Keep::Runs).await?.workflow.import(&document).await?;
    match context.format {
        Format::Json => print_json(&run.report().await?)?,
        Format::Text => print_text(run.id())?,
    }
    Ok(Exit::Success)
}
