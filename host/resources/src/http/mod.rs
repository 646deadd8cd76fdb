//! The kind `http`: requests to the origins that the operator lists.

mod address;
mod request;
mod resolver;
mod response;
mod table;

use std::time::Duration;

use reqwest::header::{HeaderMap, LOCATION};
use reqwest::{Client, Method, Response, Url};
use stepwell::text::{excerpt, list};
use stepwell::{Json, Resource, ResourceCall, Secrets, StepError};

use crate::client::url::has_credentials;
use request::Request;
pub use table::open;

const METHODS: [&str; 6] = ["get", "head", "post", "put", "patch", "delete"];
const MOST_REDIRECTS: usize = 5;

pub struct Http {
    origins: Vec<Origin>,
    methods: Vec<String>,
    max_size: u64,
    secrets: Secrets,
}

struct Origin {
    url: Url,
    headers: HeaderMap,
    client: Client,
}

fn denied(message: impl Into<String>) -> StepError {
    StepError::permanent("denied", message)
}

impl Origin {
    fn name(&self) -> String {
        self.url.origin().ascii_serialization()
    }

    async fn send(&self, request: &Request) -> Result<Response, StepError> {
        let builder = self.client.request(request.method.clone(), request.url.clone());
        let mut builder = builder.headers(request.headers.clone()).headers(self.headers.clone());
        if let Some(body) = &request.body {
            builder = builder.body(body.clone());
        }
        builder.send().await.map_err(|error| {
            let mut error = resolver::explain(error);
            error.message = format!("the request to {} failed: {}", self.name(), error.message);
            error
        })
    }
}

impl Http {
    /// `subject` is what leads to `url`.
    fn admit(&self, subject: &str, url: &Url) -> Result<&Origin, StepError> {
        // A `blob:` URL has the origin of the one inside it, so the scheme is compared too.
        if !["http", "https"].contains(&url.scheme()) || has_credentials(url) {
            return Err(denied(format!("{subject} a URL that is not HTTP, or has a user or a password")));
        }
        self.origins.iter().find(|origin| origin.url.origin() == url.origin()).ok_or_else(|| {
            let (wanted, listed) =
                (excerpt(&url.origin().ascii_serialization(), 300), list(self.origins.iter().map(Origin::name)));
            denied(format!("{subject} {wanted}, and the resource has only {listed}. To allow it, add it to `origins`"))
        })
    }
}

impl Resource for Http {
    async fn call(&self, call: ResourceCall) -> Result<Json, StepError> {
        if !METHODS.contains(&&*call.method) {
            return Err(call.unknown_method(METHODS));
        }
        if !self.methods.contains(&call.method) {
            let (method, listed) = (&call.method, list(&self.methods));
            return Err(denied(format!("the resource has only {listed}. To allow `{method}`, add it to `methods`")));
        }
        let mut request = Request::new(&call, &self.origins)?;
        let mut origin = self.admit("the request is for", &request.url)?;
        for _ in 0..=MOST_REDIRECTS {
            let response = origin.send(&request).await?;
            let status = response.status().as_u16();
            let location = response.headers().get(LOCATION).filter(|_| matches!(status, 301..=303 | 307 | 308));
            let Some(next) = location.and_then(|to| request.url.join(&String::from_utf8_lossy(to.as_bytes())).ok())
            else {
                return self.read(response, &origin.headers, call.result_size).await;
            };
            origin = self.admit(&format!("{} answered {status}, redirecting to", origin.name()), &next)?;
            request.redirect(status, next);
        }
        let message = format!("the request was redirected more than {MOST_REDIRECTS} times");
        Err(StepError::permanent("too-many-redirects", message))
    }

    fn timeout(&self) -> Duration {
        Duration::from_secs(30)
    }

    fn is_safe_to_repeat(&self, method: &str) -> bool {
        !["post", "patch"].contains(&method)
    }

    async fn probe(&self) -> Result<String, StepError> {
        let mut found = Vec::new();
        for origin in &self.origins {
            let request =
                Request { method: Method::HEAD, url: origin.url.clone(), headers: Default::default(), body: None };
            found.push(format!("{} answers {}", origin.name(), origin.send(&request).await?.status().as_u16()));
        }
        Ok(found.join(", "))
    }
}
