//! What the conformance suite needs of a way of hosting runs.

#![expect(async_fn_in_trait, reason = "tests await these in place, and never send the futures")]

use std::num::NonZeroUsize;

use futures_util::StreamExt;
use serde_json::Value;
use stepwell::{Answer, Engine, EngineBuilder, Entry, Error, Manifest, Report, Run, Workflow};

use crate::Probe;

pub struct Setup {
    pub manifest: Manifest,
    /// To be offered as the resource `probe`.
    pub probe: Probe,
    pub max_runs: Option<NonZeroUsize>,
}

/// One workflow, loaded somewhere.
pub trait Hosting: Sized {
    type Run: HostedRun;

    async fn load(setup: Setup) -> Result<Self, Error>;
    async fn start(&self, input: Value, state: Value) -> Result<Self::Run, Error>;
    /// Waits until no guest is running.
    async fn quiet(&self);
}

/// As the methods of [`Run`].
pub trait HostedRun {
    async fn finish(&self) -> Report;
    async fn idle(&self) -> Report;
    async fn send(&self, answer: Answer) -> Result<(), Error>;
    async fn cancel(&self);
    async fn state(&self) -> Value;
    /// The whole stream, once the run has ended.
    async fn stream(&self) -> Vec<Entry>;
}

/// The embedded engine, with no store.
pub struct InMemory(Engine, Workflow);

impl Hosting for InMemory {
    type Run = Run;

    async fn load(setup: Setup) -> Result<Self, Error> {
        let engine = setup.max_runs.into_iter().fold(crate::engine(), EngineBuilder::max_runs);
        let engine = engine.resource("probe", setup.probe).build()?;
        Ok(Self(engine.clone(), engine.load(setup.manifest).await?))
    }

    async fn start(&self, input: Value, state: Value) -> Result<Run, Error> {
        self.1.start(input).state(state).await
    }

    async fn quiet(&self) {
        while self.0.instances() > 0 {
            tokio::task::yield_now().await;
        }
    }
}

impl HostedRun for Run {
    async fn finish(&self) -> Report {
        Run::finish(self).await.unwrap()
    }

    async fn idle(&self) -> Report {
        Run::idle(self).await.unwrap()
    }

    async fn send(&self, answer: Answer) -> Result<(), Error> {
        Run::send(self, answer).await
    }

    async fn cancel(&self) {
        Run::cancel(self).await.unwrap();
    }

    async fn state(&self) -> Value {
        Run::state(self)
    }

    async fn stream(&self) -> Vec<Entry> {
        self.events_from(0).into_stream().collect().await
    }
}
