//! A request that is refused, and the status that each of the engine's errors has.

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use stepwell::{Error, Refusal};

pub type Reply<T = Response> = Result<T, Problem>;

#[derive(Debug)]
pub struct Problem(pub StatusCode, pub String);

impl Problem {
    pub fn bad(detail: impl ToString) -> Self {
        Self(StatusCode::BAD_REQUEST, detail.to_string())
    }

    pub fn missing(what: &str, name: &str) -> Self {
        Self(StatusCode::NOT_FOUND, format!("there is no {what} `{}`", stepwell::text::excerpt(name, 100)))
    }

    /// For an answer that was not taken. `field` is where the route's body names the request.
    pub fn unanswered(error: Error, field: &str) -> Self {
        match error {
            Error::Refused(Refusal::NeedsId(_)) => Self::conflict(format_args!("{error}. Give its id as `{field}`")),
            error => error.into(),
        }
    }

    pub fn conflict(detail: impl ToString) -> Self {
        Self(StatusCode::CONFLICT, detail.to_string())
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let status = match &error {
            Error::Input(_) | Error::Refused(Refusal::Invalid(_)) => StatusCode::BAD_REQUEST,
            Error::UnknownRun(_) => StatusCode::NOT_FOUND,
            Error::Refused(_) | Error::Unavailable(_) | Error::Faults(_) => StatusCode::CONFLICT,
            Error::Store(_) => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self(status, error.to_string())
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let mut response = (self.0, axum::Json(serde_json::json!({ "detail": self.1 }))).into_response();
        let advice = match self.0 {
            StatusCode::UNAUTHORIZED => Some((header::WWW_AUTHENTICATE, "Bearer")),
            StatusCode::TOO_MANY_REQUESTS => Some((header::RETRY_AFTER, "1")),
            _ => None,
        };
        response.headers_mut().extend(advice.map(|(name, value)| (name, header::HeaderValue::from_static(value))));
        response
    }
}
