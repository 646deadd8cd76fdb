//! Every metric, and their text form.

mod durations;
mod names;
mod workflow;

use std::sync::Arc;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::registry::Registry;
use stepwell::{Engine, Name, Observer, WorkflowObserver};

use self::durations::Durations;
use self::names::Names;
use self::workflow::WorkflowMetrics;

type Labels<const N: usize> = [(&'static str, Name); N];
/// One more label, whose values are a few fixed words.
type WithWord<const N: usize> = (Labels<N>, [(&'static str, &'static str); 1]);
type Request = ([(&'static str, String); 1], [(&'static str, u16); 1]);

/// Counts what the engines that it observes do, and what a server tells it. Clones share their counts.
#[derive(Clone, Default)]
pub struct Metrics(Arc<Families>);

#[derive(Default)]
struct Families {
    runs: Family<WithWord<1>, Counter>,
    calls: Family<WithWord<2>, Counter>,
    call_durations: Family<Labels<2>, Durations>,
    fuel: Family<Labels<2>, Counter>,
    resource_calls: Family<WithWord<2>, Counter>,
    resource_durations: Family<Labels<2>, Durations>,
    tokens: Family<WithWord<2>, Counter>,
    requests: Family<Request, Counter>,
    connections: Gauge,
    workflows: Names<1>,
    steps: Names<2>,
    resources: Names<2>,
}

struct Connection(Gauge);

impl Metrics {
    /// The media type of [`text`](Self::text).
    pub const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

    /// Counts an HTTP request. `route` is a pattern, and never a path that the client chose.
    #[doc(hidden)]
    pub fn request(&self, route: String, status: u16) {
        self.0.requests.get_or_create(&([("route", route)], [("status", status)])).inc();
    }

    /// Counts a connection as open until what this gives is dropped.
    #[doc(hidden)]
    pub fn connection(&self) -> impl Send + use<> {
        self.0.connections.inc();
        Connection(self.0.connections.clone())
    }

    /// All of them, with what `engine` is doing now, as Prometheus reads them.
    pub fn text(&self, engine: &Engine) -> String {
        let (all, mut registry, mut text) = (&self.0, Registry::with_prefix("stepwell"), String::new());
        registry.register("runs", "Runs that have ended", all.runs.clone());
        registry.register("runs_working", "Runs at work or queued for it", ConstGauge::new(engine.working()));
        registry.register("instances", "Instances that exist", ConstGauge::new(engine.instances()));
        registry.register("calls", "Calls of steps", all.calls.clone());
        registry.register("call_duration_seconds", "How long calls held a worker", all.call_durations.clone());
        registry.register("call_fuel", "Fuel that calls burnt", all.fuel.clone());
        registry.register("resource_calls", "Calls of resources", all.resource_calls.clone());
        registry.register("resource_call_duration_seconds", "How long they took", all.resource_durations.clone());
        registry.register("tokens", "Tokens that models read and wrote", all.tokens.clone());
        registry.register("http_requests", "Requests that have been answered", all.requests.clone());
        registry.register("http_connections", "Open connections", all.connections.clone());
        prometheus_client::encoding::text::encode(&mut text, &registry).expect("a string takes any text");
        text
    }
}

impl std::fmt::Debug for Metrics {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Metrics").finish_non_exhaustive()
    }
}

impl Observer for Metrics {
    fn workflow(&self, name: &str, steps: &[Name]) -> Box<dyn WorkflowObserver> {
        Box::new(WorkflowMetrics::new(self.0.clone(), name.into(), steps))
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.0.dec();
    }
}
