//! From rmcp's errors to a step's. What matters most is whether the tool may have run.

use rmcp::ServiceError;
use rmcp::model::{ErrorCode, ErrorData};
use rmcp::service::ClientInitializeError;
use rmcp::transport::DynamicTransportError;
use rmcp::transport::streamable_http_client::StreamableHttpError;
use stepwell::{Limit, StepError};

use super::process::Process;
use crate::client;

const MESSAGE_BYTES: usize = 2000;

pub enum Trouble {
    /// The request was never sent, or was answered.
    Known(StepError),
    /// It may have been carried out.
    Unanswered(StepError),
}

impl From<StepError> for Trouble {
    fn from(error: StepError) -> Self {
        Self::Known(error)
    }
}

impl Trouble {
    pub fn too_large(most: u64) -> Self {
        StepError::permanent("too-large", format!("the server's answer is over {}", Limit::EventSize.show(most))).into()
    }

    pub fn of_start(error: ClientInitializeError) -> Self {
        match error {
            ClientInitializeError::TransportError { error, .. } => Self::of_transport(error),
            ClientInitializeError::JsonRpcError(error) => Self::of_answer(&error),
            ClientInitializeError::ConnectionClosed(_) => lost("the server closed the connection as it began"),
            error => StepError::permanent("bad-reply", short(&format!("the server cannot be used: {error}"))).into(),
        }
    }

    pub fn of_request(error: ServiceError) -> Self {
        match error {
            ServiceError::McpError(error) => Self::of_answer(&error),
            ServiceError::TransportSend(error) => Self::of_transport(error),
            ServiceError::TransportClosed => lost("the server closed the connection"),
            ServiceError::ResponseTooLarge { max_line_length } => Self::too_large(max_line_length as u64),
            ServiceError::UnexpectedResponse | ServiceError::ResponseDecode { .. } => {
                StepError::permanent("bad-reply", short(&format!("the server's answer is not MCP: {error}"))).into()
            }
            error => lost(&error.to_string()),
        }
    }

    /// rmcp reports a lost session as if the server had answered with an internal error.
    fn of_answer(ErrorData { code, message, .. }: &ErrorData) -> Self {
        match *code {
            ErrorCode::INTERNAL_ERROR => lost(&format!("the server failed: {message}")),
            ErrorCode(code) => {
                StepError::permanent("rejected", short(&format!("the server says: {message} ({code})"))).into()
            }
        }
    }

    fn of_transport(error: DynamicTransportError) -> Self {
        use StreamableHttpError as Http;
        match error.error.downcast::<Http<reqwest::Error>>().map(|error| *error) {
            Ok(Http::Client(error)) if error.is_connect() => client::unreachable(error).into(),
            Ok(Http::Client(error)) => Self::Unanswered(client::unreachable(error)),
            Ok(Http::HttpStatus(error)) if error.status == 429 => {
                StepError::retryable("rate-limited", "the server answered HTTP 429").into()
            }
            Ok(Http::AuthRequired(_) | Http::InsufficientScope(_)) => {
                StepError::permanent("rejected", "the server refuses this host. Give it a key in `headers`").into()
            }
            Ok(
                error @ (Http::UnexpectedServerResponse(_)
                | Http::UnexpectedContentType(_)
                | Http::ReservedHeaderConflict(_)),
            ) => StepError::permanent("rejected", short(&error.to_string())).into(),
            Ok(Http::ResponseBodyTooLarge { max_size }) => Self::too_large(max_size as u64),
            Ok(error) => lost(&format!("the server failed: {error}")),
            Err(error) => lost(&format!("the server cannot be written to: {error}")),
        }
    }

    pub async fn with_last_words(mut self, process: Option<&Process>) -> Self {
        if let (Self::Unanswered(error), Some(process)) = (&mut self, process) {
            error.message += &process.last_words().await;
        }
        self
    }

    pub fn if_safe_to_repeat(self) -> StepError {
        let (Self::Known(error) | Self::Unanswered(error)) = self;
        error
    }

    pub fn if_unsafe_to_repeat(self) -> StepError {
        match self {
            Self::Known(error) => error,
            Self::Unanswered(StepError { message, .. }) => StepError::permanent(
                "outcome-unknown",
                format!("the tool may or may not have run, and is not in `safe_to_repeat`: {message}"),
            ),
        }
    }
}

fn lost(message: &str) -> Trouble {
    Trouble::Unanswered(StepError::retryable("unavailable", short(message)))
}

/// Cuts between words, because a secret that is cut in two would not be hidden.
fn short(message: &str) -> String {
    if message.len() <= MESSAGE_BYTES {
        return message.into();
    }
    format!("{}…", message[..message.floor_char_boundary(MESSAGE_BYTES)].trim_end_matches(|c: char| !c.is_whitespace()))
}
