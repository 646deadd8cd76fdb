//! A run's stream, as the client reads it.

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::IntoResponse;
use serde_json::json;
use stepwell::{Ending, Item, Limit, Outline, Trace, kinds};

use super::{has_ended, latest};
use crate::envelope::Envelope;
use crate::problem::{Problem, Reply};
use crate::request::{Params, Segment};
use crate::runs::lines::{self, Framing};
use crate::server::App;

const INTERNAL: &str = "InternalDispatchEvent";

pub async fn stream(State(app): State<App>, Segment(id): Segment, params: Params, headers: HeaderMap) -> Reply {
    let run = app.catalog().open(&latest(&app, &id).await?).await?;
    let (info, internal) = (run.info().await?, params.flag("include_internal", false)?);
    let (framing, qualified) = (
        if params.flag("sse", true)? { Framing::Sse } else { Framing::Ndjson },
        params.flag("include_qualified_name", true)?,
    );
    let last_seen = headers
        .get("last-event-id")
        .and_then(|id| id.to_str().ok()?.parse::<i64>().ok())
        .filter(|_| framing == Framing::Sse);
    let after = match (last_seen, params.text("after_sequence")) {
        (Some(after), _) => after,
        (None, None | Some("now")) => info.entries as i64 - 1,
        (None, Some(text)) => {
            text.parse().map_err(|_| Problem::bad("`after_sequence` must be a whole number or `now`"))?
        }
    };
    let from = after.saturating_add(1).max(0) as u64;
    if has_ended(info.status) && from >= info.entries {
        return Ok(StatusCode::NO_CONTENT.into_response());
    }
    if internal {
        run.trace();
    }
    let (outline, timeout) = (run.workflow().outline(), run.limit(Limit::RunTimeout));
    let entries = lines::entries(run, from, move |entry| {
        // What is live only has no number of its own, and must not move the client's cursor.
        let number =
            (!matches!(entry.item, Item::Preview(..) | Item::Began(_) | Item::Settled(..))).then_some(entry.number);
        let (mut envelope, is_internal) = wrap(&outline, entry.item, timeout)?;
        envelope.qualified_name.take_if(|_| !qualified);
        (internal || !is_internal).then(|| framing.frame(number, &envelope))
    });
    Ok(framing.respond(&app, entries))
}

/// Also says whether it is internal.
fn wrap(outline: &Outline, item: Item, timeout: u64) -> Option<(Envelope, bool)> {
    let state = |Trace { step, call, .. }, state| {
        let takes = outline.steps.iter().find(|own| own.name == step).map(|step| step.trigger.kinds().join(" | "));
        let takes = takes.unwrap_or_default();
        let value = json!({ "name": step, "step_state": state, "worker_id": call.to_string(), "input_event_name": takes, "output_event_name": null });
        Some((Envelope::about_run("StepStateChanged", INTERNAL, value), true))
    };
    let ours = |kind, value| {
        let mut envelope = Envelope::about_run(kind, INTERNAL, value);
        envelope.qualified_name = None;
        Some((envelope, true))
    };
    let ending = |kind, value| Some((Envelope::about_run(kind, kinds::STOP, value), false));
    match item {
        Item::Published { event, .. } | Item::Ended(Ending::Completed(event)) => {
            Some((Envelope::of(outline, &event.kind, &event.payload), false))
        }
        Item::Request(request) => {
            let has_no_prompt = request.kind.is_none();
            Some((Envelope::of_request(outline, request), has_no_prompt))
        }
        Item::Ended(Ending::Cancelled) => ending("WorkflowCancelledEvent", json!({})),
        Item::Ended(Ending::Failed(failure)) if failure.limit == Some(Limit::RunTimeout) => ending(
            "WorkflowTimedOutEvent",
            json!({ "timeout": timeout as f64 / 1000.0, "active_steps": Vec::from_iter(failure.step) }),
        ),
        Item::Ended(Ending::Failed(failure)) => {
            let exception = json!({ "exception_type": "builtins.RuntimeError", "exception_message": failure.message });
            let (step, extras) =
                (failure.step.unwrap_or_default(), json!({ "cause": failure.cause, "kind": failure.kind }));
            ending(
                "WorkflowFailedEvent",
                json!({ "step_name": step, "exception": exception, "attempts": failure.attempts, "_data": extras }),
            )
        }
        Item::Began(trace) => state(trace, "running"),
        Item::Settled(trace, ..) => state(trace, "not_running"),
        Item::Preview(Trace { step, call, attempt, .. }, delta) => {
            ours("PreviewEvent", json!({ "step": step, "call": call, "attempt": attempt, "delta": delta }))
        }
        Item::Warning(message) => ours("WarningEvent", json!({ "message": message })),
        _ => None,
    }
}
