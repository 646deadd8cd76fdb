//! Every route, and which of them need the token.

use axum::extract::{Request, State};
use axum::http::{StatusCode, Uri};
use axum::middleware::{Next, from_fn_with_state};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};

use crate::problem::{Problem, Reply};
use crate::server::{App, stopping};
use crate::{guard, handlers, page, runs, workflows};

pub fn all(app: &App) -> Router {
    let private = Router::new()
        .route("/workflows", get(workflows::list))
        .route("/workflows/{name}", get(workflows::show))
        .route("/workflows/{name}/schema", get(workflows::schema))
        .route("/workflows/{name}/events", get(workflows::events))
        .route("/workflows/{name}/representation", get(workflows::representation))
        .route("/workflows/{name}/graph.svg", get(page::workflow_graph))
        .route("/workflows/{name}/run", post(handlers::run))
        .route("/workflows/{name}/run-nowait", post(handlers::run_nowait))
        .route("/handlers", get(handlers::list))
        .route("/handlers/{id}", get(handlers::show))
        .route("/handlers/{id}/cancel", post(handlers::cancel))
        .route("/results/{id}", get(handlers::result))
        .route("/events/{id}", get(handlers::stream).post(handlers::send))
        .route("/runs", get(runs::list))
        .route("/runs/{id}", get(runs::show))
        .route("/runs/{id}/workflow", get(runs::workflow))
        .route("/runs/{id}/requests", get(runs::requests))
        .route("/runs/{id}/state", get(runs::state))
        .route("/runs/{id}/history", get(runs::history))
        .route("/runs/{id}/calls", get(runs::calls))
        .route("/runs/{id}/stream", get(runs::stream))
        .route("/runs/{id}/watch", get(runs::watch))
        .route("/runs/{id}/graph.svg", get(page::run_graph))
        .route("/runs/{id}/answer", post(runs::answer))
        .route("/runs/{id}/cancel", post(runs::cancel))
        .route("/runs/{id}/resume", post(runs::resume))
        .route("/runs/{id}/fork", post(runs::fork))
        .route_layer(from_fn_with_state(app.clone(), when_loaded))
        .route("/mcp", crate::mcp::route(app))
        .route("/metrics", get(crate::metrics::show));
    // These say nothing of any workflow or run.
    let public = Router::new()
        .route("/health", get(health))
        .route("/openapi.json", get(crate::openapi::document))
        .route("/", get(page::index))
        .route("/page/{file}", get(page::file));
    private
        .route_layer(from_fn_with_state(app.clone(), guard::authorised))
        .merge(public)
        .fallback(async |uri: Uri| Problem::missing("route", uri.path()))
        .method_not_allowed_fallback(async || {
            Problem(StatusCode::METHOD_NOT_ALLOWED, "this route has no such method".into())
        })
        .layer(from_fn_with_state(app.clone(), guard::same_site))
        .with_state(app.clone())
}

async fn when_loaded(State(app): State<App>, request: Request, next: Next) -> Reply {
    if !app.is_loaded() {
        let mut loaded = app.loaded.subscribe();
        tokio::select! {
            _ = loaded.wait_for(Option::is_some) => {}
            () = app.stopped() => return Err(stopping()),
        }
    }
    Ok(next.run(request).await)
}

async fn health(State(app): State<App>) -> (StatusCode, Json<Value>) {
    match app.is_loaded() && !app.is_stopping() && app.engine.run_info("").await.is_ok() {
        true => (StatusCode::OK, Json(json!({ "status": "healthy" }))),
        false => (StatusCode::SERVICE_UNAVAILABLE, Json(json!({ "status": "unhealthy" }))),
    }
}
