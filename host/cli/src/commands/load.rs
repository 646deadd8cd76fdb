//! From the command line to a loaded workflow.

use anyhow::Result;
use stepwell::{CompilerProcess, Engine, Limits, Manifest, Workflow};

use crate::args::WorkflowArgs;

/// The workflow, and the limits that the manifest and the command line give it as a whole.
pub async fn load(args: &WorkflowArgs, compiler: CompilerProcess) -> Result<(Workflow, Limits)> {
    let mut manifest = Manifest::open(&args.workflow)?;
    if args.build {
        super::build::build_projects(&manifest)?;
    }
    for (name, folder) in &args.mount {
        manifest = manifest.remount(name, folder)?;
    }
    let mut limits = manifest.limits().clone();
    for &(limit, value) in &args.limit {
        (manifest, limits) = (manifest.force_limit(limit, value), limits.with(limit, value));
    }
    let for_host = limits.iter().filter(|(limit, _)| limit.is_for_host());
    let engine = for_host.fold(Engine::builder(), |engine, (limit, value)| engine.limit(limit, value));
    Ok((engine.compiler(compiler).build()?.load(manifest).await?, limits))
}
