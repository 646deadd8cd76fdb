//! `stepwell graph`

use anyhow::Result;
use clap::{Args, ValueEnum};

use crate::Exit;
use crate::context::{Context, Keep};
use crate::flags::WorkflowArgs;
use crate::terminal::{Format, print_json, print_text};
use stepwell_draw::{self as draw, Drawing};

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

pub async fn graph(args: GraphArgs, context: &Context) -> Result<Exit> {
    let outline = context.load(&args.workflow, Keep::Nothing).await?.workflow.outline();
    let drawing = Drawing::of(&outline);
    match (args.format, context.format) {
        (GraphFormat::Json, _) | (_, Format::Json) => print_json(&serde_json::json!({
            "name": outline.name, "nodes": drawing.nodes, "edges": drawing.edges,
        })),
        (GraphFormat::Mermaid, _) => print_text(&draw::mermaid(&drawing)),
        (GraphFormat::Dot, _) => print_text(&draw::dot(&drawing)),
        (GraphFormat::Html, _) => print_text(&draw::html(&outline.name, &drawing)),
    }?;
    Ok(Exit::Success)
}
