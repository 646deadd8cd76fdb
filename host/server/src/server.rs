//! The server's settings, what its routes share, and its life from listening to draining.

use std::collections::HashSet;
use std::io;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use axum::http::StatusCode;
use axum::http::uri::Authority;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use stepwell::Engine;
use stepwell_telemetry::Metrics;
use tokio::net::TcpListener;
use tokio::sync::{Semaphore, watch};
use tokio::time::timeout;

use crate::problem::{Problem, Reply};
use crate::runs::Bookmarks;
use crate::{Access, Catalog, Mcp, body, connections, routes};

/// How long a stopping server waits for responses to be read. A client that does not read must not hold it up.
const LAST_WORDS: Duration = Duration::from_secs(2);

/// What clients together can ask of the server. No request can change these, or any limit.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Bounds {
    /// Bytes in one request's body. Defaults to 16 MiB. Past it: 413. All bodies that are under way may together
    /// have 16 times this, not counting the first 16 KiB of each. Past that: 429.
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
///
/// ```no_run
/// use stepwell_server::{Access, Bounds, Catalog, Server};
///
/// # async fn example(catalog: Catalog) -> std::io::Result<()> {
/// let mut bounds = Bounds::default();
/// bounds.runs = 100;
/// let server = Server::new(catalog, Access::Loopback).bounds(bounds);
/// let stop = async { drop(tokio::signal::ctrl_c().await) };
/// server.serve(tokio::net::TcpListener::bind("127.0.0.1:8080").await?, stop).await
/// # }
/// ```
#[must_use]
pub struct Server {
    shared: Shared,
    catalog: BoxFuture<'static, Catalog>,
}

pub(crate) type App = Arc<Shared>;

pub(crate) struct Shared {
    pub engine: Engine,
    catalog: OnceLock<Catalog>,
    /// The same, for those who wait for it. The error is for MCP on stdio, which shares its code with `/mcp`.
    pub loaded: watch::Sender<Option<Result<Catalog, String>>>,
    pub access: Access,
    pub hosts: Vec<String>,
    pub bounds: Bounds,
    pub metrics: Metrics,
    pub mcp: Mcp,
    /// The handlers for which a run is being started.
    pub starting: Mutex<HashSet<String>>,
    pub bookmarks: Bookmarks,
    /// The room for requests' bodies.
    pub bodies: Arc<Semaphore>,
    stopping: watch::Sender<bool>,
}

impl Server {
    /// The catalog's engine must have a store.
    pub fn new(catalog: Catalog, access: Access) -> Self {
        Self::loading(&catalog.engine().clone(), std::future::ready(catalog), access)
    }

    /// One that answers while `catalog` is being loaded into `engine`. Until that is done `/health` is a 503, MCP's
    /// handshake and `validate` work, and requests about workflows and runs wait.
    pub fn loading(engine: &Engine, catalog: impl Future<Output = Catalog> + Send + 'static, access: Access) -> Self {
        let shared = Shared {
            engine: engine.clone(),
            catalog: OnceLock::new(),
            loaded: watch::Sender::default(),
            access,
            hosts: Vec::new(),
            bounds: Bounds::default(),
            metrics: Metrics::default(),
            mcp: Mcp::default(),
            starting: Mutex::default(),
            bookmarks: Bookmarks::default(),
            bodies: body::room(Bounds::default()),
            stopping: watch::Sender::default(),
        };
        Self { shared, catalog: Box::pin(catalog) }
    }

    /// Also answers to this name, such as a proxy's, on any port. Defaults to `localhost` and its own addresses.
    pub fn allow_host(mut self, name: impl Into<String>) -> Self {
        let name = name.into();
        self.shared.hosts.push(name.parse::<Authority>().map_or(name, |with_port| with_port.host().into()));
        self
    }

    /// Replaces the default settings of `/mcp`.
    pub fn mcp(self, mcp: Mcp) -> Self {
        Self { shared: Shared { mcp, ..self.shared }, ..self }
    }

    /// Serves these at `/metrics`. Give those that observe the engine; the default counts only requests and connections.
    pub fn metrics(self, metrics: Metrics) -> Self {
        Self { shared: Shared { metrics, ..self.shared }, ..self }
    }

    /// Replaces the default bounds.
    pub fn bounds(self, bounds: Bounds) -> Self {
        Self { shared: Shared { bounds, bodies: body::room(bounds), ..self.shared }, ..self }
    }

    /// Serves until `stop`, and then drains: it takes no new work, lets the runs that are at work go on for a while, and
    /// gives up those that remain so that the next start takes them.
    pub async fn serve(self, listener: TcpListener, stop: impl Future<Output = ()>) -> io::Result<()> {
        self.shared.access.check(listener.local_addr()?)?;
        let app = Arc::new(self.shared);
        let routes = crate::metrics::counted(routes::all(&app), &app);
        let load = async {
            let catalog = self.catalog.await;
            app.loaded.send_replace(Some(Ok(app.catalog.get_or_init(|| catalog).clone())));
            std::future::pending().await
        };
        let connections = tokio::select! {
            biased;
            never = load => never,
            connections = connections::accept(listener, routes, &app, stop) => connections,
        };
        app.stopping.send_replace(true);
        let engine = &app.engine;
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

impl std::fmt::Debug for Server {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Shared { access, bounds, .. } = &self.shared;
        f.debug_struct("Server").field("access", access).field("bounds", bounds).finish_non_exhaustive()
    }
}

impl Shared {
    /// Only for the routes that wait until it is [loaded](Self::is_loaded).
    pub fn catalog(&self) -> &Catalog {
        self.catalog.get().expect("the route waits for the catalog")
    }

    pub fn is_loaded(&self) -> bool {
        self.catalog.get().is_some()
    }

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
        if self.engine.working() >= self.bounds.runs {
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
