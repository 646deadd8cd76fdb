//! Answering a handler's run, and cancelling it.

use axum::extract::State;
use axum::http::StatusCode;
use serde::Deserialize;
use serde_json::{Value, json};
use stepwell::{Answer, Json, Run, Status};

use super::{has_ended, latest, runs_of};
use crate::body::Body;
use crate::envelope::Incoming;
use crate::problem::{Problem, Reply};
use crate::request::{Params, Segment};
use crate::server::App;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sent {
    event: Json,
    step: Option<String>,
    request_id: Option<String>,
}

pub async fn send(
    State(app): State<App>,
    Segment(id): Segment,
    Body(sent, _share): Body<Sent>,
) -> Reply<axum::Json<Value>> {
    app.admit()?;
    let run = app.catalog().open(&latest(&app, &id).await?).await?;
    let Incoming { kind: Some(kind), mut fields } = Incoming::read(&sent.event)? else {
        return Err(Problem::bad(r#"the event needs its type, as in {"type": "HumanResponseEvent", "value": {…}}"#));
    };
    let in_fields = fields.get("request_id").and_then(|id| id.parse::<String>().ok());
    if in_fields.is_some() && !declares_request_id(&run, &kind) {
        fields.shift_remove("request_id");
    }
    let mut request = sent.request_id.or(in_fields);
    if let Some(step) = &sent.step {
        request = request.or(request_of(&run, step, &kind).await?);
    }
    let answer = request.into_iter().fold(Answer::new(kind, fields), Answer::to);
    run.send(answer).await.map_err(|error| Problem::unanswered(error, "request_id"))?;
    Ok(axum::Json(json!({ "status": "sent" })))
}

fn declares_request_id(run: &Run, kind: &str) -> bool {
    let outline = run.workflow().outline();
    outline
        .kinds
        .get(kind)
        .and_then(|kind| kind.schema.as_ref())
        .is_some_and(|schema| schema["properties"].get("request_id").is_some())
}

/// An answer goes to a request, not to a step. So naming a step can only pick among requests.
async fn request_of(run: &Run, step: &str, kind: &str) -> Reply<Option<String>> {
    let has = |kinds: &[stepwell::Name]| kinds.iter().any(|own| &**own == kind);
    let steps = run.workflow().outline().steps;
    let takers: Vec<_> = steps.iter().filter(|step| has(step.trigger.kinds()) || has(&step.awaits)).collect();
    if !takers.iter().any(|taker| &*taker.name == step) {
        return Err(Problem::bad(format_args!("there is no step {step:?} that takes a {kind:?}")));
    }
    if takers.len() == 1 {
        return Ok(None);
    }
    let waits = takers.iter().any(|taker| &*taker.name == step && has(&taker.awaits));
    let requests = run.report().await?.requests;
    match &requests
        .iter()
        .filter(|request| waits && &*request.step == step && has(&request.answers))
        .collect::<Vec<_>>()[..]
    {
        [only] if !only.by_id => Ok(Some(only.id.clone())),
        _ => Err(Problem::bad(format_args!(
            "several steps take a {kind:?}. Name the request with `request_id`, and no `step`"
        ))),
    }
}

pub async fn cancel(State(app): State<App>, Segment(id): Segment, params: Params) -> Reply<axum::Json<Value>> {
    let (info, purge) = (latest(&app, &id).await?, params.flag("purge", false)?);
    let mut is_cancelled = false;
    if !has_ended(info.status) {
        let run = app.catalog().open(&info).await?;
        run.cancel().await?;
        // It may have ended by itself just before.
        is_cancelled = run.info().await?.status == Status::Cancelled;
    }
    if !is_cancelled && !purge {
        return Err(Problem(StatusCode::NOT_FOUND, format!("the handler `{id}` is not running")));
    }
    if purge {
        let runs = runs_of(&app, &id, None).await?.into_iter().filter(|run| run.workflow == info.workflow);
        if !app.engine.prune(runs.map(|run| run.id)).await?.contains(&info.id) {
            return Err(Problem::conflict(format_args!("the handler `{id}` has been resumed meanwhile")));
        }
    }
    Ok(axum::Json(json!({ "status": if purge { "deleted" } else { "cancelled" } })))
}
