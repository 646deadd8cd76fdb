//! What the server's errors mean for the step, and for trying again.

use std::time::Duration;

use reqwest::StatusCode;
use serde_json::{Value, json};
use stepwell::StepError;

use super::redact;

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

/// What a server says of an error. Few agree on its shape.
pub struct ServerError {
    pub message: String,
    code: Option<String>,
    param: Option<String>,
    /// Where the error comes inside a response of 200: the status that it stands for.
    pub status: Option<StatusCode>,
}

impl ServerError {
    pub fn read(body: &[u8], secrets: &[String]) -> Self {
        let body = serde_json::from_slice(body).unwrap_or_else(|_| Value::from(String::from_utf8_lossy(body)));
        let body = body.get(0).unwrap_or(&body);
        Self::new(body.get("error").unwrap_or(body), secrets)
    }

    pub fn new(error: &Value, secrets: &[String]) -> Self {
        let text = |value: &Value| value.as_str().map(|text| redact::excerpt(text, secrets));
        let message = text(&error["message"]).or_else(|| text(error));
        Self {
            message: message.unwrap_or_else(|| redact::excerpt(&error.to_string(), secrets)),
            code: text(&error["code"]).or_else(|| text(&error["type"])),
            param: text(&error["param"]),
            status: error["code"].as_u64().and_then(|code| StatusCode::from_u16(code.try_into().ok()?).ok()),
        }
    }

    pub fn failure(self, origin: &str, status: StatusCode, asked: Option<Duration>) -> Failure {
        let Self { message, code, param, .. } = self;
        let (kind, retryable, remedy) = match (status.as_u16(), code.as_deref()) {
            // It comes as a 429, but no wait mends it.
            (_, Some("insufficient_quota")) => ("rejected", false, ""),
            (_, Some("content_filter")) => ("refused", false, ""),
            (429, _) => ("rate-limited", true, ""),
            (501, _) => ("rejected", false, ""),
            (408 | 500.., _) => ("unavailable", true, ""),
            (300..=399, _) => ("rejected", false, ". Redirects are not followed, so set `url` to where it leads"),
            (401, _) => ("rejected", false, ". Check `key`"),
            (404, _) => ("rejected", false, ". Check the model, and `url`, which often ends in `/v1`"),
            _ => ("rejected", false, ""),
        };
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
        details.is_some_and(|details| details["code"] == "unsupported_parameter" && details["param"] == field)
    }
}
