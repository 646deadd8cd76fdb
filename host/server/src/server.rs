//! The server's settings, what its routes share, and its life from listening to draining.

use std::collections::HashSet;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use axum::http::StatusCode;
use axum::http::uri::Authority;
use parking_lot::Mutex;
use stepwell_telemetry::Metrics;
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::time::timeout;

use crate::problem::{Problem, Reply};
use crate::runs::Bookmarks;
use crate::{Access, Catalog, connections, routes};

/// How long a stopping server waits for responses to be read. A client that does not read must not hold it up.
const LAST_WORDS: Duration = Duration::from_secs(1);

/// What clients together can ask of the server. No request can change these, or any limit.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Bounds {
    /// Bytes in one request's body. Defaults to 16 MiB. Past it: 413.
    pub body: u64,
    /// Open connections. Defaults to 4,096. Past it: 429.
    pub connections: usize,
    /// Runs that are at work or queued for it; one that waits does not count. Defaults to 10,000. Past it: 429.
    pub runs: usize,
    /// How long runs may go on after the server is told to stop. Defaults to 25 s. The next start takes up the rest.
    pub drain: Duration,
}

impl Default for Bounds {
    fn default() -> Self {
        Self { body: 16 << 20, connections: 4096, runs: 10_000, drain: Duration::from_secs(25) }
    }
}

/// An HTTP server that is not listening yet.
#[must_use]
pub struct Server(Shared);

pub(crate) type App = Arc<Shared>;

pub(crate) struct Shared {
    pub catalog: Catalog,
    pub access: Access,
    pub hosts: Vec<String>,
    pub bounds: Bounds,
    pub metrics: Metrics,
    pub mcp: crate::Mcp,
    /// The handlers for which a run is being started.
    pub starting: Mutex<HashSet<String>>,
    pub bookmarks: Bookmarks,
    stopping: watch::Sender<bool>,
}

impl Server {
    /// The catalog's engine must have a store.
    pub fn new(catalog: Catalog, access: Access) -> Self {
        let (mcp, hosts, bounds, metrics, starting, bookmarks, stopping) = Default::default();
        Self(Shared { catalog, access, mcp, hosts, bounds, metrics, starting, bookmarks, stopping })
    }

    /// Also answers to this name, such as a proxy's, on any port. Defaults to `localhost` and its own addresses.
    pub fn allow_host(mut self, name: impl Into<String>) -> Self {
        let name = name.into();
        self.0.hosts.push(name.parse::<Authority>().map_or(name, |with_port| with_port.host().into()));
        self
    }

    /// Replaces the default settings of `/mcp`.
    pub fn mcp(self, mcp: crate::Mcp) -> Self {
        Self(Shared { mcp, ..self.0 })
    }

    /// Serves these at `/metrics`. Give those that observe the engine; the default counts only requests and connections.
    pub fn metrics(self, metrics: Metrics) -> Self {
        Self(Shared { metrics, ..self.0 })
    }

    /// Replaces the default bounds.
    pub fn bounds(self, bounds: Bounds) -> Self {
        Self(Shared { bounds, ..self.0 })
    }

    /// Serves until `stop`, and then drains: it takes no new work, lets the runs that are at work go on for a while, and
    /// gives up those that remain so that the next start takes them.
    pub async fn serve(self, listener: TcpListener, stop: impl Future<Output = ()>) -> io::Result<()> {
        self.0.access.check(listener.local_addr()?)?;
        let app = Arc::new(self.0);
        let routes = crate::metrics::counted(routes::all(&app), &app);
        let connections = connections::accept(listener, routes, &app, stop).await;
        app.stopping.send_replace(true);
        let engine = app.catalog.engine();
        let rested = async || {
            while engine.working() > 0 {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
        };
        let closed = async || timeout(LAST_WORDS, connections.closed()).await.ok();
        // A request that was under way may yet set a run to work.
        timeout(app.bounds.drain, async { (rested().await, closed().await, rested().await) }).await.ok();
        engine.release_runs().await.map_err(io::Error::other)?;
        // Whoever waited for one of those is told. A timer may wake another run meanwhile.
        closed().await;
        engine.release_runs().await.map_err(io::Error::other)
    }
}

impl Access {
    /// Whether it is safe to listen at `address`.
    pub fn check(&self, address: std::net::SocketAddr) -> io::Result<()> {
        match self {
            Self::Loopback if !address.ip().is_loopback() => {
                Err(io::Error::other(format!("{address} is not on loopback, so the server needs a token there")))
            }
            Self::Token(token) if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) => {
                Err(io::Error::other("a token is letters, digits and punctuation, with no spaces"))
            }
            _ => Ok(()),
        }
    }
}

impl Shared {
    pub fn is_stopping(&self) -> bool {
        *self.stopping.borrow()
    }

    pub fn stopped(&self) -> impl Future<Output = ()> + use<> {
        let mut stopping = self.stopping.subscribe();
        async move { drop(stopping.wait_for(|stopping| *stopping).await) }
    }

    /// Asked before anything that sets a run to work.
    pub fn admit(&self) -> Reply<()> {
        if self.is_stopping() {
            return Err(stopping());
        }
        if self.catalog.engine().working() >= self.bounds.runs {
            let detail =
                format!("{} runs are at work or queued, which is the most. Try again shortly", self.bounds.runs);
            return Err(Problem(StatusCode::TOO_MANY_REQUESTS, detail));
        }
        Ok(())
    }
}

pub(crate) fn stopping() -> Problem {
    Problem(StatusCode::SERVICE_UNAVAILABLE, "the server is stopping".into())
}
