//! Spans, exported over OTLP.

mod draft;
mod ids;
mod otlp;
mod queue;
mod settings;
mod workflow;

use std::sync::Arc;

use opentelemetry::trace::SpanKind;
use opentelemetry::{InstrumentationScope, TraceId};
use opentelemetry_sdk::trace::{Config, SamplingDecision, ShouldSample};
use stepwell::{Detail, Name, Observer, WorkflowObserver};

use self::queue::Queue;
use self::settings::Settings;
use self::workflow::WorkflowSpans;

/// Exports a span for each run, call and resource call of the engines that it observes. Cloning it is cheap.
#[derive(Clone)]
pub struct Spans(Arc<Shared>);

struct Shared {
    queue: Queue,
    sampler: Box<dyn ShouldSample>,
    scope: InstrumentationScope,
    has_content: bool,
    longest_value: usize,
}

/// An `OTEL_*` variable cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct SetupError(String);

impl Spans {
    /// As the standard `OTEL_*` variables say. `None` if they name no endpoint, or turn spans off.
    ///
    /// `warn` is told of the first export that fails, and by [`finish`](Self::finish) of how many spans were lost.
    pub fn from_env(warn: impl Fn(&str) + Send + Sync + 'static) -> Result<Option<Self>, SetupError> {
        let Some(settings) = Settings::from_env()? else { return Ok(None) };
        Ok(Some(Self(Arc::new(Shared {
            queue: Queue::new(&settings, Box::new(warn))?,
            sampler: Config::default().sampler,
            scope: InstrumentationScope::builder("stepwell").with_version(env!("CARGO_PKG_VERSION")).build(),
            has_content: settings.has_content,
            longest_value: settings.longest_value,
        }))))
    }

    /// Sends what is left, and blocks for up to `OTEL_BSP_EXPORT_TIMEOUT`, or else 3 s, to do so. Call it last.
    pub fn finish(&self) {
        self.0.queue.finish();
    }
}

impl std::fmt::Debug for Spans {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Spans").field("has_content", &self.0.has_content).finish_non_exhaustive()
    }
}

impl Shared {
    /// By the trace alone, so that every host decides the same.
    fn samples(&self, trace: TraceId) -> bool {
        let result = self.sampler.should_sample(None, trace, "", &SpanKind::Internal, &[], &[]);
        result.decision == SamplingDecision::RecordAndSample
    }
}

impl Observer for Spans {
    fn workflow(&self, name: &str, _: &[Name]) -> Box<dyn WorkflowObserver> {
        Box::new(WorkflowSpans { shared: self.0.clone(), name: name.into() })
    }

    fn detail(&self) -> Detail {
        if self.0.has_content { Detail::Content } else { Detail::Attributes }
    }
}
