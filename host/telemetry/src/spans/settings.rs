//! The `OTEL_*` variables that the libraries do not read, or would pass over in silence if they were wrong.

use std::time::Duration;

use reqwest::Url;

use super::SetupError;

const TIMEOUT: Duration = Duration::from_secs(10);
/// Far less than the standard's 30 s, because a command waits for it at its exit.
const FLUSH_TIME: Duration = Duration::from_secs(3);
/// In bytes. A prompt can be megabytes, and a collector refuses a large batch whole.
const LONGEST_VALUE: usize = 64 << 10;
const BACKLOG: usize = 16_384;

pub struct Settings {
    pub endpoint: Url,
    pub protocol: Protocol,
    pub timeout: Duration,
    pub flush_time: Duration,
    /// PEM, to trust in place of the platform's roots.
    pub roots: Option<Vec<u8>>,
    /// PEM: the client's certificate and its key.
    pub identity: Option<(Vec<u8>, Vec<u8>)>,
    pub has_content: bool,
    pub longest_value: usize,
    pub backlog: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Protocol {
    Http,
    Grpc,
}

impl Settings {
    /// `None` if spans are off.
    pub fn from_env() -> Result<Option<Self>, SetupError> {
        let exporters = word("OTEL_TRACES_EXPORTER").unwrap_or("otlp".into());
        let endpoint = otlp("ENDPOINT").filter(|_| word("OTEL_SDK_DISABLED").is_none_or(|word| word != "true"));
        let Some((name, endpoint)) = endpoint.filter(|_| exporters != "none") else { return Ok(None) };
        if !exporters.split(',').any(|exporter| exporter.trim() == "otlp") {
            return Err(SetupError(format!("`OTEL_TRACES_EXPORTER` is `{exporters}`; it takes `otlp` or `none`")));
        }
        let protocol = match otlp("PROTOCOL").map(|(name, value)| (name, value.to_lowercase())) {
            Some((_, value)) if value == "grpc" => Protocol::Grpc,
            Some((name, value)) if value != "http/protobuf" => {
                return Err(SetupError(format!("`{name}` is `{value}`; it takes `http/protobuf` or `grpc`")));
            }
            _ => Protocol::Http,
        };
        let endpoint = match otlp("INSECURE") {
            _ if protocol == Protocol::Http || endpoint.contains("://") => endpoint,
            Some((_, value)) if value.eq_ignore_ascii_case("true") => format!("http://{endpoint}"),
            _ => format!("https://{endpoint}"),
        };
        // The value is not shown, because it may hold a key.
        let endpoint = Url::parse(&endpoint).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        let endpoint = endpoint.ok_or(SetupError(format!("`{name}` must be a URL, such as http://localhost:4318")))?;
        let content = word("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT");
        let longest =
            variable("OTEL_SPAN_ATTRIBUTE_VALUE_LENGTH_LIMIT").or(variable("OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT"));
        let identity = match (file("CLIENT_CERTIFICATE")?, file("CLIENT_KEY")?) {
            (certificate, key) if certificate.is_some() == key.is_some() => certificate.zip(key),
            _ => {
                return Err(SetupError("`OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE` and `_CLIENT_KEY` go together".into()));
            }
        };
        let millis = |millis| Duration::from_millis(millis as u64);
        Ok(Some(Self {
            endpoint,
            protocol,
            timeout: number(otlp("TIMEOUT"))?.map_or(TIMEOUT, millis),
            flush_time: number(variable("OTEL_BSP_EXPORT_TIMEOUT"))?.map_or(FLUSH_TIME, millis),
            roots: file("CERTIFICATE")?,
            identity,
            has_content: matches!(content.as_deref(), Some("true" | "span_only" | "span_and_event")),
            longest_value: number(longest)?.unwrap_or(LONGEST_VALUE),
            backlog: number(variable("OTEL_BSP_MAX_QUEUE_SIZE"))?.unwrap_or(BACKLOG),
        }))
    }
}

/// Its name and its value. One that is empty counts as unset.
pub fn variable(name: &str) -> Option<(String, String)> {
    let value = std::env::var(name).ok()?.trim().to_owned();
    (!value.is_empty()).then(|| (name.into(), value))
}

fn word(name: &str) -> Option<String> {
    variable(name).map(|(_, value)| value.to_lowercase())
}

/// The one for traces, or else the one for all signals.
fn otlp(setting: &str) -> Option<(String, String)> {
    variable(&format!("OTEL_EXPORTER_OTLP_TRACES_{setting}")).or(variable(&format!("OTEL_EXPORTER_OTLP_{setting}")))
}

fn file(setting: &str) -> Result<Option<Vec<u8>>, SetupError> {
    let read = |(name, path): (String, String)| {
        // The value is not shown, because it may be a key and not its path.
        std::fs::read(path).map_err(|error| SetupError(format!("the file that `{name}` names cannot be read: {error}")))
    };
    otlp(setting).map(read).transpose()
}

fn number(variable: Option<(String, String)>) -> Result<Option<usize>, SetupError> {
    let parse = |(name, value): (String, String)| {
        let number = value.parse().ok().filter(|number| (1..=10_000_000).contains(number));
        number.ok_or(SetupError(format!("`{name}` is `{value}`; it takes a number from 1 to 10000000")))
    };
    variable.map(parse).transpose()
}
