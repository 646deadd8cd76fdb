//! What a step gets of a response.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use encoding_rs::{Encoding, UTF_8};
use reqwest::Response;
use reqwest::header::{HeaderMap, SET_COOKIE};
use serde_json::json;
use stepwell::{Json, StepError};

use super::Http;
use crate::client;

impl Http {
    /// `own` is what the host added to the request.
    pub(super) async fn read(&self, response: Response, own: &HeaderMap, result_size: u64) -> Result<Json, StepError> {
        let mut headers = BTreeMap::<_, String>::new();
        for (name, value) in response.headers() {
            // A session that was opened with a secret is as good as the secret.
            let is_secret = own.get(name).is_some_and(|own| own.is_sensitive())
                || (name == SET_COOKIE && own.values().any(|own| own.is_sensitive()));
            if !is_secret {
                let all = headers.entry(name.to_string()).and_modify(|all| *all += ", ").or_default();
                *all += &String::from_utf8_lossy(value.as_bytes());
            }
        }
        let mut result =
            json!({ "status": response.status().as_u16(), "url": response.url().as_str(), "headers": headers });

        let body = client::body(response, self.max_size.min(result_size)).await.map_err(|mut error| {
            if error.kind == "too-large" {
                error.message += if self.max_size <= result_size {
                    ". Raise the resource's `max_size`"
                } else {
                    ". Raise `event_size`"
                };
            }
            error
        })?;
        // Here, because a body that is given as base64 must still be that once a secret is out of it.
        let body = self.secrets.hide_bytes(&body);
        let encoding = headers.get("content-type").and_then(|kind| charset(kind)).unwrap_or(UTF_8);
        match encoding.decode_without_bom_handling_and_without_replacement(&body) {
            Some(text) => result["text"] = text.into(),
            None => result["base64"] = BASE64_STANDARD.encode(&body).into(),
        }
        Ok(result.into())
    }
}

fn charset(content_type: &str) -> Option<&'static Encoding> {
    let mut parameters = content_type.split(';').filter_map(|parameter| parameter.split_once('='));
    let (_, label) = parameters.find(|(name, _)| name.trim().eq_ignore_ascii_case("charset"))?;
    Encoding::for_label_no_replacement(label.trim().trim_matches('"').as_bytes())
}
