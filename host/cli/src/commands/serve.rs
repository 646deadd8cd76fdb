//! `stepwell serve`

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context as _, Result};
use clap::Args;
use rand::distr::{Alphanumeric, SampleString};
use stepwell::Limit;
use stepwell_server::{Access, Bounds, Catalog, Server};
use tokio::net::TcpSocket;

use crate::Exit;
use crate::context::{Context, Keep};
use crate::flags::Loading;
use crate::terminal::{Format, interrupted, print_compact, say};

#[derive(Args)]
pub struct ServeArgs {
    /// Folders with a stepwell.toml, manifests, or bare .wasm, .py or .js files
    #[arg(value_name = "WORKFLOW", required = true)]
    workflows: Vec<PathBuf>,
    #[command(flatten)]
    loading: Loading,
    #[command(flatten)]
    agents: super::mcp::Agents,
    /// The address to listen at. Port 0 takes a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080")]
    listen: String,
    /// Ask for no token, so that every process of this machine can use it. Only on loopback
    #[arg(long)]
    no_auth: bool,
    /// Also answer to this host name, such as a proxy's
    #[arg(long, value_name = "NAME")]
    allow_host: Vec<String>,
    /// The largest body of a request [default: 16MiB]
    #[arg(long, value_name = "SIZE", value_parser = |text: &str| Limit::EventSize.parse(text))]
    max_body: Option<u64>,
    /// The most open connections
    #[arg(long, value_name = "N", default_value_t = Bounds::default().connections)]
    max_connections: usize,
    /// The most runs that are at work or queued
    #[arg(long, value_name = "N", default_value_t = Bounds::default().runs)]
    max_runs: usize,
    /// How long runs may go on after SIGTERM [default: 25s]
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    drain: Option<Duration>,
}

pub async fn serve(args: ServeArgs, context: &Context) -> Result<Exit> {
    let given =
        std::env::var("STEPWELL_TOKEN").ok().map(|token| token.trim().to_owned()).filter(|token| !token.is_empty());
    let made = (given.is_none() && !args.no_auth).then(|| Alphanumeric.sample_string(&mut rand::rng(), 32));
    let access = given.or(made.clone()).filter(|_| !args.no_auth).map_or(Access::Loopback, Access::Token);
    let listener =
        listen(&args.listen, &access).await.with_context(|| format!("cannot listen at `{}`", args.listen))?;
    let (address, engine) = (listener.local_addr()?, args.loading.engine(&args.workflows, context, Keep::Runs)?);
    let (give, loaded) = tokio::sync::oneshot::channel();
    let server = Server::loading(&engine, async { loaded.await.expect("a failure to load ends the server") }, access);

    let mut bounds = Bounds::default();
    (bounds.body, bounds.drain) = (args.max_body.unwrap_or(bounds.body), args.drain.unwrap_or(bounds.drain));
    (bounds.connections, bounds.runs) = (args.max_connections.min(most_connections()), args.max_runs);
    let server = args.allow_host.iter().fold(server.bounds(bounds), Server::allow_host);
    // Its clients are not told the host's paths.
    let server = server.mcp(args.agents.settings(&args.loading, context, None));
    let server = server.metrics(context.observers.metrics.clone().unwrap_or_default());
    let stop = interrupted();
    let keep_loaded = async {
        let catalog = super::mcp::load(args.loading, args.workflows, engine).await?;
        give.send(catalog.clone()).ok();
        announce(address, made.as_deref(), &catalog, context.format)?;
        catalog.reload_on_change(say_reloaded).await;
        anyhow::Ok(())
    };

    let stop = async {
        stop.await;
        say("stopping");
    };
    tokio::select! {
        served = server.serve(listener, stop) => served?,
        failed = keep_loaded => failed?,
    }
    Ok(Exit::Success)
}

pub fn say_reloaded(name: &str, outcome: Result<(), stepwell::Error>) {
    match outcome {
        Ok(()) => say(format_args!("loaded `{name}` again")),
        Err(error) => say(format_args!("warning: `{name}` keeps its last good code: {error}")),
    }
}

async fn listen(address: &str, access: &Access) -> Result<tokio::net::TcpListener> {
    let remedy = "give a host and a port, such as `127.0.0.1:8080`";
    let address = tokio::net::lookup_host(address).await.context(remedy)?.next().context("it has no address")?;
    access.check(address)?;
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    Ok(socket.listen(4096)?)
}

/// Many systems start a process with 1,024 descriptors. Some must be left for the store, mounts and resources.
fn most_connections() -> usize {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        let now = getrlimit(Resource::Nofile);
        setrlimit(Resource::Nofile, Rlimit { current: now.maximum.or(Some(1 << 16)), ..now }).ok();
        getrlimit(Resource::Nofile).current.map_or(usize::MAX, |most| most as usize / 4 * 3)
    }
    #[cfg(not(unix))]
    usize::MAX
}

/// The token is in the link's fragment, which a browser never sends.
fn announce(mut address: SocketAddr, token: Option<&str>, catalog: &Catalog, format: Format) -> Result<()> {
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() {
            std::net::Ipv4Addr::LOCALHOST.into()
        } else {
            std::net::Ipv6Addr::LOCALHOST.into()
        });
    }
    let (url, fragment) =
        (format!("http://{address}"), token.map(|token| format!("#token={token}")).unwrap_or_default());
    say(format_args!("serving {} at {url}/{fragment}", stepwell::text::list(catalog.names())));
    if format == Format::Json {
        print_compact(&serde_json::json!({ "url": url, "token": token }).to_string())?;
    }
    Ok(())
}
