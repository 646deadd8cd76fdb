//! A run's calls: a page of them in full, or all of them in brief.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::Poll;
use std::time::Duration;

use axum::Json;
use axum::extract::State;
use futures_util::{Stream, StreamExt, stream};
use serde::Serialize;
use stepwell::{CallId, CallRecord, Error, History, Run, Status, Timestamp, Verdict};

use super::Named;
use super::lines::{self, Framing};
use crate::problem::Reply;
use crate::request::Params;
use crate::server::App;

/// A page ends early past this much JSON.
const PAGE_BYTES: usize = 8 << 20;
const CHUNK_BYTES: usize = 32 << 10;
/// How often a run that is being followed is looked at for new calls.
const LOOK: Duration = Duration::from_millis(100);

/// How long to go on looking for calls.
enum Until {
    Now,
    RunEnds,
    Told(Arc<AtomicBool>),
}

#[derive(Serialize)]
pub struct Page {
    calls: Vec<stepwell::Json>,
    /// The `after` of the next page.
    next: Option<u64>,
}

#[derive(Serialize)]
struct Brief<'a> {
    at: u64,
    call: CallId,
    step: &'a str,
    attempt: u32,
    verdict: Verdict,
    began: Timestamp,
    time: Timestamp,
    fuel: u64,
    micros: u64,
}

/// Several calls can end at one point, and a page never ends between those.
pub async fn history(State(app): State<App>, Named(run): Named, params: Params) -> Reply<Json<Page>> {
    let (after, most, only) = (params.number("after")?.unwrap_or(0), params.limit()?, params.number("call")?);
    let (mut history, mut calls, mut size, mut last) = (app.bookmarks.open(&run, after).await?, Vec::new(), 0, after);
    while let Some(call) = history.next().await? {
        if call.at > last && (calls.len() >= most || size > PAGE_BYTES) {
            app.bookmarks.keep(history, last, call);
            return Ok(Json(Page { calls, next: Some(last) }));
        }
        if call.at > after && only.is_none_or(|only| call.call.0 == only) {
            let json = stepwell::Json::new(&call).expect("a call has a JSON form");
            (size, last) = (size + json.as_str().len(), call.at);
            calls.push(json);
        }
    }
    Ok(Json(Page { calls, next: None }))
}

pub async fn calls(State(app): State<App>, Named(run): Named, params: Params) -> Reply {
    let (after, follows) = (params.number("after")?.unwrap_or(0), params.flag("follow", false)?);
    Ok(Framing::Ndjson.respond(&app, briefs(run, after, if follows { Until::RunEnds } else { Until::Now }).await?))
}

/// Its calls and its stream together, because a browser has only six connections to a host, for all of its windows.
pub async fn watch(State(app): State<App>, Named(run): Named, params: Params) -> Reply {
    let (after, from) = (params.number("after")?.unwrap_or(0), params.number("from")?.unwrap_or(0));
    let entries = lines::entries(run.clone(), from, |entry| Some(Framing::Ndjson.frame(None, &entry)));
    // If each half judged the end for itself, only one might go on with a run that is resumed at once.
    let is_over = Arc::new(AtomicBool::new(false));
    let calls = briefs(run, after, Until::Told(is_over.clone())).await?;
    let tell = stream::poll_fn(move |_| {
        is_over.store(true, Ordering::Relaxed);
        Poll::Ready(None)
    });
    Ok(Framing::Ndjson.respond(&app, stream::select(calls, entries.chain(tell))))
}

async fn briefs(run: Run, after: u64, until: Until) -> Reply<impl Stream<Item = io::Result<String>>> {
    let chunk = move |(run, mut history, until): (Run, History, Until)| async move {
        let chunk = next_chunk(&run, &mut history, after, &until).await.map_err(io::Error::other)?;
        Ok((!chunk.is_empty()).then_some((chunk, (run, history, until))))
    };
    let history = run.history().await?;
    Ok(stream::try_unfold((run, history, until), chunk))
}

/// Empty at the end.
async fn next_chunk(run: &Run, history: &mut History, after: u64, until: &Until) -> Result<String, Error> {
    let (mut chunk, mut follows) = (String::new(), !matches!(until, Until::Now));
    while chunk.len() < CHUNK_BYTES {
        match history.next().await? {
            Some(CallRecord { at, .. }) if at <= after => {}
            Some(CallRecord { at, call, step, attempt, verdict, began, time, usage, .. }) => {
                let brief = Brief {
                    at,
                    call,
                    step: &step,
                    attempt,
                    verdict,
                    began,
                    time,
                    fuel: usage.fuel,
                    micros: usage.micros,
                };
                chunk += &Framing::Ndjson.frame(None, &brief);
            }
            None if !follows || !chunk.is_empty() => break,
            None => {
                tokio::time::sleep(LOOK).await;
                follows = match until {
                    // Asking also has the run store what it has done.
                    Until::Told(is_over) => run.info().await.map(|_| !is_over.load(Ordering::Relaxed))?,
                    _ => matches!(run.info().await?.status, Status::Running | Status::Waiting),
                };
            }
        }
    }
    Ok(chunk)
}
