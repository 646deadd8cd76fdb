//! An OTLP receiver that speaks both protocols on one port.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::http::HeaderMap;
use opentelemetry_proto::tonic::collector::trace::v1::trace_service_server::{TraceService, TraceServiceServer};
use opentelemetry_proto::tonic::collector::trace::v1::{ExportTraceServiceRequest, ExportTraceServiceResponse};
use opentelemetry_proto::tonic::common::v1::{AnyValue, KeyValue, any_value};
use opentelemetry_proto::tonic::trace::v1::Span;
use prost::Message;
use serde_json::{Value, json};
use tonic::transport::server::TcpIncoming;
use tonic::transport::{Server, ServerTlsConfig};

pub struct Collector {
    pub url: String,
    received: Received,
    _runtime: tokio::runtime::Runtime,
}

#[derive(Clone, Default)]
struct Received(Arc<Mutex<Vec<(HeaderMap, ExportTraceServiceRequest)>>>);

#[tonic::async_trait]
impl TraceService for Received {
    async fn export(
        &self,
        request: tonic::Request<ExportTraceServiceRequest>,
    ) -> Result<tonic::Response<ExportTraceServiceResponse>, tonic::Status> {
        let (headers, _, request) = request.into_parts();
        self.0.lock().unwrap().push((headers.into_headers(), request));
        Ok(ExportTraceServiceResponse::default().into())
    }
}

impl Collector {
    pub fn new() -> Self {
        Self::start("http", Server::builder())
    }

    pub fn with_tls(config: ServerTlsConfig) -> Self {
        Self::start("https", Server::builder().tls_config(config).unwrap())
    }

    fn start(scheme: &str, server: Server) -> Self {
        let (runtime, received) = (tokio::runtime::Runtime::new().unwrap(), Received::default());
        let (_entered, by_http) = (runtime.enter(), received.clone());
        let post = axum::routing::post(async move |headers: HeaderMap, body: Bytes| {
            by_http.0.lock().unwrap().push((headers, ExportTraceServiceRequest::decode(body).unwrap()));
        });
        let routes = tonic::service::Routes::new(TraceServiceServer::new(received.clone())).into_axum_router();
        let incoming = TcpIncoming::bind(([127, 0, 0, 1], 0).into()).unwrap();
        let url = format!("{scheme}://{}", incoming.local_addr().unwrap());
        let server = server.accept_http1(true).add_routes(routes.route("/v1/traces", post).into());
        runtime.spawn(server.serve_with_incoming(incoming));
        Self { url, received, _runtime: runtime }
    }

    /// The headers and the resource's attributes of the last request.
    pub fn last(&self) -> (HeaderMap, Value) {
        let (headers, request) = self.received.0.lock().unwrap().last().unwrap().clone();
        (headers, attributes(&request.resource_spans[0].resource.as_ref().unwrap().attributes))
    }

    /// All that have come, oldest first.
    pub fn spans(&self) -> Vec<Span> {
        let requests = self.received.0.lock().unwrap().clone().into_iter();
        let scopes = requests.flat_map(|(_, request)| request.resource_spans).flat_map(|spans| spans.scope_spans);
        let mut spans: Vec<_> = scopes.flat_map(|scope| scope.spans).collect();
        spans.sort_by_key(|span| span.start_time_unix_nano);
        spans
    }

    /// The attributes of each span with this name, less Stepwell's own.
    pub fn standard(&self, name: &str) -> String {
        let spans = self.spans().into_iter().filter(|span| span.name == name);
        let lines = spans.flat_map(|span| span.attributes).filter(|pair| !pair.key.starts_with("stepwell."));
        let lines = lines.map(|pair| match value(pair.value.as_ref().unwrap()) {
            _ if pair.key == "server.port" => "server.port".into(),
            Value::String(text) => format!("{} = {text}", pair.key),
            value => format!("{} = {value}", pair.key),
        });
        lines.collect::<Vec<_>>().join("\n")
    }

    /// Each trace as a tree. It checks that every span has an id of its own and is in its parent's trace.
    pub fn trees(&self) -> String {
        let (spans, mut traces, mut text) = (self.spans(), Vec::new(), String::new());
        let by_id: BTreeMap<_, _> = spans.iter().map(|span| (&span.span_id, span)).collect();
        assert_eq!(by_id.len(), spans.len());
        for span in spans.iter().filter(|span| !span.parent_span_id.is_empty()) {
            let parent = by_id.get(&span.parent_span_id).unwrap_or_else(|| panic!("`{}` has no parent", span.name));
            // A run's start is cut to its millisecond.
            let is_later = parent.start_time_unix_nano < span.start_time_unix_nano + 1_000_000;
            assert!(parent.trace_id == span.trace_id && is_later, "`{}` is not within its parent", span.name);
        }
        for root in spans.iter().filter(|span| span.parent_span_id.is_empty()) {
            if !traces.contains(&&root.trace_id) {
                traces.push(&root.trace_id);
            }
            text += &format!("trace {}\n", traces.iter().position(|id| **id == root.trace_id).unwrap() + 1);
            draw(&spans, root, 1, &mut text);
        }
        text
    }
}

fn draw(spans: &[Span], span: &Span, depth: usize, text: &mut String) {
    let error =
        span.status.iter().filter(|status| status.code == 2).map(|status| format!(", error {}", status.message));
    let outcome = attributes(&span.attributes)["stepwell.outcome"].take();
    *text += &format!("{}{}: {}", "  ".repeat(depth), span.name, outcome.as_str().unwrap());
    text.extend(error.chain(["\n".into()]));
    for child in spans.iter().filter(|child| child.parent_span_id == span.span_id) {
        draw(spans, child, depth + 1, text);
    }
}

pub fn attributes(pairs: &[KeyValue]) -> Value {
    pairs.iter().map(|pair| (pair.key.clone(), value(pair.value.as_ref().unwrap()))).collect()
}

fn value(any: &AnyValue) -> Value {
    match any.value.as_ref().unwrap() {
        any_value::Value::StringValue(text) => json!(text),
        any_value::Value::BoolValue(flag) => json!(flag),
        any_value::Value::IntValue(number) => json!(number),
        any_value::Value::DoubleValue(number) => json!(number),
        any_value::Value::ArrayValue(list) => list.values.iter().map(value).collect(),
        other => panic!("{other:?}"),
    }
}
