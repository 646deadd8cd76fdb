//! What the API says of a workflow.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use serde_json::{Value, json};
use stepwell::{Name, Outline, Role};

use crate::catalog::Served;
use crate::envelope::ancestors;
use crate::problem::{Problem, Reply};
use crate::request::Segment;
use crate::server::App;

const OUTSIDE: &str = "external_step";

pub fn served(app: &App, name: &str) -> Reply<Arc<Served>> {
    app.catalog().get(name).ok_or_else(|| {
        let Problem(status, detail) = Problem::missing("workflow", name);
        Problem(status, detail + &stepwell::text::did_you_mean(name, app.catalog().names()))
    })
}

pub async fn list(State(app): State<App>) -> Json<Value> {
    Json(json!({ "workflows": app.catalog().names().collect::<Vec<_>>() }))
}

pub async fn show(State(app): State<App>, Segment(name): Segment) -> Reply<Json<Value>> {
    let mut shown = public(&served(&app, &name)?.outline);
    shown["reload_error"] = json!(*app.catalog().0.entries[&name].fault.lock());
    Ok(Json(shown))
}

/// With the names of its mounts, and not the host's paths.
pub fn public(outline: &Outline) -> Value {
    let mut shown = json!(outline);
    for (place, component) in outline.components.iter().enumerate() {
        shown["components"][place]["mounts"] = component.mounts.keys().cloned().collect();
    }
    shown
}

pub fn schema_of(outline: &Outline, kind: &Name) -> Value {
    let mut schema = outline.kinds[kind].schema.clone().filter(Value::is_object).unwrap_or(json!({ "type": "object" }));
    schema["title"] = json!(kind);
    schema
}

pub async fn schema(State(app): State<App>, Segment(name): Segment) -> Reply<Json<Value>> {
    let outline = &served(&app, &name)?.outline;
    Ok(Json(json!({ "start": schema_of(outline, &outline.start), "stop": schema_of(outline, &outline.stop) })))
}

pub async fn events(State(app): State<App>, Segment(name): Segment) -> Reply<Json<Value>> {
    let outline = &served(&app, &name)?.outline;
    Ok(Json(json!({ "events": outline.kinds.keys().map(|kind| schema_of(outline, kind)).collect::<Vec<_>>() })))
}

pub async fn representation(State(app): State<App>, Segment(name): Segment) -> Reply<Json<Value>> {
    let outline = &served(&app, &name)?.outline;
    let (mut nodes, mut edges) = (Vec::new(), Vec::new());
    let mut link =
        |source: &str, target: &str| edges.push(json!({ "source": source, "target": target, "label": null }));
    for step in &outline.steps {
        nodes.push(json!({ "id": step.name, "label": step.name, "node_type": "step", "description": step.doc }));
        step.trigger.kinds().iter().chain(&step.awaits).for_each(|kind| link(kind, &step.name));
        step.emits.iter().chain(&step.fans_out).for_each(|kind| link(&step.name, kind));
    }
    for (name, kind) in &outline.kinds {
        let makers = outline.steps.iter().filter(|step| step.emits.contains(name) || step.fans_out.contains(name));
        nodes.push(json!({
            "id": name, "label": name, "node_type": "event", "event_type": name,
            "event_types": std::iter::once(name.to_string()).chain(ancestors(name, Some(kind))).collect::<Vec<_>>(),
            "event_schema": schema_of(outline, name),
            "produced_by": makers.map(|step| &step.name).collect::<Vec<_>>(),
        }));
        match kind.role {
            Role::Request => link(name, OUTSIDE),
            Role::Response => link(OUTSIDE, name),
            _ => {}
        }
    }
    if outline.kinds.values().any(|kind| matches!(kind.role, Role::Request | Role::Response)) {
        nodes.push(json!({ "id": OUTSIDE, "label": OUTSIDE, "node_type": "external" }));
    }
    let description = outline.components.iter().map(|component| &component.doc).find(|doc| !doc.is_empty());
    Ok(Json(json!({ "graph": { "name": name, "description": description, "nodes": nodes, "edges": edges } })))
}
