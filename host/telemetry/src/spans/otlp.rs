//! The way to the collector, over either protocol.

use std::net::IpAddr;

use opentelemetry_otlp::tonic_types::transport::{Certificate, ClientTlsConfig, Identity};
use opentelemetry_otlp::{RetryPolicy, SpanExporter, WithExportConfig, WithHttpConfig, WithTonicConfig};
use tokio::runtime::Runtime;

use super::settings::{Protocol, Settings};

type Fallible<T> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// The exporter, and for gRPC a runtime of its own, so that it can outlive the one that runs steps. The library reads
/// the headers, and the endpoint of HTTP.
#[expect(deprecated, reason = "the provider with post-quantum key exchange is a large C build")]
pub fn exporter(settings: &Settings) -> Fallible<(SpanExporter, Option<Runtime>)> {
    // This fails only if the program has chosen a provider already.
    rustls::crypto::ring::default_provider().install_default().ok();
    // Few, so that a command whose collector is down exits soon.
    let retries = RetryPolicy::recommended().with_max_retries(2);
    if settings.protocol == Protocol::Http {
        let builder = SpanExporter::builder().with_http().with_protocol(opentelemetry_otlp::Protocol::HttpBinary);
        return Ok((builder.with_http_client(client(settings)?).with_retry_policy(retries).build()?, None));
    }
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
    let mut builder = SpanExporter::builder().with_tonic().with_endpoint(settings.endpoint.as_str());
    if settings.endpoint.scheme() == "https" {
        builder = builder.with_tls_config(grpc_tls(settings));
    }
    let exporter = runtime.block_on(async { builder.with_retry_policy(retries).build() })?;
    Ok((exporter, Some(runtime)))
}

fn grpc_tls(Settings { roots, identity, .. }: &Settings) -> ClientTlsConfig {
    let config = match roots {
        Some(pem) => ClientTlsConfig::new().ca_certificate(Certificate::from_pem(pem)),
        None => {
            let mut roots = rustls::RootCertStore::empty();
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
            ClientTlsConfig::new().trust_anchors(roots.roots)
        }
    };
    identity.iter().fold(config, |config, (certificate, key)| config.identity(Identity::from_pem(certificate, key)))
}

fn client(
    Settings { endpoint, timeout, roots, identity, .. }: &Settings,
) -> reqwest::Result<reqwest::blocking::Client> {
    // A redirect could take a secret header elsewhere.
    let mut builder =
        reqwest::blocking::Client::builder().timeout(*timeout).redirect(reqwest::redirect::Policy::none());
    let host = endpoint.host_str().unwrap_or_default().trim_matches(['[', ']']);
    // A proxy's loopback is not ours.
    if host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback()) {
        builder = builder.no_proxy();
    }
    // A bare container has no roots to load.
    if endpoint.scheme() == "http" {
        builder = builder.tls_certs_only([]);
    } else if let Some(pem) = roots {
        builder = builder.tls_certs_only(reqwest::Certificate::from_pem_bundle(pem)?);
    }
    if let Some((certificate, key)) = identity {
        builder = builder.identity(reqwest::Identity::from_pem(&[certificate, &b"\n"[..], key].concat())?);
    }
    builder.build()
}
