//! Where a server is, and beginning a session with it.

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;

use reqwest::header::{HeaderName, HeaderValue};
use rmcp::RoleClient;
use rmcp::model::{ClientConfig, Implementation, ProtocolVersion};
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RunningService};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use stepwell::StepError;

use super::Trouble;
use super::process::{Process, Program};
use crate::client;

pub enum Endpoint {
    Stdio(Program),
    Http { url: reqwest::Url, headers: HashMap<HeaderName, HeaderValue> },
}

/// Dropping it ends the session, and the server's process if it has one.
pub struct Session {
    pub service: RunningService<RoleClient, ClientConfig>,
    pub process: Option<Process>,
    pub is_broken: AtomicBool,
    /// A request has timed out since it last gave a sign of life.
    pub may_hang: AtomicBool,
}

impl Endpoint {
    /// The handshake comes first, because some older servers exit on a request that they do not know.
    pub async fn connect(&self) -> Result<Session, StepError> {
        let newest = ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] };
        match self.begin(ClientLifecycleMode::Initialize).await? {
            Ok(session) => Ok(session),
            Err(refusal) => {
                let session = self.begin(newest).await.ok().and_then(Result::ok).ok_or(refusal)?;
                // rmcp learns from the list which of a tool's arguments this protocol also wants as headers.
                session.service.list_all_tools().await.ok();
                Ok(session)
            }
        }
    }

    /// The inner error is the server's refusal to begin in this way.
    async fn begin(&self, mode: ClientLifecycleMode) -> Result<Result<Session, StepError>, StepError> {
        // With no capabilities, so that a server can ask for no model, no files and no answers.
        let mut host =
            ClientConfig::new(Default::default(), Implementation::new("stepwell", env!("CARGO_PKG_VERSION")));
        if mode == ClientLifecycleMode::Initialize {
            host.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
        }
        let (begun, process) = match self {
            Self::Stdio(program) => {
                let (process, pipes) = program.start()?;
                (host.serve_with_lifecycle(pipes, mode).await, Some(process))
            }
            Self::Http { url, headers } => {
                let config =
                    StreamableHttpClientTransportConfig::with_uri(url.as_str()).custom_headers(headers.clone());
                let client = client::builder_for(url).build().map_err(client::unreachable)?;
                (
                    host.serve_with_lifecycle(StreamableHttpClientTransport::with_client(client, config), mode).await,
                    None,
                )
            }
        };
        match begun {
            Ok(service) => Ok(Ok(Session { service, process, is_broken: false.into(), may_hang: false.into() })),
            Err(error @ ClientInitializeError::JsonRpcError(_)) => {
                Ok(Err(Trouble::of_start(error).if_safe_to_repeat()))
            }
            Err(error) => Err(Trouble::of_start(error).with_last_words(process.as_ref()).await.if_safe_to_repeat()),
        }
    }
}
