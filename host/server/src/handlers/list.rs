//! Listing handlers.

use std::collections::HashMap;

use axum::body::Body;
use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;
use futures_util::{StreamExt, stream};
use stepwell::store::{Query, RunInfo};
use stepwell::{Error, Name, Report};

use super::{Handler, for_client, handler_of, started_with, time};
use crate::envelope::Envelope;
use crate::problem::Reply;
use crate::request::Params;
use crate::server::App;

/// A listing that is under way.
struct Lister {
    app: App,
    statuses: Vec<String>,
    workflows: Vec<String>,
    most: usize,
    is_paged: bool,
    before: Option<Name>,
    has_some: bool,
    /// Why the code with this plan does not load. Finding that out can take a whole compilation.
    unloadable: HashMap<[u8; 32], String>,
}

/// With no `limit` the client expects all of them, so they are written as they are read.
pub async fn list(State(app): State<App>, params: Params) -> Reply {
    let lister = Lister {
        app,
        statuses: params.all("status"),
        workflows: params.all("workflow_name"),
        most: params.limit()?,
        is_paged: params.text("limit").is_some(),
        before: params.text("before").map(Name::from),
        has_some: false,
        unloadable: HashMap::new(),
    };
    // Before the response begins, so that an error can still have its status.
    let (first, rest) = lister.page().await?;
    let rest = stream::try_unfold(rest, async |rest| match rest {
        Some(lister) => lister.page().await.map(Some),
        None => Ok(None),
    });
    let body = stream::iter([Ok(format!(r#"{{"handlers":[{first}"#))]).chain(rest);
    Ok(([(header::CONTENT_TYPE, "application/json")], Body::from_stream(body)).into_response())
}

impl Lister {
    /// The next part of the body, and itself if another follows.
    async fn page(mut self) -> Result<(String, Option<Self>), Error> {
        let has = |wanted: &[String], own: &str| wanted.is_empty() || wanted.iter().any(|wanted| wanted == own);
        let fits = |run: &RunInfo| {
            run.parent().is_none()
                && [run.status, for_client(run.status)].iter().any(|status| has(&self.statuses, &status.to_string()))
                && has(&self.workflows, &run.workflow)
        };
        let query = self.before.iter().cloned().fold(Query::default(), Query::before);
        let ((runs, next), mut text) = (self.app.catalog().page(query, self.most, fits).await?, String::new());
        for run in runs {
            let Some(handler) = self.listed(&run).await? else { continue };
            text.extend(std::mem::replace(&mut self.has_some, true).then_some(','));
            text += &serde_json::to_string(&handler).expect("a handler has a JSON form");
        }
        if self.is_paged || next.is_none() {
            return Ok((format!(r#"{text}],"next":{}}}"#, serde_json::json!(next)), None));
        }
        Ok((text, Some(Self { before: next, ..self })))
    }

    /// Nothing if the run is gone, or its handler has a later one.
    async fn listed(&mut self, run: &RunInfo) -> Result<Option<Handler>, Error> {
        let latest = started_with(&self.app, handler_of(&run.id), Some(1)).await?.pop();
        if latest.is_some_and(|latest| latest.id != run.id) {
            return Ok(None);
        }
        if let Some(reason) = self.unloadable.get(&run.plan) {
            return Ok(Some(unreadable(run, reason.clone())));
        }
        Ok(match Handler::read(&self.app, run, Envelope::of_result).await {
            Ok(handler) => Some(handler),
            Err(Error::UnknownRun(_)) => None,
            Err(error) => {
                if matches!(error, Error::Component { .. } | Error::Faults(_)) {
                    self.unloadable.insert(run.plan, error.to_string());
                }
                Some(unreadable(run, error.to_string()))
            }
        })
    }
}

/// One damaged run must not hide the others.
fn unreadable(run: &RunInfo, reason: String) -> Handler<Envelope> {
    let mut report = Report::begun(&run.id);
    report.status = run.status;
    let (started, updated) = (time(run.started), time(run.updated));
    let handler = Handler::with_result(&run.workflow, report, started, updated, |_| unreachable!("it has no result"));
    Handler { error: Some(reason), result_unreadable: true, ..handler }
}
