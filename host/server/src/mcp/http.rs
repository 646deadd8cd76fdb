//! Streamable HTTP, at `/mcp`. Clients older than 2026-07-28 have sessions, and later ones have none.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{FromRequest, Request};
use axum::http::{Method, StatusCode};
use axum::routing::{MethodFilter, MethodRouter, on};
use futures_util::StreamExt;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::sync::Mutex;

use super::handler::Handler;
use super::hub::Hub;
use crate::body::Body;
use crate::problem::{Problem, Reply};
use crate::server::App;

const MOST_SESSIONS: usize = 1024;
/// How long a session lasts with no request and no open stream. Not every client can begin another by itself.
const IDLE_TIME: Duration = Duration::from_secs(30 * 60);

struct Endpoint {
    app: App,
    service: StreamableHttpService<Handler, LocalSessionManager>,
    sessions: Arc<LocalSessionManager>,
    /// Held from counting the sessions until the new one is among them.
    opening: Mutex<()>,
}

#[derive(Deserialize)]
struct Message {
    method: String,
}

pub fn route(app: &App) -> MethodRouter<App> {
    let hub = Arc::new(Hub::new(app.mcp.clone(), app.engine.clone(), Some(app.clone())));
    let mut sessions = LocalSessionManager::default();
    sessions.session_config.keep_alive = Some(IDLE_TIME);
    // The server's own guards have checked the host, the origin and the size.
    let config = StreamableHttpServerConfig::default().disable_allowed_hosts().with_max_request_body_bytes(usize::MAX);
    let sessions = Arc::new(sessions);
    let service = StreamableHttpService::new(move || Ok(Handler::new(hub.clone())), sessions.clone(), config);
    let endpoint = Arc::new(Endpoint { app: app.clone(), service, sessions, opening: Mutex::default() });
    on(MethodFilter::POST.or(MethodFilter::GET).or(MethodFilter::DELETE), async move |request: Request| {
        if request.method() == Method::POST { endpoint.post(request).await } else { Ok(endpoint.other(request).await) }
    })
}

impl Endpoint {
    async fn post(&self, request: Request) -> Reply {
        let (head, body) = request.into_parts();
        let Body::<Box<RawValue>>(json, _share) =
            Body::from_request(Request::from_parts(head.clone(), body), &self.app).await?;
        let opens = serde_json::from_str::<Message>(json.get()).is_ok_and(|message| message.method == "initialize");
        let _opening = if opens { Some(self.opening.lock().await) } else { None };
        if opens && self.sessions.sessions.read().await.len() >= MOST_SESSIONS {
            let detail = format!("{MOST_SESSIONS} MCP sessions are open, which is the most");
            return Err(Problem(StatusCode::TOO_MANY_REQUESTS, detail));
        }
        let request = Request::from_parts(head, String::from(Box::<str>::from(json)));
        Ok(self.service.handle(request).await.map(axum::body::Body::new))
    }

    /// A session's own stream never ends, and would hold up the drain.
    async fn other(&self, request: Request) -> axum::response::Response {
        self.service.handle(request).await.map(|body| {
            axum::body::Body::from_stream(axum::body::Body::new(body).into_data_stream().take_until(self.app.stopped()))
        })
    }
}
