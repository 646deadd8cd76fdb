//! Our own routes, which name runs and speak the engine's words.

mod bookmarks;
mod history;
pub mod lines;

use axum::Json;
use axum::extract::{FromRequestParts, Path, State};
use axum::http::request::Parts;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use stepwell::store::{Query, RunInfo};
use stepwell::{Answer, Moment, Name, Progress, Report, Request, Run};

pub use bookmarks::Bookmarks;
pub use history::{calls, history, watch};

use self::lines::Framing;
use crate::body::Body;
use crate::problem::{Problem, Reply};
use crate::request::Params;
use crate::server::App;

/// The run that the path names.
pub struct Named(pub Run);

impl FromRequestParts<App> for Named {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Reply<Self> {
        let Path(id) = Path::<String>::from_request_parts(parts, app)
            .await
            .map_err(|refusal| Problem::bad(refusal.body_text()))?;
        let info = app.catalog().find(&id).await?.ok_or_else(|| Problem::missing("run", &id))?;
        Ok(Self(app.catalog().open(&info).await?))
    }
}

#[derive(Serialize)]
pub struct Shown {
    info: RunInfo,
    report: Report,
    progress: Progress,
}

#[derive(Serialize)]
pub struct Requests {
    requests: Vec<Request>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Given {
    kind: String,
    payload: stepwell::Json,
    request: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fork {
    at: u64,
    state: Option<stepwell::Json>,
    #[serde(default)]
    latest: bool,
}

pub async fn list(State(app): State<App>, params: Params) -> Reply<Json<Value>> {
    let status = params.text("status").map(|status| serde_json::from_value(status.into())).transpose();
    let status = status.map_err(|error| Problem::bad(format_args!("`status`: {error}")))?;
    let mut query = Query::default();
    (query.workflow, query.status) = (params.text("workflow").map(String::from), status);
    query.before = params.text("before").map(Name::from);
    let (runs, next) = app.catalog().page(query, params.limit()?, |_| true).await?;
    Ok(Json(json!({ "runs": runs, "next": next })))
}

pub async fn show(Named(run): Named) -> Reply<Json<Shown>> {
    let ((report, progress), info) = (run.overview().await?, run.info().await?);
    Ok(Json(Shown { info, report, progress }))
}

pub async fn workflow(Named(run): Named) -> Json<Value> {
    Json(crate::workflows::public(&run.workflow().outline()))
}

pub async fn requests(Named(run): Named) -> Reply<Json<Requests>> {
    Ok(Json(Requests { requests: run.report().await?.requests }))
}

pub async fn state(Named(run): Named, params: Params) -> Reply<Json<Moment>> {
    let at = match params.number("at")? {
        Some(at) => at,
        None => run.info().await?.records,
    };
    Ok(Json(run.at(at).await?))
}

pub async fn stream(State(app): State<App>, Named(run): Named, params: Params) -> Reply {
    if params.flag("trace", false)? {
        run.trace();
    }
    let entries =
        lines::entries(run, params.number("from")?.unwrap_or(0), |entry| Some(Framing::Ndjson.frame(None, &entry)));
    Ok(Framing::Ndjson.respond(&app, entries))
}

pub async fn answer(State(app): State<App>, Named(run): Named, Body(given, _share): Body<Given>) -> Reply<Json<Value>> {
    app.admit()?;
    let answer = given.request.into_iter().fold(Answer::new(given.kind, given.payload), Answer::to);
    run.send(answer).await.map_err(|error| Problem::unanswered(error, "request"))?;
    Ok(Json(json!({ "status": "sent" })))
}

pub async fn cancel(Named(run): Named) -> Reply<Json<Report>> {
    run.cancel().await?;
    Ok(Json(run.report().await?))
}

pub async fn resume(State(app): State<App>, Named(run): Named) -> Reply<Json<Report>> {
    app.admit()?;
    run.resume().await?;
    Ok(Json(run.report().await?))
}

pub async fn fork(
    State(app): State<App>,
    Named(run): Named,
    Body(Fork { at, state, latest }, _share): Body<Fork>,
) -> Reply<Json<Report>> {
    app.admit()?;
    let mut fork = state.into_iter().fold(run.fork(at), stepwell::Fork::state);
    if latest {
        fork = fork.on(&crate::workflows::served(&app, run.workflow().name())?.workflow);
    }
    Ok(Json(fork.await?.report().await?))
}
