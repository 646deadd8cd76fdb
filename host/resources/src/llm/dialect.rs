//! What a server turns out not to take, learnt from its first refusal.

use std::borrow::Cow;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use reqwest::Response;

use super::endpoint::Endpoint;
use super::failure::Failure;
use super::request::Body;

#[derive(Default)]
pub struct Dialect {
    /// As OpenAI's newer models do. That name is tried first because some servers ignore `max_completion_tokens`.
    refuses_max_tokens: AtomicBool,
    /// As OpenAI does for some models, until an organisation is verified.
    refuses_stream: AtomicBool,
}

impl Dialect {
    pub async fn post(&self, endpoint: &Endpoint, body: &Body) -> Result<Response, Failure> {
        loop {
            let body = self.adapt(body);
            let failure = match endpoint.post("chat/completions", &body).await {
                Ok(response) => return Ok(response),
                Err(failure) => failure,
            };
            let fields = [("max_tokens", &self.refuses_max_tokens), ("stream", &self.refuses_stream)];
            match fields.into_iter().find(|(field, _)| body.contains_key(*field) && failure.is_unsupported(field)) {
                Some((_, refuses)) => refuses.store(true, Relaxed),
                None => return Err(failure),
            }
        }
    }

    fn adapt<'a>(&self, body: &'a Body) -> Cow<'a, Body> {
        let mut body = Cow::Borrowed(body);
        if self.refuses_max_tokens.load(Relaxed)
            && let Some(most) = body.to_mut().remove("max_tokens")
        {
            body.to_mut().insert("max_completion_tokens".into(), most);
        }
        if self.refuses_stream.load(Relaxed) {
            body.to_mut().retain(|field, _| !["stream", "stream_options"].contains(&&**field));
        }
        body
    }
}
