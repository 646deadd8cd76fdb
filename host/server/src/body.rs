//! A request's body, which is bounded alone and together with all others.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{FromRequest, Request};
use axum::http::StatusCode;
use futures_util::StreamExt;
use serde::de::DeserializeOwned;
use stepwell::Limit;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::Bounds;
use crate::problem::{Problem, Reply};
use crate::server::App;

/// A client that stops sending must not keep its connection for ever.
const BODY_TIME: Duration = Duration::from_secs(60);
/// All bodies together may be as large as this many of the largest.
const LARGEST_AT_ONCE: u64 = 16;
/// What a body may have before it counts, so that a flood of large ones keeps out no ordinary request.
const UNCOUNTED: usize = 16 << 10;

/// JSON, whatever its content type says: `curl -d` says something else, and [`crate::guard`] keeps other sites' forms out.
pub struct Body<T>(pub T, pub Share);

/// One body's part of the room. Keep it until the engine has what the body said.
#[derive(Default)]
pub struct Share(Option<OwnedSemaphorePermit>);

/// A permit for each byte.
pub fn room(bounds: Bounds) -> Arc<Semaphore> {
    let bytes = bounds.body.saturating_mul(LARGEST_AT_ONCE).try_into().unwrap_or(usize::MAX);
    Arc::new(Semaphore::new(bytes.min(Semaphore::MAX_PERMITS)))
}

impl Share {
    /// It does not wait, because bodies that each held a part would wait for each other.
    fn grow(&mut self, room: &Arc<Semaphore>, length: usize) -> Option<()> {
        let held = self.0.as_ref().map_or(0, OwnedSemaphorePermit::num_permits);
        let more = length.saturating_sub(UNCOUNTED + held).try_into().ok()?;
        let mut permit = room.clone().try_acquire_many_owned(more).ok()?;
        self.0.take().into_iter().for_each(|earlier| permit.merge(earlier));
        self.0 = Some(permit);
        Some(())
    }
}

impl<T: DeserializeOwned> FromRequest<App> for Body<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, app: &App) -> Reply<Self> {
        let late = |_| Problem(StatusCode::REQUEST_TIMEOUT, "the body did not arrive in time".into());
        let (bytes, share) = tokio::time::timeout(BODY_TIME, read(request, app)).await.map_err(late)??;
        let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        // serde would fill a struct from a list too.
        if !json.trim_ascii_start().starts_with(b"{") {
            return Err(Problem::bad("the body must be a JSON object. `{}` is an empty one"));
        }
        serde_json::from_slice(json)
            .map(|value| Self(value, share))
            .map_err(|error| Problem::bad(format_args!("the body is not the JSON that this route takes: {error}")))
    }
}

async fn read(request: Request, app: &App) -> Reply<(Vec<u8>, Share)> {
    let (mut chunks, mut bytes, mut share) = (request.into_body().into_data_stream(), Vec::new(), Share::default());
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk.map_err(|error| Problem::bad(format_args!("the body cannot be read: {error}")))?;
        let length = bytes.len() + chunk.len();
        if length as u64 > app.bounds.body {
            return Err(too_large(app));
        }
        share.grow(&app.bodies, length).ok_or_else(|| too_many(app))?;
        bytes.extend_from_slice(&chunk);
    }
    Ok((bytes, share))
}

pub fn too_large(app: &App) -> Problem {
    Problem(StatusCode::PAYLOAD_TOO_LARGE, format!("the body is over {}", Limit::EventSize.show(app.bounds.body)))
}

fn too_many(app: &App) -> Problem {
    let most = Limit::EventSize.show(app.bounds.body.saturating_mul(LARGEST_AT_ONCE));
    Problem(StatusCode::TOO_MANY_REQUESTS, format!("the bodies under way are over {most} together. Try again shortly"))
}
