//! A workflow as a picture: steps and kinds are nodes, and events flow along the edges.
//!
//! This is plumbing of `stepwell graph` and the server's page, and may change in any release.

mod html;
mod svg;
mod text;

use serde::Serialize;
use stepwell::{Name, Outline, Role, Trigger, kinds};

pub use html::html;
pub use svg::svg;
pub use text::{dot, mermaid};

/// A workflow's graph, which is not laid out yet.
#[derive(Debug)]
pub struct Drawing {
    /// The start event is the first.
    pub nodes: Vec<Node>,
    /// Each names its ends by their ids.
    pub edges: Vec<Edge>,
}

/// A step, or a kind of event.
#[derive(Debug, Serialize)]
pub struct Node {
    /// `s0` for a step and `k0` for a kind, so that no format has to quote it.
    id: String,
    name: String,
    #[serde(rename = "type")]
    shape: Shape,
    /// Its component, where there are several, and the options that differ from the defaults.
    note: String,
    doc: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Shape {
    Step,
    Event,
    Start,
    Stop,
    Request,
    Response,
    Failure,
}

/// A way that events go.
#[derive(Debug, PartialEq, Serialize)]
pub struct Edge {
    from: String,
    to: String,
    #[serde(rename = "type")]
    flow: Flow,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Flow {
    Takes,
    Pairs,
    Joins,
    Emits,
    FansOut,
    Awaits,
    Answers,
    Fails,
}

impl Shape {
    const ALL: [Self; 7] =
        [Self::Step, Self::Event, Self::Start, Self::Stop, Self::Request, Self::Response, Self::Failure];

    /// Its name, its fill and its outline.
    fn style(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::Step => ("step", "#dbeafe", "#2563eb"),
            Self::Event => ("event", "#f1f5f9", "#94a3b8"),
            Self::Start => ("start", "#dcfce7", "#16a34a"),
            Self::Stop => ("stop", "#ede9fe", "#7c3aed"),
            Self::Request => ("request", "#fef3c7", "#d97706"),
            Self::Response => ("response", "#ffedd5", "#ea580c"),
            Self::Failure => ("failure", "#fee2e2", "#dc2626"),
        }
    }
}

impl Flow {
    fn label(self) -> &'static str {
        match self {
            Self::Takes | Self::Emits => "",
            Self::Pairs => "all",
            Self::Joins => "join",
            Self::FansOut => "fan out",
            Self::Awaits => "wait",
            Self::Answers => "answer",
            Self::Fails => "fails",
        }
    }

    fn is_batch(self) -> bool {
        matches!(self, Self::Joins | Self::FansOut)
    }

    fn is_dashed(self) -> bool {
        matches!(self, Self::Awaits | Self::Answers | Self::Fails)
    }
}

impl Drawing {
    /// The same outline always gives the same drawing.
    pub fn of(outline: &Outline) -> Self {
        let names: Vec<_> = outline.kinds.keys().collect();
        let kind_id = |name| format!("k{}", names.binary_search(&name).unwrap_or_default());
        let (mut nodes, mut edges) = (Vec::new(), Vec::new());
        // The start comes first, because a layout takes the first node that it meets for the top of a cycle.
        let others = outline.kinds.iter().filter(|(name, _)| **name != outline.start);
        for (name, kind) in outline.kinds.get_key_value(&outline.start).into_iter().chain(others) {
            let shape = match kind.role {
                _ if &**name == kinds::STEP_FAILED => Shape::Failure,
                Role::Plain => Shape::Event,
                Role::Start => Shape::Start,
                Role::Stop => Shape::Stop,
                Role::Request => Shape::Request,
                Role::Response => Shape::Response,
            };
            let doc = kind.schema.as_ref().and_then(|schema| schema["description"].as_str()).unwrap_or_default().into();
            nodes.push(Node { id: kind_id(name), name: name.to_string(), shape, note: String::new(), doc });
            edges.extend(kind.answers.iter().map(|to| Edge {
                from: kind_id(name),
                to: kind_id(to),
                flow: Flow::Answers,
            }));
        }
        let failed = names.iter().find(|name| &****name == kinds::STEP_FAILED);
        for (place, step) in outline.steps.iter().enumerate() {
            let id = format!("s{place}");
            let mut taken = step.trigger.kinds().to_vec();
            taken.sort();
            let takes = match step.trigger {
                Trigger::Any(_) => Flow::Takes,
                Trigger::All(_) => Flow::Pairs,
                Trigger::Batch(_) => Flow::Joins,
            };
            let taken = names.iter().filter(|name| taken.binary_search(name).is_ok()).map(|name| (*name, takes));
            let inward = taken.chain(step.awaits.iter().map(|name| (name, Flow::Awaits)));
            edges.extend(inward.map(|(name, flow)| Edge { from: kind_id(name), to: id.clone(), flow }));
            // A handler that names no step catches them all, and an edge from each would say nothing.
            let handler = outline.steps.iter().find(|other| Some(&other.name) == step.handler.as_ref());
            let fails = failed.filter(|_| handler.is_some_and(|handler| handler.options.catches.is_some()));
            let outward = (step.emits.iter().map(|name| (name, Flow::Emits)))
                .chain(step.fans_out.iter().map(|name| (name, Flow::FansOut)))
                .chain(fails.map(|name| (*name, Flow::Fails)));
            edges.extend(outward.map(|(name, flow)| Edge { from: id.clone(), to: kind_id(name), flow }));

            let role = |role| move |name: &&Name| outline.kinds[*name].role == role;
            for (prompt, answer) in
                step.emits.iter().filter(role(Role::Request)).flat_map(|prompt| {
                    step.awaits.iter().filter(role(Role::Response)).map(move |answer| (prompt, answer))
                })
            {
                let edge = Edge { from: kind_id(prompt), to: kind_id(answer), flow: Flow::Answers };
                if !edges.contains(&edge) {
                    edges.push(edge);
                }
            }

            let options = &step.options;
            let notes = [
                (outline.components.len() > 1).then(|| format!("in {}", step.component)),
                options.workers.map(|workers| format!("{workers} worker{}", if workers == 1 { "" } else { "s" })),
                options.retry.as_ref().map(|retry| format!("{} attempts", retry.attempts)),
                options.take.map(|take| format!("first {take}")),
                options.exclusive.filter(|&exclusive| exclusive).map(|_| "exclusive".into()),
            ];
            let note = notes.into_iter().flatten().collect::<Vec<_>>().join(", ");
            nodes.push(Node { id, name: step.name.to_string(), shape: Shape::Step, note, doc: step.doc.clone() });
        }
        Self { nodes, edges }
    }
}
