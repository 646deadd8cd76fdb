//! Runs on a real Temporal server, with two worker processes.

mod faults;
mod restarts;
mod sizes;

use serde_json::{Value, json};
use stepwell::{Answer, Entry, Error, Manifest, Report, Workflow};
use stepwell_temporal::{Cluster, Run};
use stepwell_tests::Probe;
use stepwell_tests::conformance::{HostedRun, Hosting, Setup};
use stepwell_tests::temporal::{Recipe, Temporal, Workers};
use tokio::sync::Mutex;

const WORKER: &str = env!("CARGO_BIN_EXE_temporal-worker");

stepwell_tests::conformance_suite!(without max_runs, Team);

/// One workflow, as a client and two workers have it.
#[derive(Clone)]
struct Team {
    recipe: Recipe,
    cluster: Cluster,
    workflow: Workflow,
    workers: std::sync::Arc<Mutex<Workers>>,
}

/// A run keeps its workers.
struct Held(Run, #[expect(dead_code, reason = "only held")] Team);

impl Team {
    async fn new(manifest: Manifest, probe: &Probe) -> Self {
        Self::on(Recipe::new(Temporal::shared(), &manifest, probe.clone()).await, manifest, 2).await.unwrap()
    }

    async fn on(recipe: Recipe, manifest: Manifest, workers: usize) -> Result<Self, Error> {
        let workflow = stepwell_tests::engine().build()?.load(manifest).await?;
        let workers = Mutex::new(Workers::start(WORKER, &recipe, workers).await).into();
        Ok(Self { cluster: recipe.connect().await, recipe, workflow, workers })
    }

    async fn begin(&self, input: Value) -> Held {
        self.start(input, json!({})).await.unwrap()
    }

    /// Kills every worker, and starts two with this recipe.
    async fn replace(&self, recipe: &Recipe) {
        let mut workers = self.workers.lock().await;
        while !workers.processes.is_empty() {
            workers.kill(0).await;
        }
        *workers = Workers::start(WORKER, recipe, 2).await;
    }

    async fn restart(&self) {
        self.replace(&self.recipe).await;
    }
}

impl Hosting for Team {
    type Run = Held;

    async fn load(Setup { manifest, probe, .. }: Setup) -> Result<Self, Error> {
        Self::on(Recipe::new(Temporal::shared(), &manifest, probe).await, manifest, 2).await
    }

    async fn start(&self, input: Value, state: Value) -> Result<Held, Error> {
        Ok(Held(self.cluster.start(self.workflow.start(input).state(state)).await?, self.clone()))
    }

    async fn quiet(&self) {
        while self.workers.lock().await.instances().await.iter().any(|&instances| instances > 0) {
            tokio::time::sleep(std::time::Duration::from_millis(20)).await;
        }
    }
}

impl HostedRun for Held {
    async fn finish(&self) -> Report {
        self.0.finish().await.unwrap()
    }

    async fn idle(&self) -> Report {
        self.0.idle().await.unwrap()
    }

    async fn send(&self, answer: Answer) -> Result<(), Error> {
        self.0.send(answer).await
    }

    async fn cancel(&self) {
        self.0.cancel().await.unwrap();
    }

    async fn state(&self) -> Value {
        self.0.state().await.unwrap()
    }

    async fn stream(&self) -> Vec<Entry> {
        let (mut events, mut entries) = (self.0.events_from(0), Vec::new());
        while let Some(entry) = events.next().await.unwrap() {
            entries.push(entry);
        }
        entries
    }
}

/// A test that fails rather than hangs.
macro_rules! tests {
    ($(async fn $name:ident() $body:block)+) => {$(
        #[tokio::test(flavor = "multi_thread")]
        async fn $name() {
            stepwell_tests::conformance::patiently(async $body).await;
        }
    )+};
}
use tests;
