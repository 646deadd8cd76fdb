//! The client of some origins on the web.

use std::collections::BTreeMap;
use std::fmt::Display;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Line;
use crate::context::from_json;
use crate::private::Result;

/// Requests to the origins that the manifest lists. See [`Context::http`](crate::Context::http).
#[derive(Debug)]
pub struct Http<'a>(pub(super) Line<'a>);

macro_rules! methods {
    ($($method:ident),+) => {
        impl Http<'_> {$(
            #[doc = concat!("Sends `", stringify!($method), "` to a URL, or with a [`Request`].")]
            pub fn $method(&mut self, request: impl Into<Request>) -> Result<Response> {
                self.0.call(stringify!($method), request.into())
            }
        )+}
    };
}

methods!(get, head, post, put, patch, delete);

/// All of a request but its method. A string converts into one.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[must_use]
pub struct Request {
    url: String,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    query: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    headers: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    body: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    json: Option<Value>,
}

impl Request {
    /// To a URL, or to a path if the resource has one origin.
    pub fn new(url: impl Into<String>) -> Self {
        Self { url: url.into(), ..Self::default() }
    }

    /// Sets a parameter of the query. The host encodes it.
    pub fn query(mut self, name: impl Into<String>, value: impl Display) -> Self {
        self.query.insert(name.into(), value.to_string());
        self
    }

    /// Sets a header. A secret one belongs in the manifest.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.insert(name.into(), value.into());
        self
    }

    /// Makes the body this text.
    pub fn body(self, text: impl Into<String>) -> Self {
        Self { body: Some(text.into()), json: None, ..self }
    }

    /// Makes the body this JSON.
    pub fn json(self, value: Value) -> Self {
        Self { body: None, json: Some(value), ..self }
    }
}

impl From<&str> for Request {
    fn from(url: &str) -> Self {
        Self::new(url)
    }
}

impl From<String> for Request {
    fn from(url: String) -> Self {
        Self::new(url)
    }
}

/// What a server answered, with any status.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Response {
    /// Such as 200.
    pub status: u16,
    /// Where it came from, after redirects.
    #[serde(default)]
    pub url: String,
    /// With names in lower case.
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
    /// The body, or nothing if that is not text.
    #[serde(default)]
    pub text: String,
    /// The body, if it is not text.
    pub base64: Option<String>,
}

impl Response {
    /// Whether the status is from 200 to 299.
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// The body as a `T`.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        from_json(format_args!("the body from {} (status {})", self.url, self.status), &self.text)
    }
}
