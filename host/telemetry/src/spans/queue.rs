//! Spans on their way out. Adding one never waits: past the bound it is dropped, and counted.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Once};
use std::time::Duration;

use opentelemetry::{KeyValue, Value};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::error::{OTelSdkError, OTelSdkResult};
use opentelemetry_sdk::trace::{BatchConfigBuilder, BatchSpanProcessor, SpanData, SpanExporter, SpanProcessor};
use tokio::runtime::Runtime;

use super::settings::{Settings, variable};
use super::{SetupError, otlp};

/// A span counts once more for each this many bytes of its texts.
const BYTES_A_SPAN: usize = 2048;
/// Keeps a batch that has prompts under the 4 MiB that gRPC servers take.
const BATCH_WITH_CONTENT: usize = 24;

pub type Warn = Box<dyn Fn(&str) + Send + Sync>;

pub struct Queue {
    processor: BatchSpanProcessor,
    tally: Arc<Tally>,
    most: usize,
    flush_time: Duration,
}

/// A flood of calls fills only part of the queue, so that it costs no run its own span.
#[derive(Clone, Copy)]
pub enum Rank {
    Call = 6,
    ResourceCall = 7,
    Run = 8,
}

struct Tally {
    /// The weight of those that are queued or being sent.
    backlog: AtomicUsize,
    /// Those that were made, less those that the collector has taken.
    unsent: AtomicUsize,
    dropped: AtomicUsize,
    first_failure: Once,
    warn: Warn,
}

struct Sender {
    exporter: opentelemetry_otlp::SpanExporter,
    runtime: Option<Runtime>,
    tally: Arc<Tally>,
    origin: String,
}

impl Queue {
    pub fn new(settings: &Settings, warn: Warn) -> Result<Self, SetupError> {
        // On a thread of its own, because neither client can be made within a runtime.
        let made = std::thread::scope(|scope| scope.spawn(|| otlp::exporter(settings)).join());
        let (exporter, runtime) =
            made.expect("making an exporter does not panic").map_err(|error| SetupError(error.to_string()))?;
        let (backlog, unsent, dropped) = Default::default();
        let tally = Arc::new(Tally { backlog, unsent, dropped, first_failure: Once::new(), warn });
        let origin = settings.endpoint.origin().ascii_serialization();

        let mut config = BatchConfigBuilder::default().with_max_queue_size(settings.backlog);
        if variable("OTEL_BSP_MAX_EXPORT_BATCH_SIZE").is_none() && settings.has_content {
            config = config.with_max_export_batch_size(BATCH_WITH_CONTENT);
        }
        let sender = Sender { exporter, runtime, tally: tally.clone(), origin };
        let mut processor = BatchSpanProcessor::new(sender, config.build());
        processor.set_resource(&resource());
        Ok(Self { processor, tally, most: settings.backlog, flush_time: settings.flush_time })
    }

    /// `span` is not called if there is no room.
    pub fn add(&self, rank: Rank, span: impl FnOnce() -> SpanData) {
        let (tally, most) = (&self.tally, (self.most * rank as usize).div_ceil(Rank::Run as usize));
        tally.unsent.fetch_add(1, Relaxed);
        if tally.backlog.load(Relaxed) >= most {
            tally.dropped.fetch_add(1, Relaxed);
            return;
        }
        let span = span();
        let weight = weight(&span);
        // Another thread may have taken the last place. A span that the processor dropped would stay in the backlog.
        match tally.backlog.fetch_update(Relaxed, Relaxed, |backlog| (backlog < most).then_some(backlog + weight)) {
            Ok(_) => self.processor.on_end(span),
            Err(_) => _ = tally.dropped.fetch_add(1, Relaxed),
        }
    }

    pub fn finish(&self) {
        self.processor.shutdown_with_timeout(self.flush_time).ok();
        let remedy = match self.tally.dropped.load(Relaxed) {
            0 => "",
            _ => ". They came faster than the collector took them; `OTEL_BSP_MAX_QUEUE_SIZE` lets more wait",
        };
        match self.tally.unsent.load(Relaxed) {
            0 => {}
            1 => (self.tally.warn)(&format!("1 span was not exported{remedy}")),
            count => (self.tally.warn)(&format!("{count} spans were not exported{remedy}")),
        }
    }
}

fn weight(span: &SpanData) -> usize {
    let size = |pair: &KeyValue| if let Value::String(text) = &pair.value { text.as_str().len() } else { 0 };
    1 + span.attributes.iter().map(size).sum::<usize>() / BYTES_A_SPAN
}

fn resource() -> Resource {
    let detected = Resource::builder().build();
    match detected.get(&"service.name".into()) {
        Some(name) if !name.as_str().starts_with("unknown_service") => detected,
        _ => Resource::builder().with_service_name("stepwell").build(),
    }
}

impl SpanExporter for Sender {
    // The processor has a thread for this alone, so it may block.
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        let (tally, count, weight) = (&self.tally, batch.len(), batch.iter().map(weight).sum());
        let outcome = match &self.runtime {
            Some(runtime) => runtime.block_on(self.exporter.export(batch)),
            None => self.exporter.export(batch).await,
        };
        tally.backlog.fetch_sub(weight, Relaxed);
        match &outcome {
            Ok(()) => _ = tally.unsent.fetch_sub(count, Relaxed),
            Err(error) => tally.first_failure.call_once(|| {
                let reason =
                    if let OTelSdkError::InternalFailure(reason) = error { reason } else { &error.to_string() };
                (tally.warn)(&format!("cannot export spans to {}: {reason}", self.origin));
            }),
        }
        outcome
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.exporter.set_resource(resource);
    }
}

impl std::fmt::Debug for Sender {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Sender").field(&self.origin).finish()
    }
}
