//! Reading the keys that the `llm` and `http` tables have in common. No error here quotes a value that may be secret.

use std::collections::BTreeMap;
use std::net::IpAddr;

use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use serde_json::Value;
use stepwell::{Limit, OpenError, Setting, Site};

/// As in the engine, a shorter value is a placeholder.
const SHORTEST_SECRET: usize = 8;

/// The headers that the host adds to a request.
#[derive(Default)]
pub struct Headers {
    pub map: HeaderMap,
    /// For the places where the engine cannot see one: in pieces, or encoded.
    pub secrets: Vec<String>,
}

impl Headers {
    pub fn new(settings: &BTreeMap<String, Setting>, site: &mut Site) -> Result<Self, OpenError> {
        let mut headers = Self::default();
        for (name, setting) in settings {
            let name = HeaderName::try_from(name).map_err(|_| "a key of `headers` is not a header's name")?;
            // Hiding `application/json` or a date would damage every result that has it.
            let is_plain = ["accept", "accept-language", "content-type", "user-agent"].contains(&name.as_str())
                || name.as_str().ends_with("-version");
            if is_plain {
                headers.map.extend(header(&name, &site.text(setting)?)?.map(|value| (name, value)));
            } else {
                headers.add_secret(name, &site.secret(setting)?)?;
            }
        }
        Ok(headers)
    }

    pub fn add_secret(&mut self, name: HeaderName, secret: &str) -> Result<(), OpenError> {
        if let Some(mut value) = header(&name, secret)? {
            value.set_sensitive(true);
            self.map.insert(name, value);
            // Of `Bearer TOKEN`, only the token.
            let token = secret.rsplit(' ').next().filter(|token| token.len() >= SHORTEST_SECRET).unwrap_or(secret);
            self.secrets.extend((token.len() >= SHORTEST_SECRET).then(|| token.into()));
        }
        Ok(())
    }
}

/// An empty value gives no header.
fn header(name: &HeaderName, value: &str) -> Result<Option<HeaderValue>, String> {
    let value = HeaderValue::try_from(value)
        .map_err(|_| format!("the value for the header `{name}` has a control character"))?;
    Ok(Some(value).filter(|value| !value.is_empty()))
}

/// `subject` names the key in an error.
pub fn url(subject: &str, text: &str) -> Result<Url, OpenError> {
    let url = Url::parse(text).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
    let url = url.ok_or_else(|| format!("{subject} must be a URL that begins with `https://` or `http://`"))?;
    if has_credentials(&url) {
        return Err(format!("{subject} has a user or a password; give an `Authorization` under `headers`").into());
    }
    Ok(url)
}

pub fn has_credentials(url: &Url) -> bool {
    !url.username().is_empty() || url.password().is_some()
}

/// The URL's host, if that is an address and not a name.
pub fn address(url: &Url) -> Option<IpAddr> {
    url.host_str()?.trim_matches(['[', ']']).parse().ok()
}

/// A size or a time, written as the limit `like` is.
pub fn quantity(key: &str, value: Option<Value>, like: Limit, default: u64) -> Result<u64, OpenError> {
    let Some(value) = value else { return Ok(default) };
    let misfit =
        |error: stepwell::LimitError| error.to_string().replace(&format!("the limit `{like}`"), &format!("`{key}`"));
    Ok(like.parse(value.to_string().trim_matches('"')).map_err(misfit)?)
}
