//! One call of `chat`: sending it, and reading its stream.

use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use futures_util::StreamExt;
use reqwest::Response;
use reqwest::header::CONTENT_TYPE;
use serde_json::Value;
use sse_stream::SseStream;
use stepwell::{Json, ResourceCall, Schema, StepError};

use super::attributes;
use super::dialect::Dialect;
use super::endpoint::Endpoint;
use super::failure::{Again, Failure, bad_reply, too_large};
use super::reply::{Draft, Reply};
use super::request::{Body, Request, misfit};

/// Room in one event for what is not the reply's text.
const ENVELOPE: u64 = 1 << 20;

#[derive(Default)]
pub struct Chat {
    pub model: String,
    pub max_tokens: Option<NonZeroU64>,
    pub strict: bool,
    pub options: BTreeMap<String, Value>,
    pub omit: Vec<String>,
    pub dialect: Dialect,
}

impl Chat {
    pub async fn call(&self, endpoint: &Endpoint, call: &ResourceCall) -> Result<Json, StepError> {
        attributes::operation(call, "chat", &self.model, endpoint);
        let request: Request = call.parse()?;
        let body = request.body(self)?;
        attributes::request(call, &body);
        let schema = match request.schema.clone() {
            Some(source) => Some(aside(move || compile(&source)).await?),
            None => None,
        };
        let is_shown = request.stream.unwrap_or(true);
        let mut reply =
            endpoint.persist(|| self.attempt(endpoint, &body, Draft::new(call, endpoint, is_shown))).await?;
        request.restore_names(&mut reply.tool_calls);
        if reply.tool_calls.is_empty() {
            if request.needs_tool_call() {
                return Err(reply.fail(bad_reply("the model was required to call a tool, and called none")));
            }
            if let Some(schema) = schema {
                reply = aside(move || reply.fit(&schema)).await?;
            }
        }
        Ok(Json::new(&reply).expect("it has only string keys"))
    }

    async fn attempt(&self, endpoint: &Endpoint, body: &Body, mut draft: Draft<'_>) -> Result<Reply, Failure> {
        let response = self.dialect.post(endpoint, body).await?;
        let kind = response.headers().get(CONTENT_TYPE).map(|kind| kind.as_bytes().to_ascii_lowercase());
        let outcome = if kind.is_some_and(|kind| kind.starts_with(b"text/event-stream")) {
            read_stream(endpoint, response, &mut draft).await
        } else {
            // Some servers refuse to stream, and some answer in one piece whatever is asked.
            draft.add(&endpoint.read(response, draft.most() + ENVELOPE).await?)
        };
        draft.finish(outcome)
    }
}

async fn read_stream(endpoint: &Endpoint, response: Response, draft: &mut Draft<'_>) -> Result<(), Failure> {
    // The parser would keep an event of any length, so its input ends when too much has come since the last.
    let (unparsed, most) = (AtomicU64::new(0), draft.most() + ENVELOPE);
    let bytes = response.bytes_stream().take_while(|chunk| {
        let size = chunk.as_ref().map_or(0, |bytes| bytes.len() as u64);
        std::future::ready(unparsed.fetch_add(size, Relaxed) + size <= most)
    });
    let mut events = SseStream::from_bytes_stream(bytes.boxed());
    while let Some(event) = events.next().await {
        unparsed.store(0, Relaxed);
        match event.map(|event| event.data.unwrap_or_default()) {
            Ok(data) if data.trim() == "[DONE]" => break,
            Ok(data) if data.trim().is_empty() => {}
            Ok(data) => draft.add(data.as_bytes())?,
            // Only the usage is lost.
            Err(_) if draft.has_ended() => break,
            Err(sse_stream::Error::Body(error)) => {
                return Err(match error.downcast() {
                    Ok(error) => endpoint.broken(*error),
                    Err(error) => {
                        Failure { error: StepError::retryable("unavailable", error.to_string()), again: Again::Soon }
                    }
                });
            }
            Err(error) => return Err(bad_reply(format!("the reply is no stream of events: {error}")).into()),
        }
    }
    if unparsed.load(Relaxed) > most { Err(too_large(draft.most()).into()) } else { Ok(()) }
}

fn compile(source: &Json) -> Result<Schema, StepError> {
    let source =
        source.parse::<Value>().ok().filter(Value::is_object).ok_or_else(|| misfit("`schema` must be an object"))?;
    Schema::compile(source).map_err(|reason| misfit(format!("`schema` cannot be used: {reason}")))
}

/// A step's schema may cost seconds.
async fn aside<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, StepError> + Send + 'static,
) -> Result<T, StepError> {
    tokio::task::spawn_blocking(work).await.expect("checking a schema does not panic")
}
