//! The drawing, laid out from top to bottom.

use dagre::graph::Graph;
use dagre::{EdgeLabel, LayoutOptions, NodeLabel, Point};

use super::{Drawing, Edge, Node, Shape};

/// Widths of one character. The fonts are monospaced, so text can be measured without them.
const NAME_WIDTH: f64 = 8.5;
const NOTE_WIDTH: f64 = 6.7;
const MARGIN: f64 = 16.0;

const TEXT: &str = r##"font-family="ui-monospace, monospace" font-size="14" text-anchor="middle" dominant-baseline="central" fill="#0f172a""##;
const NOTE: &str = r##"class="note" font-size="11" fill="#475569""##;
const HALO: &str = r##"stroke="#fff" stroke-width="5" paint-order="stroke""##;

/// A document of its own. A node has `data-id` and `data-name`, and an edge has `data-from` and `data-to`.
///
/// It is styled by attributes alone, so any style sheet overrides it and no content security policy objects.
pub fn svg(drawing: &Drawing) -> String {
    element(drawing, r#" xmlns="http://www.w3.org/2000/svg""#)
}

pub(crate) fn element(Drawing { nodes, edges }: &Drawing, namespace: &str) -> String {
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
        let height = if flow.label().is_empty() { 0.0 } else { 12.0 };
        let label = EdgeLabel { width: width(flow.label(), NOTE_WIDTH), height, ..EdgeLabel::default() };
        graph.set_edge(from.clone(), to.clone(), Some(label), Some(flow.label()));
    }
    let (nodesep, ranksep) = (40.0, 28.0);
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
        r##"<svg{namespace} role="img" aria-label="The workflow's steps and events" width="{width}" viewBox="0 0 {width} {height}" {TEXT}>
<marker id="arrow" viewBox="0 0 10 10" refX="9" refY="5" markerWidth="8" markerHeight="8" markerUnits="userSpaceOnUse" orient="auto"><path d="M0 0 10 5 0 10z" fill="#64748b"/></marker>
{body}</svg>"##
    )
}

fn draw_node(node: &Node, Point { x, y }: Point, &NodeLabel { width, height, .. }: &NodeLabel) -> String {
    let (class, fill, line) = node.shape.style();
    let (left, top, radius) =
        (x - width / 2.0, y - height / 2.0, if node.shape == Shape::Step { 6.0 } else { height / 2.0 });
    let (name, doc) = (escape(&node.name), escape(&node.doc));
    let weight = if node.shape == Shape::Step { 600 } else { 400 };
    let label = |y: f64| format!(r#"<text x="{x:.1}" y="{y:.1}" font-weight="{weight}">{name}</text>"#);
    let text = match escape(&node.note) {
        note if note.is_empty() => label(y),
        note => label(y - 8.0) + &format!(r#"<text {NOTE} x="{x:.1}" y="{:.1}">{note}</text>"#, y + 11.0),
    };
    let frame = format!(r#"x="{left:.1}" y="{top:.1}" width="{width:.1}" height="{height}" rx="{radius}""#);
    let data = format!(r#"data-id="{}" data-name="{name}""#, node.id);
    format!(
        "<g class=\"{class}\" {data}><title>{doc}</title><rect {frame} fill=\"{fill}\" stroke=\"{line}\"/>{text}</g>\n"
    )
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
    let (class, stroke) = match edge.flow {
        flow if flow.is_batch() => (" batch", r##"stroke="#2563eb" stroke-width="3""##),
        flow if flow.is_dashed() => (" dashed", r##"stroke="#64748b" stroke-width="1.3" stroke-dasharray="5 4""##),
        _ => ("", r##"stroke="#64748b" stroke-width="1.3""##),
    };
    let label = match (placed.x.zip(placed.y), edge.flow.label()) {
        (None, _) | (_, "") => String::new(),
        (Some((x, y)), label) => format!(r#"<text {NOTE} {HALO} x="{x:.1}" y="{y:.1}">{label}</text>"#),
    };
    let path = format!(r#"<path d="{path}" fill="none" {stroke} marker-end="url(#arrow)"/>"#);
    format!("<g class=\"edge{class}\" data-from=\"{}\" data-to=\"{}\">{path}{label}</g>\n", edge.from, edge.to)
}

/// XML has no way to write most control characters.
pub(crate) fn escape(text: &str) -> String {
    let is_barred = |c: char| c < ' ' && !matches!(c, '\t' | '\n' | '\r') || matches!(c, '\u{fffe}' | '\u{ffff}');
    let text = text.replace(is_barred, "\u{fffd}");
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
