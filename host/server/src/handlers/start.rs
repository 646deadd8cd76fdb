//! Starting a run.

use std::time::SystemTime;

use axum::extract::State;
use axum::http::StatusCode;
use rand::distr::{Alphanumeric, SampleString};
use serde::Deserialize;
use stepwell::{Json, Run, kinds};

use super::{Handler, handler_of, has_ended, runs_of};
use crate::body::Body;
use crate::catalog::Served;
use crate::envelope::{Fields, Incoming};
use crate::problem::{Problem, Reply};
use crate::request::Segment;
use crate::server::App;
use crate::workflows::served;

/// With a colon and a UUID, this is the longest id that a run can have.
const LONGEST_ID: usize = 63;

/// A misspelt key must not start a run with no input.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Order {
    start_event: Option<Json>,
    kwargs: Option<Fields>,
    handler_id: Option<String>,
    context: Option<Fields>,
}

pub async fn run(State(app): State<App>, Segment(name): Segment, Body(order, share): Body<Order>) -> Reply<Handler> {
    let (served, began) = (served(&app, &name)?, SystemTime::now());
    let run = start(&app, &served, order).await?;
    drop(share);
    // One that only waits would hold up the stop. It goes on after the next start.
    let paused = async {
        app.stopped().await;
        run.paused().await
    };
    let report = tokio::select! {
        report = run.finish() => report,
        report = paused => report,
    };
    if app.is_stopping() && !report.as_ref().is_ok_and(|report| has_ended(report.status)) {
        let detail =
            format!("the server is stopping. The handler `{}` goes on at its next start", handler_of(run.id()));
        return Err(Problem(StatusCode::SERVICE_UNAVAILABLE, detail));
    }
    Ok(Handler::new(&served.outline, report?, began, SystemTime::now()))
}

pub async fn run_nowait(
    State(app): State<App>,
    Segment(name): Segment,
    Body(order, _share): Body<Order>,
) -> Reply<axum::Json<Handler>> {
    let (served, began) = (served(&app, &name)?, SystemTime::now());
    let run = start(&app, &served, order).await?;
    Ok(axum::Json(Handler::new(&served.outline, stepwell::Report::begun(run.id()), began, began)))
}

/// Returns once the run is on disk.
async fn start(app: &App, served: &Served, Order { start_event, kwargs, handler_id, context }: Order) -> Reply<Run> {
    app.admit()?;
    if context.is_some_and(|context| !context.is_empty()) {
        return Err(Problem::bad("this server takes no `context`. To go on from a run's state, give its `handler_id`"));
    }
    let input = match start_event.as_ref().map(Incoming::read).transpose()? {
        Some(Incoming { kind: Some(kind), .. }) if kind != *served.outline.start && kind != kinds::START => {
            return Err(Problem::bad(format_args!(
                "this workflow starts with `{}`, not {kind:?}",
                served.outline.start
            )));
        }
        Some(event) => event.fields,
        None => kwargs.unwrap_or_default(),
    };
    let start = served.workflow.start(input);
    let Some(handler) = handler_id else {
        let id = Alphanumeric.sample_string(&mut rand::rng(), 10);
        return Ok(start.id(&id).await?);
    };
    if !(1..=LONGEST_ID).contains(&handler.len())
        || !handler.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte))
    {
        return Err(Problem::bad(format_args!("a `handler_id` is 1 to {LONGEST_ID} letters, digits, `_`, `-` or `.`")));
    }
    if matches!(&*handler, "." | "..") {
        return Err(Problem::bad("`.` and `..` cannot be a `handler_id`, because no URL can name them"));
    }
    let is_running = format!("the handler `{handler}` is running. Wait for it, or cancel it");
    if !app.starting.lock().insert(handler.clone()) {
        return Err(Problem::conflict(is_running));
    }
    let (app, name) = (app.clone(), served.outline.name.clone());
    // On a task of its own, so that a client which hangs up cannot free the handler before its run is on disk.
    let task = tokio::spawn(async move {
        let started = async {
            let start = start.id(&format!("{handler}:{}", uuid::Uuid::now_v7()));
            match runs_of(&app, &handler, Some(1)).await?.pop() {
                None => Ok(start.await?),
                Some(last) if last.workflow != name => {
                    Err(Problem::conflict(format_args!("the handler `{handler}` is another workflow's")))
                }
                Some(last) if !has_ended(last.status) => Err(Problem::conflict(is_running)),
                Some(last) => Ok(start.state(app.catalog().open(&last).await?.state().await?).await?),
            }
        };
        let started = started.await;
        app.starting.lock().remove(&handler);
        started
    });
    task.await.map_err(|error| stepwell::Error::Host(error.to_string()))?
}
