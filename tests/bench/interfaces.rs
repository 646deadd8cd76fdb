//! The command and the HTTP API at a usual size and at ten times it. Work that grows with its job has a ratio near 10.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use futures_util::future::try_join_all;
use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::{Value, json};
use stepwell_tests::{guest, root, scratch};
use tempfile::TempDir;

use crate::peers::stepwell;
use crate::scenarios::SMALL;
use crate::serve::Server;

/// The usual sizes.
const CALLS: usize = 5_000;
const RUNS: usize = 2_000;
const SERVICES: usize = 2_000;
const CHUNKS: usize = 2_000;
const CONNECTIONS: usize = 50;

/// One size's folder, and the seconds that each case took at it.
struct Pass {
    binary: PathBuf,
    folder: TempDir,
    times: Vec<(String, f64)>,
}

pub async fn interfaces() -> Result<()> {
    let mut times = Vec::new();
    for scale in [1, 10] {
        let mut pass = Pass { binary: stepwell()?, folder: tempfile::tempdir_in(scratch(""))?, times: Vec::new() };
        std::fs::copy(guest("bench"), pass.path("bench.wasm"))?;
        pass.long_run(scale * CALLS).await?;
        pass.many_runs(scale * RUNS).await?;
        pass.validate(scale * SERVICES)?;
        pass.index(scale * CHUNKS)?;
        times.push(pass.times);
    }
    for ((case, usual), (_, large)) in times[0].iter().zip(&times[1]) {
        println!("interfaces {case:48} {:8.1} ms {:8.1} ms  {:4.1} times", usual * 1e3, large * 1e3, large / usual);
    }
    Ok(())
}

fn length(list: &Value) -> Result<usize> {
    Ok(list.as_array().context("that is no list")?.len())
}

impl Pass {
    async fn long_run(&mut self, n: usize) -> Result<()> {
        let server = Server::ours(&self.binary, &self.path("bench.wasm"))?;
        let order = json!({ "kwargs": { "scenario": "state", "n": n, "size": SMALL } });
        let handler = server.post("/workflows/bench/run", &order).await?;
        let run = handler["run_id"].as_str().context("the handler has no run")?;
        let (calls, store) = (handler["usage"]["calls"].as_u64().context("no calls")? as usize, server.store());

        ensure!(length(&self.json("history", store, &["history", run])?)? == calls);
        ensure!(self.json("show --at", store, &["show", run, "--at", &n.to_string()])?["at"] == n);
        ensure!(self.json("fork", store, &["fork", run, "--at", &n.to_string()])?["result"] == json!([n, SMALL]));
        ensure!(self.json("replay", store, &["replay", run])?["matched"] == calls);
        let exported = self.command("export", store, &["export", run])?;
        std::fs::write(self.path("run.json"), exported)?;
        let imported = self.json("import", &self.path("other.db"), &["import", "bench.wasm", "run.json"])?;
        ensure!(imported["result"] == json!([n, SMALL]));

        let (began, mut after, mut read) = (Instant::now(), json!(0), 0);
        while !after.is_null() {
            let mut page: Value =
                server.get(&format!("/runs/{run}/history?limit=1000&after={after}")).await?.json().await?;
            (read, after) = (read + length(&page["calls"])?, page["next"].take());
        }
        self.note("/runs/{id}/history, every page", began);
        ensure!(read == calls);
        ensure!(self.get("/runs/{id}/calls", &server, &format!("/runs/{run}/calls")).await?.lines().count() == calls);
        Ok(())
    }

    async fn many_runs(&mut self, n: usize) -> Result<()> {
        let server = Server::ours(&self.binary, &self.path("bench.wasm"))?;
        let (order, store) = (json!({ "kwargs": { "scenario": "chain", "n": 0, "size": SMALL } }), server.store());
        let connection = async |_| {
            for _ in 0..n / CONNECTIONS {
                server.post("/workflows/bench/run", &order).await?;
            }
            anyhow::Ok(())
        };
        try_join_all((0..CONNECTIONS).map(connection)).await?;

        ensure!(self.json("runs, with a status that none has", store, &["runs", "--status", "failed"])? == json!([]));
        for (path, list, count) in [
            ("/runs?limit=100", "runs", 100),
            ("/handlers", "handlers", n),
            ("/handlers?status=running", "handlers", 0),
        ] {
            let page: Value = serde_json::from_str(&self.get(path, &server, path).await?)?;
            ensure!(length(&page[list])? == count, "{path} is wrong");
        }
        ensure!(length(&self.json("prune", store, &["prune", "--older-than", "0s"])?["removed"])? == n);
        Ok(())
    }

    fn validate(&mut self, n: usize) -> Result<()> {
        let service = |n| json!({ "name": format!("web-{n}"), "port": 80 });
        std::fs::write(
            self.path("one.json"),
            format!("{:#}", json!({ "services": Vec::from_iter((0..n).map(service)) })),
        )?;
        let stream: Vec<_> = (0..n).map(|n| format!("services:\n- name: web-{n}\n  port: 80\n")).collect();
        std::fs::write(self.path("stream.yaml"), stream.join("---\n"))?;
        std::fs::copy(root().join("tests/bench/guests/check.js"), self.path("check.js"))?;
        // This compiles the interpreter, if that is still to do.
        self.output(&self.path("other.db"), &["validate", "--with", "check.js", "one.json"])?;
        for (case, file, format, mark) in [
            ("a stream of documents", "stream.yaml", "json", "\"fingerprint\""),
            ("many findings as text", "one.json", "text", "error["),
            ("many findings as SARIF", "one.json", "sarif", "\"ruleId\""),
        ] {
            let words = ["validate", "--with", "check.js", "--format", format, file];
            let said = self.command(&format!("validate, {case}"), &self.path("other.db"), &words)?;
            ensure!(said.matches(mark).count() == n, "{case}: some are missing");
        }
        Ok(())
    }

    /// Each paragraph is a chunk. A word's frequency falls with its rank, as in prose.
    fn index(&mut self, n: usize) -> Result<()> {
        let (mut random, store) = (StdRng::seed_from_u64(0), self.path("other.db"));
        std::fs::create_dir(self.path("docs"))?;
        for file in 0..n / 10 {
            let mut text = format!("file{file}");
            for place in 1..=1200 {
                let rank = 50_000_f64.powf(random.random()) as u32;
                write!(text, " w{rank}{}", if place % 120 == 0 { "\n\n" } else { "" })?;
            }
            std::fs::write(self.path(&format!("docs/{file}.md")), text)?;
        }
        let manifest = "[components.bench]\npath = 'bench.wasm'\n[resources.docs]\nkind = 'index'\npath = '.index'";
        std::fs::write(self.path("stepwell.toml"), format!("name = 'bench'\n{manifest}"))?;
        ensure!(self.json("index", &store, &["index", ".", "docs"])?["documents"] == n);
        ensure!(
            self.json("index, with nothing changed", &store, &["index", ".", "docs"])?["folders"][0]["written"] == 0
        );
        let found = self.json("index --search", &store, &["index", ".", "--search", "file7"])?;
        ensure!(found["hits"][0]["payload"]["path"] == "docs/7.md");
        Ok(())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn note(&mut self, case: &str, began: Instant) {
        self.times.push((case.into(), began.elapsed().as_secs_f64()));
    }

    /// Findings give the code 1.
    fn output(&self, store: &Path, words: &[&str]) -> Result<String> {
        let mut command = Command::new(&self.binary);
        command.env("STEPWELL_CACHE", scratch("cache")).env("STEPWELL_STORE", store).current_dir(&self.folder);
        let said = command.args(words).output()?;
        ensure!(matches!(said.status.code(), Some(0 | 1)), "{words:?}: {}", String::from_utf8_lossy(&said.stderr));
        Ok(String::from_utf8(said.stdout)?)
    }

    fn command(&mut self, case: &str, store: &Path, words: &[&str]) -> Result<String> {
        let began = Instant::now();
        self.output(store, words).inspect(|_| self.note(case, began))
    }

    fn json(&mut self, case: &str, store: &Path, words: &[&str]) -> Result<Value> {
        Ok(serde_json::from_str(&self.command(case, store, &[words, &["--json"]].concat())?)?)
    }

    async fn get(&mut self, case: &str, server: &Server, path: &str) -> Result<String> {
        let began = Instant::now();
        Ok(server.get(path).await?.text().await.inspect(|_| self.note(case, began))?)
    }
}
