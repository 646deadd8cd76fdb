//! The server: taking turns at it, sending to it, and trying again.

use std::time::Duration;

use reqwest::header::HeaderMap;
use reqwest::{Client, RequestBuilder, Response, Url};
use serde::Serialize;
use serde::de::DeserializeOwned;
use stepwell::{Limit, OpenError, Secrets, StepError};
use tokio::sync::Semaphore;

use super::backoff;
use super::failure::{Again, Failure, ServerError, bad_reply, quote};
use crate::client;

const LARGEST_ERROR: u64 = 1 << 20;
const LARGEST_LISTING: u64 = 16 << 20;
const LISTING_TIMEOUT: Duration = Duration::from_secs(20);

pub struct Endpoint {
    client: Client,
    pub base: Url,
    turns: Semaphore,
    retries: u8,
    stall_timeout: Duration,
    pub concurrency: usize,
    pub secrets: Secrets,
}

impl Endpoint {
    pub fn new(
        base: Url,
        headers: HeaderMap,
        secrets: Secrets,
        concurrency: usize,
        retries: u8,
        stall_timeout: Duration,
    ) -> Result<Self, OpenError> {
        let builder = client::builder_for(&base).default_headers(headers).read_timeout(stall_timeout);
        let client = builder.build().map_err(|error| client::unreachable(error).message)?;
        Ok(Self { client, base, turns: Semaphore::new(concurrency), retries, stall_timeout, concurrency, secrets })
    }

    pub fn origin(&self) -> String {
        self.base.origin().ascii_serialization()
    }

    /// Waits for a turn, and makes attempts until one succeeds or is final. The turn is kept between them, so that a
    /// server which asks for less gets less.
    pub async fn persist<T, F>(&self, attempt: impl Fn() -> F) -> Result<T, StepError>
    where
        F: Future<Output = Result<T, Failure>>,
    {
        let _turn = self.turns.acquire().await.expect("it is never closed");
        let mut retries = 0;
        loop {
            let Failure { mut error, again } = match attempt().await {
                Ok(result) => return Ok(result),
                Err(failure) => failure,
            };
            match backoff::wait(again, retries).filter(|_| retries < self.retries) {
                Some(wait) => tokio::time::sleep(wait).await,
                None => {
                    if retries > 0 {
                        error.message += &format!(" (tried {} times)", u32::from(retries) + 1);
                    }
                    return Err(error);
                }
            }
            retries += 1;
        }
    }

    /// Gives a response only if its status is one of success.
    pub async fn post(&self, path: &str, body: &impl Serialize) -> Result<Response, Failure> {
        self.send(self.client.post(self.url(path)).json(body)).await
    }

    /// One attempt, which waits for no turn.
    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, StepError> {
        let body = async { self.read(self.send(self.client.get(self.url(path))).await?, LARGEST_LISTING).await };
        let late =
            |_| StepError::retryable("timeout", format!("{} did not answer within {LISTING_TIMEOUT:?}", self.origin()));
        let body = tokio::time::timeout(LISTING_TIMEOUT, body).await.map_err(late)?;
        self.parse(&body.map_err(|failure| failure.error)?)
    }

    pub async fn read(&self, response: Response, most: u64) -> Result<Vec<u8>, Failure> {
        client::body(response, most).await.map_err(|error| {
            let again = if error.kind == "unavailable" { Again::Soon } else { Again::Never };
            Failure { error, again }
        })
    }

    pub fn parse<T: DeserializeOwned>(&self, body: &[u8]) -> Result<T, StepError> {
        serde_json::from_slice(body).map_err(|_| {
            let body = quote(&String::from_utf8_lossy(body), &self.secrets);
            bad_reply(format!("{} sent what is not in OpenAI's format: {body}", self.origin()))
        })
    }

    /// A stall is not tried again here: it has cost minutes already, and the server may still be at work on it.
    pub fn broken(&self, error: reqwest::Error) -> Failure {
        if error.is_timeout() && !error.is_connect() {
            let time = Limit::Timeout.show(self.stall_timeout.as_millis() as u64);
            let message =
                format!("{} sent nothing for {time}. If it is only slow, raise `stall_timeout`", self.origin());
            return StepError::retryable("timeout", message).into();
        }
        let message = format!("the connection to {} failed: {}", self.origin(), client::unreachable(error).message);
        Failure { error: StepError::retryable("unavailable", message), again: Again::Soon }
    }

    fn url(&self, path: &str) -> Url {
        let mut url = self.base.clone();
        url.set_path(&format!("{}/{path}", self.base.path().trim_end_matches('/')));
        url
    }

    async fn send(&self, request: RequestBuilder) -> Result<Response, Failure> {
        let response = request.send().await.map_err(|error| self.broken(error))?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let advice = backoff::Advice::of(response.headers());
        let body = client::body(response, LARGEST_ERROR).await.unwrap_or_default();
        Err(ServerError::read(&body, &self.secrets).failure(&self.origin(), status, advice))
    }
}
