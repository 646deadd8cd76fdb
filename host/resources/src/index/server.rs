//! A collection on a Qdrant server, through its REST API.

use std::time::Duration;

use reqwest::header::HeaderValue;
use reqwest::{Client, Method, StatusCode, Url};
use serde_json::{Value, json};
use stepwell::{OpenError, StepError};
use tokio::sync::OnceCell;

use super::aside;
use super::collection::{Request, TAGS};
use crate::client;

const TIMEOUT: Duration = Duration::from_secs(60);
const LARGEST_REPLY: u64 = 256 << 20;

pub struct Server {
    client: OnceCell<Client>,
    /// Of the collection.
    url: Url,
    key: Option<HeaderValue>,
}

impl Server {
    pub fn new(url: &str, key: Option<String>, collection: &str) -> Result<Self, OpenError> {
        let is_plain = |url: &Url| ["http", "https"].contains(&url.scheme()) && url.query().is_none();
        let url = Url::parse(url).ok().filter(is_plain);
        let mut url = url.ok_or("`url` must be like http://localhost:6333, the address of the REST API")?;
        let is_allowed = |c: char| c.is_alphanumeric() || "_-.".contains(c);
        if !collection.chars().all(is_allowed) || collection.trim_matches('.').is_empty() {
            return Err("`collection` must be a name of letters, digits, `_`, `-` and `.`".into());
        }
        url.set_path(&format!("{}/collections/{collection}", url.path().trim_end_matches('/')));
        let key = key.filter(|key| !key.is_empty()).map(HeaderValue::try_from).transpose();
        let mut key = key.map_err(|_| "`key` has a character that no header can hold")?;
        key.iter_mut().for_each(|key| key.set_sensitive(true));
        Ok(Self { client: OnceCell::new(), url, key })
    }

    pub async fn send(&self, request: Request) -> Result<Option<Value>, StepError> {
        let (method, tail) = match request {
            Request::Create { .. } => (Method::PUT, ""),
            Request::Upsert { .. } => (Method::PUT, "/points?wait=true"),
            Request::Delete { .. } => (Method::POST, "/points/delete?wait=true"),
            Request::Query { .. } => (Method::POST, "/points/query"),
            Request::Scroll { .. } => (Method::POST, "/points/scroll"),
            Request::Count { .. } => (Method::POST, "/points/count"),
        };
        // A request is serialised as `{name: body}`.
        let body =
            aside(move || json!(request).as_object().into_iter().flatten().map(|(_, b)| b.to_string()).collect());
        let reply = self.exchange(method, tail, body.await).await?;
        if !tail.is_empty() {
            return Ok(reply);
        }
        let index = json!({ "field_name": TAGS, "field_schema": "keyword" });
        self.exchange(Method::PUT, "/index?wait=true", index.to_string()).await
    }

    async fn exchange(&self, method: Method, tail: &str, body: String) -> Result<Option<Value>, StepError> {
        // Making a client reads the platform's roots from disk.
        let build = || {
            let builder = client::builder_for(&self.url).timeout(TIMEOUT);
            aside(|| builder.build())
        };
        let client = self.client.get_or_try_init(build).await;
        let mut request = client.map_err(client::unreachable)?.request(method, format!("{}{tail}", self.url));
        if let Some(key) = &self.key {
            request = request.header("api-key", key);
        }
        let request = request.header("content-type", "application/json").body(body);
        let response = request.send().await.map_err(client::unreachable)?;
        let (status, body) = (response.status(), client::body(response, LARGEST_REPLY).await?);
        let mut reply: Value = serde_json::from_slice(&body).unwrap_or_default();
        if status.is_success() {
            // It stopped waiting for the write, which a search would not yet see and which may still fail.
            if matches!(reply["result"]["status"].as_str(), Some("acknowledged" | "wait_timeout")) {
                return Err(StepError::retryable("timeout", "Qdrant has queued the write, but has not applied it"));
            }
            let result = reply.get_mut("result").map(Value::take);
            let misfit =
                || StepError::permanent("bad-reply", "the reply is not Qdrant's. Is `url` that of its REST API?");
            return result.map(Some).ok_or_else(misfit);
        }
        let own = reply["status"]["error"].as_str();
        let said = own.map_or_else(|| String::from_utf8_lossy(&body), Into::into);
        // A part of a secret would not be hidden, so a long text is left out whole.
        let message = format!("Qdrant answered {status}: {}", if said.len() > 2000 { "(a long text)" } else { &said });
        Err(match status {
            // Any other 404 is from a wrong `url`, which must not look like an empty index.
            StatusCode::NOT_FOUND if own.is_some() => return Ok(None),
            StatusCode::CONFLICT if tail.is_empty() => return Ok(None),
            StatusCode::REQUEST_TIMEOUT => StepError::retryable("timeout", message),
            StatusCode::TOO_MANY_REQUESTS => StepError::retryable("rate-limited", message),
            _ if status.is_server_error() => StepError::retryable("unavailable", message),
            _ => StepError::permanent("rejected", message),
        })
    }
}
