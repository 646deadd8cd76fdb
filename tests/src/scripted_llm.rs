//! An OpenAI-compatible server that says what a test tells it to.

use std::sync::{Arc, Mutex};

use axum::body::Body;
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use axum::routing::{get, post};
use axum::{Json, Router};
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use tokio::sync::watch;

use crate::Loopback;

/// It stops when it is dropped. A whole chat reply counts 10 tokens in and 5 out. Its one model is `scripted`.
pub struct ScriptedLlm {
    server: Loopback,
    seen: watch::Receiver<Vec<(HeaderMap, Value)>>,
}

/// What the server does with a request.
#[derive(Clone, Debug)]
pub enum Reply {
    /// Never answers.
    Stall,
    /// Sends each of these as an event.
    Stream(Vec<Value>, Then),
    /// A status, headers and a body.
    Plain(u16, Vec<(&'static str, String)>, String),
}

/// What follows a stream's events.
#[derive(Clone, Copy, Debug)]
pub enum Then {
    /// `[DONE]`, as it should.
    Done,
    /// The end of the body.
    End,
    /// The connection is dropped.
    Break,
    /// Nothing.
    Stall,
    /// Comments, for ever.
    KeepAlive,
}

impl Reply {
    /// Streamed a word at a time.
    pub fn text(text: impl AsRef<str>) -> Self {
        Self::deltas(words(text.as_ref()), "stop")
    }

    pub fn json(value: Value) -> Self {
        Self::text(value.to_string())
    }

    /// Calls with the ids `call_0`, `call_1` and so on. Arguments that are a string are sent as they are.
    pub fn tool_calls<S: AsRef<str>>(calls: impl IntoIterator<Item = (S, Value)>) -> Self {
        let fragments = calls.into_iter().enumerate().flat_map(|(index, (name, arguments))| {
            let text = arguments.as_str().map_or_else(|| arguments.to_string(), String::from);
            let (first, rest) = text.split_at(text.floor_char_boundary(text.len() / 2));
            let function = json!({ "name": name.as_ref(), "arguments": first });
            [
                json!({ "index": index, "id": format!("call_{index}"), "type": "function", "function": function }),
                json!({ "index": index, "function": { "arguments": rest } }),
            ]
        });
        Self::deltas(fragments.map(|fragment| json!({ "tool_calls": [fragment] })), "tool_calls")
    }

    /// Text that ends at `max_tokens`.
    pub fn cut_off(text: &str) -> Self {
        Self::deltas(words(text), "length")
    }

    /// Text with no finish reason.
    pub fn unfinished(text: &str, then: Then) -> Self {
        Self::Stream(words(text).map(Self::chunk).collect(), then)
    }

    /// These deltas, the finish reason and the usage.
    pub fn deltas(deltas: impl IntoIterator<Item = Value>, finish_reason: &str) -> Self {
        let ending = [
            json!({ "choices": [{ "index": 0, "delta": {}, "finish_reason": finish_reason }] }),
            json!({ "choices": [], "usage": { "prompt_tokens": 10, "completion_tokens": 5 } }),
        ];
        Self::Stream(deltas.into_iter().map(Self::chunk).chain(ending).collect(), Then::Done)
    }

    /// The event that carries a delta.
    pub fn chunk(delta: Value) -> Value {
        json!({ "choices": [{ "index": 0, "delta": delta, "finish_reason": null }], "usage": null })
    }

    /// Embeddings, last first, at a token each.
    pub fn vectors(vectors: impl IntoIterator<Item = Vec<f32>>) -> Self {
        let row = |(index, vector)| json!({ "index": index, "embedding": vector });
        let mut data: Vec<_> = vectors.into_iter().enumerate().map(row).collect();
        data.reverse();
        Self::body(200, json!({ "usage": { "prompt_tokens": data.len() }, "data": data }))
    }

    /// An error that asks for no wait before the next try.
    pub fn status(code: u16) -> Self {
        Self::body(code, json!({ "error": { "message": "scripted to fail" } })).header("retry-after", "0")
    }

    pub fn body(code: u16, body: Value) -> Self {
        Self::Plain(code, vec![("content-type", "application/json".into())], body.to_string())
    }

    #[must_use]
    pub fn header(mut self, name: &'static str, value: impl Into<String>) -> Self {
        let Self::Plain(_, headers, _) = &mut self else { panic!("only a plain reply has headers") };
        headers.retain(|(other, _)| *other != name);
        headers.push((name, value.into()));
        self
    }

    async fn send(self) -> Response {
        let (events, then) = match self {
            Self::Stall => return std::future::pending().await,
            Self::Stream(events, then) => (events, then),
            Self::Plain(code, headers, body) => {
                let response = Response::builder().status(StatusCode::from_u16(code).unwrap());
                let response =
                    headers.into_iter().fold(response, |response, (name, value)| response.header(name, value));
                return response.body(body.into()).unwrap();
            }
        };
        // A pause lets what came before be flushed.
        let pause = || tokio::time::sleep(std::time::Duration::from_millis(20));
        let last = match then {
            Then::Done => stream::iter([Ok("data: [DONE]\n\n".into())]).boxed(),
            Then::End => stream::empty().boxed(),
            Then::Break => stream::once(pause()).map(|()| Err("scripted to break")).boxed(),
            Then::Stall => stream::pending().boxed(),
            Then::KeepAlive => stream::repeat(()).then(move |()| pause()).map(|()| Ok(": wait\n\n".into())).boxed(),
        };
        let body = stream::iter(events).map(|event| Ok(format!("data: {event}\n\n"))).chain(last);
        Response::builder().header("content-type", "text/event-stream").body(Body::from_stream(body)).unwrap()
    }
}

fn words(text: &str) -> impl Iterator<Item = Value> {
    text.split_inclusive(' ').map(|word| json!({ "content": word }))
}

impl ScriptedLlm {
    /// `script` gets the body of each request for chat or embeddings, one at a time.
    pub async fn start(script: impl FnMut(&Value) -> Reply + Send + 'static) -> Self {
        let (script, (log, seen)) = (Arc::new(Mutex::new(script)), watch::channel(vec![]));
        let answer = post(async move |headers: HeaderMap, Json(body): Json<Value>| {
            let reply = {
                let mut script = script.lock().unwrap();
                log.send_modify(|seen| seen.push((headers, body.clone())));
                script(&body)
            };
            reply.send().await
        });
        let router = Router::new()
            .route("/v1/chat/completions", answer.clone())
            .route("/v1/embeddings", answer)
            .route("/v1/models", get(async || Json(json!({ "data": [{ "id": "scripted" }] }))))
            .layer(axum::extract::DefaultBodyLimit::disable());
        Self { server: Loopback::start(router), seen }
    }

    /// Gives these replies in turn, and then the last again and again.
    pub async fn replying(replies: impl IntoIterator<Item = Reply>) -> Self {
        let mut replies: Vec<_> = replies.into_iter().collect();
        Self::start(move |_| if replies.len() > 1 { replies.remove(0) } else { replies[0].clone() }).await
    }

    /// For the `url` of an `llm` table.
    pub fn url(&self) -> String {
        format!("{}/v1", self.server.origin())
    }

    /// A whole `llm` table.
    pub fn table(&self) -> Value {
        json!({ "kind": "llm", "url": self.url(), "key": "", "model": "scripted", "embedding_model": "scripted" })
    }

    /// The bodies so far.
    pub fn requests(&self) -> Vec<Value> {
        self.seen.borrow().iter().map(|(_, body)| body.clone()).collect()
    }

    /// The headers of each request so far.
    pub fn headers(&self) -> Vec<HeaderMap> {
        self.seen.borrow().iter().map(|(headers, _)| headers.clone()).collect()
    }

    /// Waits until there have been `count` requests.
    pub async fn asked(&self, count: usize) {
        self.seen.clone().wait_for(|seen| seen.len() >= count).await.unwrap();
    }
}
