//! `stepwell graph`

use anyhow::Result;

use crate::Exit;
use crate::args::{GraphArgs, GraphFormat};
use crate::context::{Context, Keep};
use crate::terminal::{Format, print_json, print_text};
use stepwell_draw::{self as draw, Drawing};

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
