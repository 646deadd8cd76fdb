//! A span that is being filled in, with what keeps it small and free of content.

use std::time::SystemTime;

use opentelemetry::trace::{SpanContext, SpanKind, Status};
use opentelemetry::{Array, KeyValue, SpanId, TraceFlags, TraceId, Value};
use opentelemetry_sdk::trace::SpanData;
use stepwell::Failure;
use stepwell::text::excerpt;

use super::Shared;

/// In bytes, for what a step or a server chose.
const LONGEST_NAME: usize = 200;
const LONGEST_MESSAGE: usize = 2000;

pub struct Draft<'a> {
    shared: &'a Shared,
    pub span: SpanData,
}

impl<'a> Draft<'a> {
    pub(super) fn new(shared: &'a Shared, name: &str, trace: TraceId, id: SpanId, parent: SpanId) -> Self {
        let span = SpanData {
            span_context: SpanContext::new(trace, id, TraceFlags::SAMPLED, false, Default::default()),
            parent_span_id: parent,
            parent_span_is_remote: false,
            span_kind: SpanKind::Internal,
            name: excerpt(name, LONGEST_NAME).into(),
            start_time: SystemTime::UNIX_EPOCH,
            end_time: SystemTime::UNIX_EPOCH,
            attributes: Vec::with_capacity(10),
            dropped_attributes_count: 0,
            events: Default::default(),
            links: Default::default(),
            status: Status::Unset,
            instrumentation_scope: shared.scope.clone(),
        };
        Self { shared, span }
    }

    pub fn set(&mut self, name: &'static str, value: impl Into<Value>) {
        self.span.attributes.push(KeyValue::new(name, value));
    }

    pub fn count(&mut self, name: &'static str, count: u64) {
        self.set(name, i64::try_from(count).unwrap_or(i64::MAX));
    }

    pub fn word(&mut self, name: &'static str, word: &str) {
        self.set(name, excerpt(word, LONGEST_NAME));
    }

    pub fn json(&mut self, name: &'static str, value: &serde_json::Value) {
        let text = |text: &str| excerpt(text, self.shared.longest_value);
        let value = match value {
            serde_json::Value::Bool(flag) => Value::Bool(*flag),
            serde_json::Value::Array(items) => {
                Value::Array(Array::String(items.iter().filter_map(|item| Some(text(item.as_str()?).into())).collect()))
            }
            _ if let Some(number) = value.as_i64() => number.into(),
            _ if let Some(number) = value.as_f64() => number.into(),
            _ => text(value.as_str().unwrap_or_default()).into(),
        };
        self.set(name, value);
    }

    /// A message may quote a prompt or a payload, so it counts as content.
    pub fn error(&mut self, kind: &str, message: Option<&str>) {
        self.word("error.type", kind);
        let message = message.filter(|_| self.shared.has_content).map(|message| excerpt(message, LONGEST_MESSAGE));
        self.span.status = Status::error(message.unwrap_or_else(|| excerpt(kind, LONGEST_NAME)));
    }

    pub fn failure(&mut self, failure: &Failure) {
        let cause = failure.cause.to_string();
        self.error(failure.kind.as_deref().unwrap_or(&cause), Some(&failure.message));
        self.set("stepwell.failure.cause", cause);
        if let Some(limit) = failure.limit {
            self.set("stepwell.failure.limit", limit.to_string());
        }
    }

    pub fn lasting(mut self, began: SystemTime, ended: SystemTime) -> SpanData {
        (self.span.start_time, self.span.end_time) = (began, ended.max(began));
        self.span
    }
}
