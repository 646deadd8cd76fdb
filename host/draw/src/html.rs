//! A page with the drawing as SVG. It has no script, and loads nothing.

use dagre::graph::Graph;
use dagre::{EdgeLabel, LayoutOptions, NodeLabel, Point};

use super::{Drawing, Edge, Node, Shape};

/// Widths of one character. The fonts are monospaced, so text can be measured without them.
const NAME_WIDTH: f64 = 8.5;
const NOTE_WIDTH: f64 = 6.7;
const MARGIN: f64 = 16.0;

const STYLE: &str = "
body { margin: 2rem; font: 15px/1.5 system-ui, sans-serif; color: #0f172a; background: #fff }
main { display: flex; flex-wrap: wrap; gap: 3rem; align-items: flex-start }
h1 { font-size: 1.4rem } svg { max-width: 100%; height: auto } dl { flex: 1 1 18rem; max-width: 34rem; margin: 0 }
dt { font: 600 14px ui-monospace, monospace; margin-top: 1rem } dd { margin: 0; color: #475569 }
text { font: 14px ui-monospace, monospace; text-anchor: middle; dominant-baseline: central; fill: #0f172a }
.step text { font-weight: 600 } text.note, .step text.note { font-size: 11px; font-weight: 400; fill: #475569 }
.edge path { fill: none; stroke: #64748b; stroke-width: 1.3; marker-end: url(#arrow) }
.edge text { stroke: #fff; stroke-width: 5; paint-order: stroke }
.batch path { stroke: #2563eb; stroke-width: 3 } .dashed path { stroke-dasharray: 5 4 }
.legend span { display: inline-block; padding: 0 .6rem; margin-right: .4rem; border: 1px solid; border-radius: 1rem; font-size: 13px }
";

pub fn html(name: &str, drawing: &Drawing) -> String {
    let used = Shape::ALL.into_iter().filter(|shape| drawing.nodes.iter().any(|node| node.shape == *shape));
    let legend: String = used
        .map(Shape::style)
        .map(|(name, fill, line)| format!(r#"<span style="background:{fill};border-color:{line}">{name}</span>"#))
        .collect();
    let steps = drawing.nodes.iter().filter(|node| node.shape == Shape::Step && !node.doc.is_empty());
    let docs: String =
        steps.map(|step| format!("<dt>{}</dt><dd>{}</dd>\n", escape(&step.name), escape(&step.doc))).collect();
    let (name, svg) = (escape(name), svg(drawing));
    format!(
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{name}</title>
<style>{STYLE}</style>
<h1>{name}</h1>
<p class="legend">{legend}</p>
<main>
{svg}
<dl>{docs}</dl>
</main>
</html>"#
    )
}

fn svg(Drawing { nodes, edges }: &Drawing) -> String {
    let mut graph =
        Graph::with_options(dagre::graph::GraphOptions { directed: true, multigraph: true, compound: false });
    let width =
        |text: &str, each: f64| text.chars().map(|c| if c < '\u{2e80}' { each } else { 2.0 * each }).sum::<f64>();
    for node in nodes {
        let width = width(&node.name, NAME_WIDTH).max(width(&node.note, NOTE_WIDTH)) + 30.0;
        let height =
            if node.shape == Shape::Step { 40.0 } else { 30.0 } + if node.note.is_empty() { 0.0 } else { 12.0 };
        graph.set_node(node.id.clone(), Some(NodeLabel { width, height, ..NodeLabel::default() }));
    }
    for Edge { from, to, flow } in edges {
        let label = EdgeLabel { width: width(flow.label(), NOTE_WIDTH), height: 12.0, ..EdgeLabel::default() };
        graph.set_edge(from.clone(), to.clone(), Some(label), Some(flow.label()));
    }
    let (nodesep, ranksep) = (40.0, 34.0);
    dagre::layout(
        &mut graph,
        Some(LayoutOptions { nodesep, ranksep, marginx: MARGIN, marginy: MARGIN, ..Default::default() }),
    );

    let (mut right, mut bottom, mut body) = (0.0_f64, 0.0_f64, String::new());
    for edge in edges {
        let Some(placed) = graph.edge(&edge.from, &edge.to, Some(edge.flow.label())) else { continue };
        let reach = placed.points.iter().map(|point| point.x).chain(placed.x.map(|x| x + placed.width / 2.0));
        right = reach.fold(right, f64::max);
        body += &draw_edge(edge, placed);
    }
    for node in nodes {
        let Some(placed @ &NodeLabel { x: Some(x), y: Some(y), .. }) = graph.node(&node.id) else { continue };
        (right, bottom) = (right.max(x + placed.width / 2.0), bottom.max(y + placed.height / 2.0));
        body += &draw_node(node, Point { x, y }, placed);
    }
    let (width, height) = ((right + MARGIN).ceil(), (bottom + MARGIN).ceil());
    format!(
        r##"<svg role="img" aria-label="The workflow's steps and events" width="{width}" viewBox="0 0 {width} {height}">
<marker id="arrow" viewBox="0 0 10 10" refX="9" refY="5" markerWidth="10" markerHeight="10" markerUnits="userSpaceOnUse" orient="auto"><path d="M0 0 10 5 0 10z" fill="#64748b"/></marker>
{body}</svg>"##
    )
}

fn draw_node(node: &Node, Point { x, y }: Point, &NodeLabel { width, height, .. }: &NodeLabel) -> String {
    let (class, fill, line) = node.shape.style();
    let (left, top, radius) =
        (x - width / 2.0, y - height / 2.0, if node.shape == Shape::Step { 6.0 } else { height / 2.0 });
    let (name, doc) = (escape(&node.name), escape(&node.doc));
    let text = match escape(&node.note) {
        note if note.is_empty() => format!(r#"<text x="{x:.1}" y="{y:.1}">{name}</text>"#),
        note => format!(
            r#"<text x="{x:.1}" y="{:.1}">{name}</text><text class="note" x="{x:.1}" y="{:.1}">{note}</text>"#,
            y - 8.0,
            y + 11.0
        ),
    };
    let frame = format!(r#"x="{left:.1}" y="{top:.1}" width="{width:.1}" height="{height}" rx="{radius}""#);
    format!("<g class=\"{class}\"><title>{doc}</title><rect {frame} fill=\"{fill}\" stroke=\"{line}\"/>{text}</g>\n")
}

fn draw_edge(edge: &Edge, placed: &EdgeLabel) -> String {
    let [first, bends @ .., last] = &placed.points[..] else { return String::new() };
    let mut path = format!("M{:.1} {:.1}", first.x, first.y);
    // Each bend pulls a curve that ends halfway to the next, so that the pieces meet smoothly.
    for (place, bend) in bends.iter().enumerate() {
        let end =
            bends.get(place + 1).map_or((last.x, last.y), |next| ((bend.x + next.x) / 2.0, (bend.y + next.y) / 2.0));
        path += &format!("Q{:.1} {:.1} {:.1} {:.1}", bend.x, bend.y, end.0, end.1);
    }
    if bends.is_empty() {
        path += &format!("L{:.1} {:.1}", last.x, last.y);
    }
    let class = match edge.flow {
        flow if flow.is_batch() => " batch",
        flow if flow.is_dashed() => " dashed",
        _ => "",
    };
    let label = placed
        .x
        .zip(placed.y)
        .map(|(x, y)| format!(r#"<text class="note" x="{x:.1}" y="{y:.1}">{}</text>"#, edge.flow.label()));
    format!("<g class=\"edge{class}\"><path d=\"{path}\"/>{}</g>\n", label.unwrap_or_default())
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
