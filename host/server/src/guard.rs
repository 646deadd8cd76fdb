//! Who may make a request: its `Host`, its `Origin` and its token.

use std::net::{IpAddr, SocketAddr};
use std::{fmt, io};

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use subtle::ConstantTimeEq;

use crate::body::too_large;
use crate::problem::{Problem, Reply};
use crate::server::App;

/// Who may use the API.
#[derive(Clone)]
#[non_exhaustive]
pub enum Access {
    /// Whoever has this bearer token.
    Token(String),
    /// Every process of this machine. The server then refuses to listen anywhere but on loopback.
    Loopback,
}

impl Access {
    /// Whether it is safe to listen at `address`. [`Server::serve`](crate::Server::serve) asks too.
    pub fn check(&self, address: SocketAddr) -> io::Result<()> {
        match self {
            Self::Loopback if !address.ip().is_loopback() => {
                Err(io::Error::other(format!("{address} is not on loopback, so the server needs a token there")))
            }
            Self::Token(token) if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) => {
                Err(io::Error::other("a token is letters, digits and punctuation, with no spaces"))
            }
            _ => Ok(()),
        }
    }
}

/// It does not show the token.
impl fmt::Debug for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if matches!(self, Self::Token(_)) { "Token(..)" } else { "Loopback" })
    }
}

/// The server's own end of a request's connection.
#[derive(Clone, Copy)]
pub(crate) struct Local(pub SocketAddr);

/// On every route. A page of another site can have a browser send requests here, by its own name or by ours.
pub(crate) async fn same_site(State(app): State<App>, request: Request, next: Next) -> Reply {
    let local = request.extensions().get::<Local>().map(|local| local.0.ip());
    check_site(request.headers(), local, &app.hosts).map_err(|detail| Problem(StatusCode::FORBIDDEN, detail.into()))?;
    let length =
        request.headers().get(header::CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse::<u64>().ok());
    if length.is_some_and(|length| length > app.bounds.body) {
        return Err(too_large(&app));
    }
    let mut response = next.run(request).await;
    response.headers_mut().insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response.headers_mut().entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    Ok(response)
}

fn check_site(headers: &HeaderMap, local: Option<IpAddr>, allowed: &[String]) -> Result<(), &'static str> {
    let text = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    let is_listed = |host: &Authority| allowed.iter().any(|name| name.eq_ignore_ascii_case(host.host()));
    let is_own = |host: &Authority| match host.host().trim_matches(['[', ']']).parse::<IpAddr>() {
        Ok(address) => address.is_loopback() || Some(address) == local.map(|local| local.to_canonical()),
        Err(_) => host.host().eq_ignore_ascii_case("localhost"),
    };
    let host = text(header::HOST).and_then(|host| host.parse::<Authority>().ok());
    let host = host.filter(|host| is_own(host) || is_listed(host));
    let host = host.ok_or("this server does not answer to that `Host`. Its operator can add it with `--allow-host`")?;
    let is_ours = |origin: &str| {
        let origin = origin
            .strip_prefix("http://")
            .or(origin.strip_prefix("https://"))
            .and_then(|rest| rest.parse::<Authority>().ok());
        // A proxy may pass on its own idea of the host.
        origin.is_some_and(|origin| origin == host || is_listed(&origin))
    };
    text(header::ORIGIN)
        .is_none_or(is_ours)
        .then_some(())
        .ok_or("this server takes no requests from other sites' pages")
}

pub(crate) async fn authorised(State(app): State<App>, request: Request, next: Next) -> Reply {
    if let Access::Token(token) = &app.access {
        let given = request.headers().get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let fits = |(scheme, given): (&str, &str)| {
            scheme.eq_ignore_ascii_case("bearer") && given.trim().as_bytes().ct_eq(token.as_bytes()).into()
        };
        if !given.is_some_and(fits) {
            return Err(Problem(
                StatusCode::UNAUTHORIZED,
                "this needs the header `Authorization: Bearer TOKEN`, with the server's token".into(),
            ));
        }
    }
    Ok(next.run(request).await)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_servers_own_names_and_pages_are_let_in() {
        let passes = |host: &str, origin: Option<&str>| {
            let headers = [(header::HOST, host)].into_iter().chain(origin.map(|origin| (header::ORIGIN, origin)));
            let headers = headers.map(|(name, value)| (name, value.parse().unwrap())).collect();
            check_site(&headers, "::ffff:192.0.2.1".parse().ok(), &["runs.example".into()]).is_ok()
        };
        for host in ["localhost:80", "127.0.0.1:8080", "[::1]:1", "192.0.2.1", "RUNS.example:443"] {
            assert!(passes(host, None) && passes(host, Some(&format!("http://{host}"))), "{host}");
            assert!(!passes(host, Some("null")) && !passes(host, Some("http://localhost:3000")), "{host}");
        }
        assert!(passes("127.0.0.1:8080", Some("https://runs.example")));
        for host in ["", "other.example", "localhost.other.example", "192.0.2.2", "localhost@other.example"] {
            assert!(!passes(host, None), "{host}");
        }
    }
}
