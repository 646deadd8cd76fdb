//! What the server's errors mean for the step, and for trying again.

use std::time::Duration;

use reqwest::StatusCode;
use serde_json::{Value, json};
use stepwell::{Secrets, StepError};

use super::backoff::Advice;

const LONGEST_QUOTE: usize = 500;

/// What came of one attempt.
pub struct Failure {
    pub error: StepError,
    pub again: Again,
}

#[derive(Clone, Copy)]
pub enum Again {
    Never,
    Soon,
    After(Duration),
}

impl From<StepError> for Failure {
    fn from(error: StepError) -> Self {
        Self { error, again: Again::Never }
    }
}

pub fn bad_reply(message: impl Into<String>) -> StepError {
    StepError::retryable("bad-reply", message)
}

pub fn too_large(most: u64) -> StepError {
    let most = stepwell::Limit::EventSize.show(most);
    StepError::permanent(
        "too-large",
        format!("the result is over the step's `event_size` of {most}. Ask for less at once"),
    )
}

/// The start of what a server said. A secret that was cut in two would no longer be found.
pub fn quote(text: &str, secrets: &Secrets) -> String {
    stepwell::text::excerpt(secrets.hide(text).trim(), LONGEST_QUOTE)
}

/// What a server says of an error. Few agree on its shape.
pub struct ServerError {
    message: String,
    code: Option<String>,
    param: Option<String>,
    is_out_of_credit: bool,
    /// Where the error comes inside a response of 200: the status that it stands for.
    pub status: Option<StatusCode>,
}

impl ServerError {
    pub fn read(body: &[u8], secrets: &Secrets) -> Self {
        let body = serde_json::from_slice(body).unwrap_or_else(|_| Value::from(String::from_utf8_lossy(body)));
        let body = body.get(0).unwrap_or(&body);
        Self::new(body.get("error").unwrap_or(body), secrets)
    }

    pub fn new(error: &Value, secrets: &Secrets) -> Self {
        let text = |value: &Value| value.as_str().map(|text| quote(text, secrets));
        let message = text(&error["message"]).or_else(|| text(error));
        Self {
            message: message.unwrap_or_else(|| quote(&error.to_string(), secrets)),
            code: text(&error["code"]).or_else(|| text(&error["type"])),
            param: text(&error["param"]),
            is_out_of_credit: [&error["code"], &error["type"]].iter().any(|name| *name == "insufficient_quota"),
            status: error["code"].as_u64().and_then(|code| StatusCode::from_u16(code.try_into().ok()?).ok()),
        }
    }

    pub fn failure(self, origin: &str, status: StatusCode, advice: Advice) -> Failure {
        let Self { message, code, param, is_out_of_credit, .. } = self;
        let (kind, retryable, remedy) = match (status.as_u16(), code.as_deref()) {
            // These two come as a 429, but no wait mends them.
            _ if is_out_of_credit => ("rejected", false, ""),
            // It alone is over a minute's tokens. Its code is that of any other rate limit.
            (429, _) if message.starts_with("Request too large") => ("rejected", false, ""),
            (_, Some("content_filter")) => ("refused", false, ""),
            (429, _) => ("rate-limited", true, ""),
            (501, _) => ("rejected", false, ""),
            (408 | 409 | 500.., _) => ("unavailable", true, ""),
            (300..=399, _) => ("rejected", false, ". Redirects are not followed, so set `url` to where it leads"),
            (401, _) => ("rejected", false, ". Check `key`"),
            (404, _) => ("rejected", false, ". Check the model, and `url`, which often ends in `/v1`"),
            _ => ("rejected", false, ""),
        };
        let (retryable, asked) = (advice.should_retry.unwrap_or(retryable), advice.wait);
        let said = if message.is_empty() { message } else { format!(": {}", message.trim_end_matches('.')) };
        let retry_after = asked.map(|wait| wait.as_secs_f64());
        let mut error = StepError::permanent(kind, format!("{origin} answered {}{said}{remedy}", status.as_u16()));
        let details = json!({ "status": status.as_u16(), "code": code, "param": param, "retry_after": retry_after });
        (error.retryable, error.details) = (retryable, Some(details.into()));
        Failure { error, again: if retryable { asked.map_or(Again::Soon, Again::After) } else { Again::Never } }
    }
}

impl Failure {
    /// Whether the server said that it does not take this field of the request.
    pub fn is_unsupported(&self, field: &str) -> bool {
        let details = self.error.details.as_ref().and_then(|details| details.parse::<Value>().ok());
        details.is_some_and(|details| {
            matches!(details["code"].as_str(), Some("unsupported_parameter" | "unsupported_value"))
                && details["param"] == field
        })
    }
}
