//! `stepwell graph`

use anyhow::Result;
use stepwell::CompilerProcess;

use crate::Exit;
use crate::args::{GraphArgs, GraphFormat};
use crate::draw::{self, Drawing};
use crate::terminal::{Format, print_json, print_text};

pub async fn graph(args: GraphArgs, compiler: CompilerProcess, format: Format) -> Result<Exit> {
    let outline = super::load::load(&args.workflow, compiler).await?.0.outline();
    let drawing = Drawing::of(&outline);
    match (args.format, format) {
        (GraphFormat::Json, _) | (_, Format::Json) => print_json(&serde_json::json!({
            "name": outline.name, "nodes": drawing.nodes, "edges": drawing.edges,
        })),
        (GraphFormat::Mermaid, _) => print_text(&draw::mermaid(&drawing)),
        (GraphFormat::Dot, _) => print_text(&draw::dot(&drawing)),
        (GraphFormat::Html, _) => print_text(&draw::html(&outline.name, &drawing)),
    }?;
    Ok(Exit::Success)
}
