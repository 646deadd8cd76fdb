//! Mermaid and DOT.

use super::{Drawing, Node, Shape};

/// As a Mermaid flowchart.
pub fn mermaid(Drawing { nodes, edges }: &Drawing) -> String {
    let escape = |text: &str| -> String {
        text.chars()
            .map(|c| if c.is_alphanumeric() || " _-.,".contains(c) { c.into() } else { format!("#{};", c as u32) })
            .collect()
    };
    let mut lines = vec!["flowchart TD".to_owned()];
    for Node { id, name, shape, note, .. } in nodes {
        let label = if note.is_empty() { escape(name) } else { format!("{}<br>{}", escape(name), escape(note)) };
        let (open, close) = if *shape == Shape::Step { ("[", "]") } else { ("([", "])") };
        lines.push(format!("    {id}{open}\"{label}\"{close}:::{}", shape.style().0));
    }
    for edge in edges {
        let arrow = match edge.flow {
            flow if flow.is_batch() => "==>",
            flow if flow.is_dashed() => "-.->",
            _ => "-->",
        };
        let label = Some(edge.flow.label()).filter(|label| !label.is_empty()).map(|label| format!("|{label}|"));
        lines.push(format!("    {} {arrow}{} {}", edge.from, label.unwrap_or_default(), edge.to));
    }
    let used = Shape::ALL.into_iter().filter(|shape| nodes.iter().any(|node| node.shape == *shape)).map(Shape::style);
    lines.extend(used.map(|(name, fill, line)| format!("    classDef {name} fill:{fill},stroke:{line},color:#0f172a")));
    lines.join("\n")
}

/// In Graphviz's language.
pub fn dot(Drawing { nodes, edges }: &Drawing) -> String {
    let escape = |text: &str| text.replace('\\', "\\\\").replace('"', "\\\"");
    let mut lines = vec![
        "digraph workflow {".to_owned(),
        "    node [fontname=\"sans-serif\", style=filled];".into(),
        "    edge [fontname=\"sans-serif\", fontsize=10];".into(),
    ];
    for Node { id, name, shape, note, .. } in nodes {
        let label = if note.is_empty() { escape(name) } else { format!("{}\\n{}", escape(name), escape(note)) };
        let (form, (_, fill, line)) = (if *shape == Shape::Step { "box" } else { "ellipse" }, shape.style());
        lines.push(format!("    {id} [label=\"{label}\", shape={form}, fillcolor=\"{fill}\", color=\"{line}\"];"));
    }
    for edge in edges {
        let style = match edge.flow {
            flow if flow.is_batch() => "bold",
            flow if flow.is_dashed() => "dashed",
            _ => "solid",
        };
        lines.push(format!("    {} -> {} [label=\"{}\", style={style}];", edge.from, edge.to, edge.flow.label()));
    }
    lines.push("}".into());
    lines.join("\n")
}
