//! A page with the drawing as SVG. It has no script, and loads nothing.

use super::svg::{element, escape};
use super::{Drawing, Shape};

const STYLE: &str = "
body { margin: 2rem; font: 15px/1.5 system-ui, sans-serif; color: #0f172a; background: #fff }
main { display: flex; flex-wrap: wrap; gap: 3rem; align-items: flex-start }
h1 { font-size: 1.4rem } svg { max-width: 100%; height: auto } dl { flex: 1 1 18rem; max-width: 34rem; margin: 0 }
dt { font: 600 14px ui-monospace, monospace; margin-top: 1rem } dd { margin: 0; color: #475569 }
.legend span { display: inline-block; padding: 0 .6rem; margin-right: .4rem; border: 1px solid; border-radius: 1rem; font-size: 13px }
";

/// A whole page, with `name` as its title.
pub fn html(name: &str, drawing: &Drawing) -> String {
    let used = Shape::ALL.into_iter().filter(|shape| drawing.nodes.iter().any(|node| node.shape == *shape));
    let legend: String = used
        .map(Shape::style)
        .map(|(name, fill, line)| format!(r#"<span style="background:{fill};border-color:{line}">{name}</span>"#))
        .collect();
    let steps = drawing.nodes.iter().filter(|node| node.shape == Shape::Step && !node.doc.is_empty());
    let docs: String =
        steps.map(|step| format!("<dt>{}</dt><dd>{}</dd>\n", escape(&step.name), escape(&step.doc))).collect();
    let (name, svg) = (escape(name), element(drawing, ""));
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
