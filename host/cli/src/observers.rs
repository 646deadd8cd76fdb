//! The metrics and spans of a command that moves runs on.

use std::time::Duration;

use stepwell::EngineBuilder;
use stepwell_telemetry::{Metrics, Spans};
use tokio::runtime::Runtime;

use crate::args::Command;
use crate::terminal::say;

#[derive(Clone)]
pub struct Observers {
    pub metrics: Option<Metrics>,
    spans: Option<Spans>,
}

impl Observers {
    /// Telemetry that is set up wrongly stops no command.
    pub fn of(command: &Command) -> Self {
        use Command::{Cancel, Fork, Mcp, Resume, Run, Send, Serve};
        let moves_runs = matches!(command, Run(_) | Send(_) | Resume(_) | Cancel(_) | Fork(_) | Serve(_) | Mcp(_));
        let spans = || {
            let spans = Spans::from_env(|warning| say(format_args!("warning: {warning}")));
            spans.inspect_err(|error| say(format_args!("warning: no spans are exported: {error}"))).ok()?
        };
        Self {
            metrics: matches!(command, Serve(_)).then(Metrics::default),
            spans: (moves_runs && command.temporal().is_none()).then(spans).flatten(),
        }
    }

    pub fn add_to(&self, engine: EngineBuilder) -> EngineBuilder {
        let engine = self.metrics.iter().cloned().fold(engine, EngineBuilder::observer);
        self.spans.iter().cloned().fold(engine, EngineBuilder::observer)
    }

    /// Tasks are waited for only as long as their last spans take.
    pub fn finish(&self, runtime: Runtime) {
        runtime.shutdown_timeout(if self.spans.is_some() { Duration::from_secs(3) } else { Duration::ZERO });
        self.spans.iter().for_each(Spans::finish);
    }
}
