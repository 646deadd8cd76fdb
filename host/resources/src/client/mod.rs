//! What the resources that speak HTTP share.

#[cfg(any(feature = "http", feature = "llm", feature = "mcp"))]
pub mod headers;
#[cfg(any(feature = "http", feature = "llm"))]
pub mod url;

use std::error::Error;
use std::net::IpAddr;
use std::time::Duration;

use reqwest::{ClientBuilder, Response, Url};
use stepwell::{Limit, StepError};

/// A client that trusts the platform's roots and follows no redirect, which could take a secret header elsewhere.
#[expect(
    deprecated,
    reason = "the provider with post-quantum key exchange is a large C build; a program may install it first"
)]
pub fn builder() -> ClientBuilder {
    // This fails only if the program has chosen a provider already.
    rustls::crypto::ring::default_provider().install_default().ok();
    reqwest::Client::builder()
        .user_agent(concat!("stepwell/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(Duration::from_secs(10))
}

/// As [`builder`], for the one server at `url`. The environment's proxy applies unless that is on this machine.
#[cfg(any(feature = "index", feature = "llm", feature = "mcp"))]
pub fn builder_for(url: &Url) -> ClientBuilder {
    let is_local = url.host_str() == Some("localhost") || address(url).is_some_and(|address| address.is_loopback());
    match (is_local, url.scheme()) {
        (false, _) => builder(),
        // A bare container has no roots to load, and this server needs none.
        (true, "http") => builder().no_proxy().tls_certs_only([]),
        (true, _) => builder().no_proxy(),
    }
}

/// The URL's host, if that is an address and not a name.
pub fn address(url: &Url) -> Option<IpAddr> {
    url.host_str()?.trim_matches(['[', ']']).parse().ok()
}

/// The error and its causes, without the URL, which may hold a secret.
pub fn unreachable(error: reqwest::Error) -> StepError {
    let (kind, error) = (if error.is_timeout() { "timeout" } else { "unavailable" }, error.without_url());
    let causes = std::iter::successors(Some(&error as &dyn Error), |error| (*error).source());
    StepError::retryable(kind, causes.map(ToString::to_string).collect::<Vec<_>>().join(": "))
}

/// The whole body, or the error `too-large` as soon as it passes `most` bytes.
#[cfg_attr(
    not(any(feature = "http", feature = "index", feature = "llm")),
    expect(dead_code, reason = "rmcp reads its own")
)]
pub async fn body(mut response: Response, most: u64) -> Result<Vec<u8>, StepError> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(unreachable)? {
        if (body.len() + chunk.len()) as u64 > most {
            return Err(StepError::permanent(
                "too-large",
                format!("the reply is over {}", Limit::EventSize.show(most)),
            ));
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}
