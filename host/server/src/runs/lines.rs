//! Responses that go on for as long as a run does. Each is read from the run only as fast as its client reads.

use std::io;
use std::time::Duration;

use axum::body::Body;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use futures_util::{Stream, StreamExt, stream};
use serde::Serialize;
use stepwell::{Entry, Run};

use crate::server::App;

/// A quiet stream says something this often, so that proxies keep it open and a client that has gone is noticed.
const HEARTBEAT: Duration = Duration::from_secs(25);

#[derive(Clone, Copy, PartialEq)]
pub enum Framing {
    Sse,
    Ndjson,
}

impl Framing {
    pub fn frame(self, id: Option<u64>, value: &impl Serialize) -> String {
        let mut line = serde_json::to_string(value).expect("an entry has a JSON form");
        // A step's JSON may have line breaks between its values, and Python's clients also break lines at these others.
        if line.contains(['\n', '\r', '\u{85}', '\u{2028}', '\u{2029}']) {
            line = line
                .replace(['\n', '\r'], " ")
                .replace('\u{85}', "\\u0085")
                .replace('\u{2028}', "\\u2028")
                .replace('\u{2029}', "\\u2029");
        }
        match (self, id) {
            (Self::Ndjson, _) => line + "\n",
            (Self::Sse, Some(id)) => format!("id: {id}\ndata: {line}\n\n"),
            (Self::Sse, None) => format!("data: {line}\n\n"),
        }
    }

    /// A clean end says that the run is over, so an error or the server's stop breaks the connection instead.
    pub fn respond(self, app: &App, frames: impl Stream<Item = io::Result<String>> + Send + 'static) -> Response {
        let (kind, beat) =
            if self == Self::Sse { ("text/event-stream", ": heartbeat\n\n") } else { ("application/x-ndjson", "\n") };
        let body = stream::unfold(
            (Box::pin(frames), Box::pin(app.stopped()), false),
            move |(mut frames, mut stopped, is_broken)| async move {
                let frame = tokio::select! {
                    biased;
                    () = async {}, if is_broken => return None,
                    () = &mut stopped => Err(io::Error::other("the server is stopping")),
                    frame = tokio::time::timeout(HEARTBEAT, frames.next()) => frame.unwrap_or_else(|_| Some(Ok(beat.into())))?,
                };
                let is_broken = frame.is_err();
                Some((frame, (frames, stopped, is_broken)))
            },
        );
        ([(header::CONTENT_TYPE.as_str(), kind), ("x-accel-buffering", "no")], Body::from_stream(body)).into_response()
    }
}

/// What `frame` makes of each entry of the run's stream.
pub fn entries(
    run: Run,
    from: u64,
    frame: impl Fn(Entry) -> Option<String> + Send + 'static,
) -> impl Stream<Item = io::Result<String>> + Send {
    let frames = run.events_from(from).into_stream().filter_map(move |entry| std::future::ready(frame(entry).map(Ok)));
    // The entries also end if the store fails.
    let failure = async move { run.report().await.err().map(|error| Err(io::Error::other(error))) };
    frames.chain(stream::once(failure).filter_map(std::future::ready))
}
