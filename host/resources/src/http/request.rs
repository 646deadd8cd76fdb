//! A step's request, and what a redirect makes of it.

use std::collections::BTreeMap;

use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, COOKIE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, Url};
use serde::Deserialize;
use serde_json::Value;
use stepwell::text::excerpt;
use stepwell::{Json, ResourceCall, StepError};

use super::{Origin, denied};

const IDEMPOTENCY_KEY: HeaderName = HeaderName::from_static("idempotency-key");
const LONGEST_URL: usize = 65_000;
const MOST_HEADERS: usize = 100;

/// Headers that frame the message, or would have a server take it for another host, path, method or sender.
/// Compression could carry an echoed secret past the search for it.
const RESERVED: &str = "accept-encoding connection content-length expect forwarded host keep-alive te trailer \
                        transfer-encoding upgrade x-host x-method-override x-real-ip x-rewrite-url";
const RESERVED_PREFIXES: [&str; 4] = ["proxy-", "x-forwarded-", "x-http-", "x-original-"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Arguments {
    url: String,
    query: Option<BTreeMap<String, Value>>,
    headers: Option<BTreeMap<String, String>>,
    body: Option<String>,
    json: Option<Json>,
}

/// It never holds the host's headers, which are added for each hop by its origin.
pub struct Request {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Option<String>,
}

fn misfit(reason: impl Into<String>) -> StepError {
    StepError::permanent("bad-arguments", reason)
}

impl Request {
    pub fn new(call: &ResourceCall, origins: &[Origin]) -> Result<Self, StepError> {
        let Arguments { url, query, headers, body, json } = call.parse()?;
        let method: Method = call.method.to_uppercase().parse().expect("it is one of the methods");
        let url = locate(&url, query.unwrap_or_default(), origins)?;
        let mut headers = check_headers(headers.unwrap_or_default(), origins)?;
        let (body, kind) = match (body, json) {
            (None, None) => (None, None),
            _ if method.is_safe() => return Err(misfit(format!("`{}` takes no `body` or `json`", call.method))),
            (Some(_), Some(_)) => return Err(misfit("give `body` or `json`, not both")),
            (Some(text), None) => (Some(text), Some("text/plain; charset=utf-8")),
            (None, Some(json)) => (Some(json.to_string()), Some("application/json")),
        };
        if let Some(kind) = kind {
            headers.entry(CONTENT_TYPE).or_insert(HeaderValue::from_static(kind));
        }
        if !method.is_idempotent() {
            let key =
                HeaderValue::try_from(&call.idempotency_key).map_err(|_| misfit("the idempotency key is no header"))?;
            headers.entry(IDEMPOTENCY_KEY).or_insert(key);
        }
        // Some servers want a length even where there is nothing to send.
        let body = body.or_else(|| (!method.is_safe() && method != Method::DELETE).then(String::new));
        Ok(Self { method, url, headers, body })
    }

    /// As a browser does it.
    pub fn redirect(&mut self, status: u16, to: Url) {
        if (status == 303 && self.method != Method::HEAD) || (status < 303 && self.method == Method::POST) {
            (self.method, self.body) = (Method::GET, None);
            self.headers.remove(CONTENT_TYPE);
            self.headers.remove(IDEMPOTENCY_KEY);
        }
        if to.origin() != self.url.origin() {
            self.headers.remove(AUTHORIZATION);
            self.headers.remove(COOKIE);
        }
        self.url = to;
    }
}

fn locate(text: &str, query: BTreeMap<String, Value>, origins: &[Origin]) -> Result<Url, StepError> {
    let (base, remedy) = match origins {
        [only] => (Some(&only.url), ""),
        _ => (None, ". With several origins, it must be absolute"),
    };
    let url = Url::options().base_url(base).parse(text);
    let mut url = url.map_err(|error| misfit(format!("`url` is `{}`: {error}{remedy}", excerpt(text, 200))))?;
    for (name, value) in &query {
        for value in value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice) {
            let text = match value {
                Value::Null => continue,
                Value::String(text) => text.clone(),
                Value::Bool(_) | Value::Number(_) => value.to_string(),
                _ => return Err(misfit(format!("`{}` in `query` is nested", excerpt(name, 100)))),
            };
            url.query_pairs_mut().append_pair(name, &text);
            // As it grows, since a long name is repeated for each item of its list.
            check_length(&url)?;
        }
    }
    check_length(&url).map(|()| url)
}

fn check_length(url: &Url) -> Result<(), StepError> {
    if url.as_str().len() > LONGEST_URL { Err(misfit(format!("the URL is over {LONGEST_URL} bytes"))) } else { Ok(()) }
}

fn check_headers(given: BTreeMap<String, String>, origins: &[Origin]) -> Result<HeaderMap, StepError> {
    if given.len() > MOST_HEADERS {
        return Err(misfit(format!("there are {} headers; the most is {MOST_HEADERS}", given.len())));
    }
    // Servers in the manner of CGI do not tell `_` from `-`.
    let plain = |name: &HeaderName| name.as_str().replace('_', "-");
    let check = |(name, value): (String, String)| {
        let shown = excerpt(&name, 100);
        let (Ok(name), Ok(value)) = (HeaderName::try_from(name), HeaderValue::try_from(value)) else {
            return Err(misfit(format!("the header `{shown}` has a character that no header may have")));
        };
        let key = plain(&name);
        let is_reserved = RESERVED.split_whitespace().any(|reserved| reserved == key)
            || RESERVED_PREFIXES.iter().any(|prefix| key.starts_with(prefix))
            || origins.iter().flat_map(|origin| origin.headers.keys()).any(|own| plain(own) == key);
        if is_reserved { Err(denied(format!("only the host may set the header `{shown}`"))) } else { Ok((name, value)) }
    };
    given.into_iter().map(check).collect()
}
