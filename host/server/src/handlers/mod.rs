//! The routes of `llama-agents-client`. A handler is a conversation: its id names its latest run.
//!
//! A run that is started with no handler is its own. One that is started with `NAME` has the id `NAME:` and a UUID.

mod act;
mod start;
mod stream;

use std::time::{Duration, SystemTime};

use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use futures_util::{StreamExt, TryStreamExt, stream as streams};
use serde::Serialize;
use stepwell::store::{Query, RunInfo};
use stepwell::{Error, Failure, Json, Name, Outline, Report, Request, Status, Timestamp, Usage};

pub use act::{cancel, send};
pub use start::{run, run_nowait};
pub use stream::stream;

use crate::envelope::Envelope;
use crate::problem::{Problem, Reply};
use crate::request::Params;
use crate::server::App;

/// The client's fields, and from `run_status` on our own.
#[derive(Serialize)]
pub struct Handler<R = Envelope> {
    handler_id: String,
    workflow_name: String,
    run_id: Name,
    error: Option<String>,
    result: Option<R>,
    result_unreadable: bool,
    status: Status,
    started_at: String,
    updated_at: String,
    completed_at: Option<String>,
    run_status: Status,
    requests: Vec<Request>,
    failure: Option<Box<Failure>>,
    usage: Usage,
}

fn handler_of(run: &str) -> &str {
    run.split_once(':').map_or(run, |(handler, _)| handler)
}

/// The client knows no `waiting`.
fn for_client(status: Status) -> Status {
    if status == Status::Waiting { Status::Running } else { status }
}

fn has_ended(status: Status) -> bool {
    for_client(status) != Status::Running
}

fn iso(time: SystemTime) -> String {
    humantime::format_rfc3339_millis(time).to_string()
}

impl Handler {
    fn new(outline: &Outline, report: Report, started: SystemTime, updated: SystemTime) -> Self {
        Self::with_result(outline, report, started, updated, |result| Envelope::of_result(outline, &result))
    }
}

impl<R> Handler<R> {
    fn with_result(
        outline: &Outline,
        report: Report,
        started: SystemTime,
        updated: SystemTime,
        wrap: impl FnOnce(Json) -> R,
    ) -> Self {
        Self {
            handler_id: handler_of(&report.run).into(),
            workflow_name: outline.name.clone(),
            run_id: report.run,
            error: report.failure.as_ref().map(|failure| failure.message.clone()),
            result: report.result.map(wrap),
            result_unreadable: false,
            status: for_client(report.status),
            started_at: iso(started),
            updated_at: iso(updated),
            completed_at: has_ended(report.status).then(|| iso(updated)),
            run_status: report.status,
            requests: report.requests,
            failure: report.failure,
            usage: report.usage,
        }
    }

    async fn read(app: &App, info: &RunInfo, wrap: impl FnOnce(&Outline, Json) -> R) -> Result<Self, Error> {
        let run = app.catalog.open(info).await?;
        let (outline, time) =
            (run.workflow().outline(), |at: Timestamp| SystemTime::UNIX_EPOCH + Duration::from_millis(at.0));
        Ok(Self::with_result(&outline, run.report().await?, time(info.started), time(info.updated), |result| {
            wrap(&outline, result)
        }))
    }
}

impl<R: Serialize> IntoResponse for Handler<R> {
    fn into_response(self) -> axum::response::Response {
        let status = match self.status {
            Status::Completed => StatusCode::OK,
            Status::Running => StatusCode::ACCEPTED,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        (status, axum::Json(self)).into_response()
    }
}

/// Newest first, whichever workflows they are of.
async fn runs_of(app: &App, handler: &str, most: Option<u32>) -> Result<Vec<RunInfo>, Error> {
    let engine = app.catalog.engine();
    let mut runs = engine.runs(Query { prefix: Some(format!("{handler}:")), most, ..Query::default() }).await?;
    if runs.is_empty() || most.is_none() {
        runs.extend(engine.run(handler).await?);
    }
    Ok(runs)
}

async fn latest(app: &App, handler: &str) -> Reply<RunInfo> {
    let run = runs_of(app, handler, Some(1)).await?.pop().filter(|run| app.catalog.get(&run.workflow).is_some());
    run.ok_or_else(|| Problem::missing("handler", handler))
}

pub async fn show(State(app): State<App>, Path(id): Path<String>) -> Reply<Handler> {
    Ok(Handler::read(&app, &latest(&app, &id).await?, |outline, result| Envelope::of_result(outline, &result)).await?)
}

pub async fn result(State(app): State<App>, Path(id): Path<String>) -> Reply<Handler<Json>> {
    Ok(Handler::read(&app, &latest(&app, &id).await?, |_, result| result).await?)
}

/// With no `limit` the client expects all of them, so they are written as they are read.
pub async fn list(State(app): State<App>, params: Params) -> Reply {
    let (most, is_paged) = (params.limit()?, params.text("limit").is_some());
    let filter = std::sync::Arc::new((params.all("status"), params.all("workflow_name")));
    let page = move |before: Option<Option<Name>>| {
        let (app, filter) = (app.clone(), filter.clone());
        async move {
            let Some(before) = before else { return Ok::<_, Error>(None) };
            let has = |wanted: &[String], own: &str| wanted.is_empty() || wanted.iter().any(|wanted| wanted == own);
            let fits = |run: &RunInfo| {
                run.parent().is_none()
                    && has(&filter.0, &for_client(run.status).to_string())
                    && has(&filter.1, &run.workflow)
            };
            let (runs, next) = app.catalog.page(Query { before, ..Query::default() }, most, fits).await?;
            let mut handlers = Vec::new();
            for run in runs {
                if runs_of(&app, handler_of(&run.id), Some(1)).await?.first().is_some_and(|latest| latest.id == run.id)
                {
                    let handler =
                        Handler::read(&app, &run, |outline, result| Envelope::of_result(outline, &result)).await?;
                    handlers.push(serde_json::to_string(&handler).expect("a handler has a JSON form"));
                }
            }
            let more = next.clone().filter(|_| !is_paged).map(Some);
            let end = more.is_none().then(|| format!(r#"],"next":{}}}"#, serde_json::json!(next)));
            Ok(Some(((handlers.join(","), end), more)))
        }
    };
    let mut has_some = false;
    let pages =
        streams::try_unfold(Some(params.text("before").map(Name::from)), page).map_ok(move |(handlers, end)| {
            let comma = if !handlers.is_empty() && std::mem::replace(&mut has_some, true) { "," } else { "" };
            format!("{comma}{handlers}{}", end.unwrap_or_default())
        });
    let body = streams::iter([Ok(r#"{"handlers":["#.into())]).chain(pages);
    Ok(([(header::CONTENT_TYPE, "application/json")], Body::from_stream(body)).into_response())
}
