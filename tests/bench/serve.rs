//! `stepwell serve` over loopback: short runs beside llama-agents-server, many streams, and readers that stop.
//!
//! The load comes from this process, which shares the machine's cores with the server.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures_util::future::try_join_all;
use reqwest::{Client, Response};
use serde_json::{Value, json};
use stepwell_tests::{guest, root, scratch};
use tempfile::TempDir;

use crate::measure::{median, per_second, resident_of, time};
use crate::peers::{Python, stepwell};
use crate::scenarios::SMALL;

const CONNECTIONS: u64 = 64;
const ROUNDS: usize = 5;
/// For each connection in a round, so that both servers take seconds over one.
const RUNS: [u64; 2] = [320, 5];
const STREAMS: usize = 1000;
const LONG_STREAMS: usize = 10;
/// Of 100 kB each, in each long stream.
const TURNS: usize = 500;
const TOKEN: &str = "benchmark";

pub async fn serve() -> Result<()> {
    let (binary, folder) = (stepwell()?, tempfile::tempdir()?);
    let bench = folder.path().join("bench.wasm");
    std::fs::copy(guest("bench"), &bench)?;
    runs([Server::ours(&binary, &bench)?, Server::peer()?]).await?;
    streams(Server::ours(&binary, &bench)?).await?;
    let talk = root().join("tests/bench/guests/talk.py");
    // The first start may compile the interpreter, and would be the larger for it.
    Server::ours(&binary, &talk)?;
    for readers in [0, 10] {
        stopped(Server::ours(&binary, &talk)?, readers).await?;
    }
    Ok(())
}

async fn runs(servers: [Server; 2]) -> Result<()> {
    let order = json!({ "kwargs": { "scenario": "chain", "n": 0, "size": SMALL } });
    let load = async |server: &Server, each: u64| {
        let connection = async |_| {
            for _ in 0..each {
                let handler = server.post("/workflows/bench/run", &order).await?;
                ensure!(handler["result"]["value"]["result"] == 3, "wrong result: {handler}");
            }
            Ok(())
        };
        try_join_all((0..CONNECTIONS).map(connection)).await.map(drop)
    };
    let mut samples: [Vec<f64>; 2] = Default::default();
    try_join_all(servers.iter().map(|server| load(server, 1))).await?;
    for _ in 0..ROUNDS {
        for ((samples, server), each) in samples.iter_mut().zip(&servers).zip(RUNS) {
            samples.push(per_second(each * CONNECTIONS, load(server, each)).await?);
        }
    }
    let [ours, peer] = samples.map(median);
    println!("serve    Stepwell {ours:.0} runs/s, llama-agents-server {peer:.1}: {:.0} times", ours / peer);
    Ok(())
}

/// Each is of a run of its own, which waits for an answer.
async fn streams(server: Server) -> Result<()> {
    let order = json!({ "kwargs": { "scenario": "ask", "n": 0, "size": SMALL } });
    let (before, mut streams) = (server.resident(), Vec::new());
    for _ in 0..STREAMS {
        let handler = server.start("bench", &order).await?;
        let mut stream = server.stream(&handler).await?;
        stream.chunk().await?.context("the stream has no question")?;
        streams.push((handler, stream));
    }
    let open = server.resident();
    let finish = async {
        for (handler, _) in &streams {
            let answer = json!({ "event": { "type": "HumanResponseEvent", "value": { "response": handler } } });
            server.post(&format!("/events/{handler}"), &answer).await?;
        }
        for (handler, stream) in streams {
            ensure!(stream.text().await?.contains(&format!(r#"{{"result":"{handler}"}}"#)), "a stream has no ending");
        }
        Ok(())
    };
    let seconds = time(finish).await?.as_secs_f64();
    println!(
        "serve    {STREAMS} open streams add {:.0} MiB, to {open:.0} MiB. Answered in turn, all end in {seconds:.2} s",
        open - before
    );
    Ok(())
}

/// Memory after long streams, each with `readers` that have stopped. One of them then reads on.
///
/// There are several in turn, because the allocator keeps what the first took whether or not anyone reads.
async fn stopped(server: Server, readers: usize) -> Result<()> {
    let (order, mut streams, mut sizes) = (json!({ "kwargs": { "turns": TURNS } }), Vec::new(), Vec::new());
    for _ in 0..LONG_STREAMS {
        let handler = server.start("talk", &order).await?;
        streams.extend(try_join_all((0..readers).map(|_| server.stream(&handler))).await?);
        while server.get(&format!("/handlers/{handler}")).await?.status() != 200 {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        sizes.push(server.resident());
    }
    if let Some(stream) = streams.pop() {
        let text = stream.text().await?;
        let numbers = text.lines().filter_map(|line| line.strip_prefix("id: ")?.parse::<usize>().ok());
        ensure!(numbers.eq(0..=TURNS * 100), "the reader has missed some");
    }
    println!(
        "serve    streams of {} MB with {readers} stopped readers each: {:.0} MiB after one, {:.0} MiB after {LONG_STREAMS}",
        TURNS / 10,
        sizes[0],
        sizes[LONG_STREAMS - 1],
    );
    Ok(())
}

pub struct Server {
    process: Child,
    url: String,
    client: Client,
    store: TempDir,
}

impl Server {
    pub fn ours(binary: &Path, workflow: &Path) -> Result<Self> {
        let mut command = Command::new(binary);
        command.env("STEPWELL_CACHE", scratch("cache")).env("STEPWELL_TOKEN", TOKEN).stderr(Stdio::null());
        Self::spawn(command.arg("serve").arg(workflow).args(["--json", "--listen", "127.0.0.1:0", "--store"]))
    }

    fn peer() -> Result<Self> {
        Self::spawn(Command::new(Python::install().program("python")).arg(root().join("tests/bench/peer_server.py")))
    }

    /// Adds the store's path. That is under the target folder, because a sync is free in memory.
    fn spawn(command: &mut Command) -> Result<Self> {
        #[expect(deprecated, reason = "nothing here is encrypted, but a client needs a provider")]
        rustls::crypto::ring::default_provider().install_default().ok();
        // The peer closes a connection that has been idle for 5 s.
        let client = Client::builder().no_proxy().pool_idle_timeout(Duration::from_secs(2)).build()?;
        let store = tempfile::tempdir_in(scratch(""))?;
        let process = command.arg(store.path().join("runs.db")).stdout(Stdio::piped()).spawn()?;
        let (mut server, mut line) = (Self { process, url: String::new(), client, store }, String::new());
        BufReader::new(server.process.stdout.as_mut().context("it has no output")?).read_line(&mut line)?;
        let said: Value = serde_json::from_str(&line).with_context(|| format!("{command:?} did not start"))?;
        server.url = said["url"].as_str().context("it gave no URL")?.into();
        Ok(server)
    }

    /// The folder of its store.
    pub fn store(&self) -> &Path {
        self.store.path()
    }

    fn resident(&self) -> f64 {
        resident_of(self.process.id())
    }

    pub async fn get(&self, path: &str) -> Result<Response> {
        Ok(self.client.get(format!("{}{path}", self.url)).bearer_auth(TOKEN).send().await?.error_for_status()?)
    }

    pub async fn post(&self, path: &str, body: &Value) -> Result<Value> {
        let response = self.client.post(format!("{}{path}", self.url)).bearer_auth(TOKEN).json(body).send().await?;
        Ok(response.error_for_status()?.json().await?)
    }

    async fn start(&self, workflow: &str, order: &Value) -> Result<String> {
        let handler = self.post(&format!("/workflows/{workflow}/run-nowait"), order).await?;
        Ok(handler["handler_id"].as_str().context("the handler has no id")?.into())
    }

    async fn stream(&self, handler: &str) -> Result<Response> {
        self.get(&format!("/events/{handler}?after_sequence=-1")).await
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).ok();
    }
}
