//! Worker processes for one workflow.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use stepwell::{Limit, Manifest};
use stepwell_temporal::Cluster;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, Command};

use super::Temporal;
use crate::Probe;
use crate::conformance::options;

/// All that a worker is told.
#[derive(Clone, Serialize, Deserialize)]
pub struct Recipe {
    address: String,
    /// Each test's own.
    prefix: String,
    pub storage: Option<PathBuf>,
    pub probe: SocketAddr,
    /// The manifest's JSON, which has no resources.
    manifest: Value,
    /// Where those are, if it has children.
    file: Option<PathBuf>,
    limits: Vec<(Limit, u64)>,
}

/// They are killed when this is dropped.
pub struct Workers {
    program: PathBuf,
    pub processes: Vec<Child>,
}

impl Recipe {
    pub async fn new(server: &Temporal, manifest: &Manifest, probe: Probe) -> Self {
        let (address, prefix) = (server.address(), format!("{:x}", rand::random::<u64>()));
        let probe = super::relay::relay(probe).await;
        Self { address, prefix, storage: None, probe, manifest: Value::Null, file: None, limits: Vec::new() }
            .with(manifest)
    }

    /// The same, for another manifest.
    pub fn with(&self, manifest: &Manifest) -> Self {
        let file = manifest.files().into_iter().find(|file| file.extension().is_some_and(|kind| kind == "toml"));
        let mut json = serde_json::to_value(manifest).unwrap();
        json.as_object_mut().unwrap().remove("limits");
        let file = file.filter(|_| manifest.resources_of("workflow").next().is_some());
        Self { manifest: json, file, limits: manifest.limits().iter().collect(), ..self.clone() }
    }

    pub fn manifest(&self) -> Manifest {
        let steps = self.manifest["steps"].as_object().into_iter().flatten();
        let with_step = |manifest: Manifest, (name, step): (_, &Value)| manifest.step(name, options(step.clone()));
        let manifest = match &self.file {
            Some(file) => steps.fold(Manifest::open(file).unwrap(), with_step),
            None => serde_json::from_value(self.manifest.clone()).unwrap(),
        };
        self.limits.iter().fold(manifest, |manifest, &(limit, value)| manifest.limit(limit, value))
    }

    pub async fn connect(&self) -> Cluster {
        let cluster = Cluster::builder().address(&self.address).namespace("default").task_queue(&self.prefix);
        let storage = self.storage.iter().map(|folder| folder.to_str().unwrap());
        storage.fold(cluster, |cluster, folder| cluster.shared_storage(folder)).connect().await.unwrap()
    }
}

impl Workers {
    /// `program` is the binary `temporal-worker`.
    pub async fn start(program: impl AsRef<Path>, recipe: &Recipe, count: usize) -> Self {
        let mut workers = Self { program: program.as_ref().into(), processes: Vec::new() };
        for _ in 0..count {
            workers.add(recipe).await;
        }
        workers
    }

    pub async fn add(&mut self, recipe: &Recipe) {
        let mut command = Command::new(&self.program);
        command.env("STEPWELL_CACHE", crate::scratch("cache")).kill_on_drop(true);
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        ask(&mut process, &serde_json::to_string(recipe).unwrap()).await;
        self.processes.push(process);
    }

    /// With no warning.
    pub async fn kill(&mut self, place: usize) {
        self.processes.remove(place).kill().await.unwrap();
    }

    /// How many instances each has.
    pub async fn instances(&mut self) -> Vec<u64> {
        let mut counts = Vec::new();
        for process in &mut self.processes {
            counts.push(ask(process, "").await.parse().unwrap());
        }
        counts
    }
}

async fn ask(process: &mut Child, line: &str) -> String {
    process.stdin.as_mut().unwrap().write_all(format!("{line}\n").as_bytes()).await.unwrap();
    BufReader::new(process.stdout.as_mut().unwrap()).lines().next_line().await.unwrap().expect("the worker has ended")
}
