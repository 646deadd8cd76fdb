//! The routes of `llama-agents-client`. A handler is a conversation: its id names its latest run.
//!
//! A run that is started with no handler is its own. One that is started with `NAME` has the id `NAME:` and a UUID.

mod act;
mod list;
mod start;
mod stream;

use std::time::{Duration, SystemTime};

use axum::extract::State;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use serde::Serialize;
use stepwell::store::{Query, RunInfo};
use stepwell::{Error, Failure, Json, Name, Outline, Report, Request, Status, Timestamp, Usage};

pub use act::{cancel, send};
pub use list::list;
pub use start::{run, run_nowait};
pub use stream::stream;

use crate::envelope::Envelope;
use crate::problem::{Problem, Reply};
use crate::request::Segment;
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

fn time(at: Timestamp) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_millis(at.0)
}

impl Handler {
    fn new(outline: &Outline, report: Report, started: SystemTime, updated: SystemTime) -> Self {
        Self::with_result(&outline.name, report, started, updated, |result| Envelope::of_result(outline, &result))
    }
}

impl<R> Handler<R> {
    fn with_result(
        workflow: &str,
        report: Report,
        started: SystemTime,
        updated: SystemTime,
        wrap: impl FnOnce(Json) -> R,
    ) -> Self {
        Self {
            handler_id: handler_of(&report.run).into(),
            workflow_name: workflow.into(),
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

    async fn read(app: &App, info: &RunInfo, wrap: impl FnOnce(&Outline, &Json) -> R) -> Result<Self, Error> {
        let (run, outline) = app.catalog().open_outlined(info).await?;
        let wrap = |result| wrap(&outline, &result);
        Ok(Self::with_result(&info.workflow, run.report().await?, time(info.started), time(info.updated), wrap))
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
    let mut runs = started_with(app, handler, most).await?;
    if runs.is_empty() || most.is_none() {
        runs.extend(app.engine.run_info(handler).await?);
    }
    Ok(runs)
}

/// As [`runs_of`], less the run that is its own handler.
async fn started_with(app: &App, handler: &str, most: Option<u32>) -> Result<Vec<RunInfo>, Error> {
    app.engine.runs(most.into_iter().fold(Query::default().prefix(format!("{handler}:")), Query::most)).await
}

async fn latest(app: &App, handler: &str) -> Reply<RunInfo> {
    let is_served = |run: &RunInfo| app.catalog().get(&run.workflow).is_some() && run.parent().is_none();
    let run = runs_of(app, handler, Some(1)).await?.pop().filter(is_served);
    run.ok_or_else(|| Problem::missing("handler", handler))
}

pub async fn show(State(app): State<App>, Segment(id): Segment) -> Reply<Handler> {
    Ok(Handler::read(&app, &latest(&app, &id).await?, Envelope::of_result).await?)
}

pub async fn result(State(app): State<App>, Segment(id): Segment) -> Reply<Handler<Json>> {
    Ok(Handler::read(&app, &latest(&app, &id).await?, |_, result| result.clone()).await?)
}
