//! `stepwell mcp`

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use stepwell::{Engine, Limits};
use stepwell_server::{Catalog, Mcp};

use super::serve::say_reloaded;
use crate::Exit;
use crate::context::{Context, Keep};
use crate::flags::Loading;
use crate::terminal::{interrupted, say};

#[derive(Args)]
pub struct McpArgs {
    /// Folders with a stepwell.toml, manifests, or bare .wasm, .py or .js files. With none, `validate` is the only tool
    #[arg(value_name = "WORKFLOW")]
    workflows: Vec<PathBuf>,
    #[command(flatten)]
    loading: Loading,
    #[command(flatten)]
    agents: Agents,
}

/// The flags of a command that serves agents.
#[derive(Args)]
pub struct Agents {
    /// Let an MCP client's agent answer runs' questions, approvals included. By default only a person can
    #[arg(long)]
    agent_answers: bool,
}

impl Agents {
    /// The commands that it suggests name `store`, if that is given.
    pub fn settings(&self, loading: &Loading, context: &Context, store: Option<PathBuf>) -> Mcp {
        let (context, flag) =
            (Context { store: None, ..context.clone() }, store.map(|store| format!("--store={}", store.display())));
        let spell = move |words: &[&str]| context.command(words.iter().copied().chain(flag.as_deref()));
        let for_runs = loading.limit.iter().filter(|(limit, _)| !limit.is_for_host());
        let limits = for_runs.fold(Limits::default(), |limits, &(limit, value)| limits.with(limit, value));
        let mcp = Mcp::default().validate_limits(limits).command(spell);
        if self.agent_answers { mcp.let_agent_answer() } else { mcp }
    }
}

pub async fn mcp(McpArgs { workflows, mut loading, agents }: McpArgs, context: &Context) -> Result<Exit> {
    let (stop, engine) = (interrupted(), loading.engine(&workflows, context, Keep::Runs)?);
    // The person's shell has neither this process's folder nor its variables.
    let mcp = agents.settings(&loading, context, context.store.as_ref().map(std::path::absolute).transpose()?);
    let load = async || {
        let loaded = load(loading.clone(), workflows.clone(), engine.clone()).await;
        // Building runs code outside the sandbox, so no request of the agent's may cause it.
        loading.build = false;
        loaded.map_err(|error| format!("{error:#}")).inspect_err(|error| say(format_args!("error: {error}")))
    };
    mcp.serve_stdio(&engine, load, say_reloaded, stop).await?;
    Ok(Exit::Success)
}

/// On a thread of its own, because building blocks.
pub async fn load(loading: Loading, workflows: Vec<PathBuf>, engine: Engine) -> Result<Catalog> {
    let runtime = tokio::runtime::Handle::current();
    let catalog = tokio::task::spawn_blocking(move || runtime.block_on(loading.catalog(&workflows, &engine))).await??;
    catalog.recover().await?.iter().for_each(|left| say(format_args!("warning: {left}")));
    Ok(catalog)
}
