//! What the conformance suite needs of a way of hosting runs.

#![expect(async_fn_in_trait, reason = "tests await these in place, and never send the futures")]

use std::marker::PhantomData;
use std::num::NonZeroUsize;
use std::path::Path;

use futures_util::StreamExt;
use serde_json::Value;
use stepwell::store::Sqlite;
use stepwell::{Answer, Engine, EngineBuilder, Entry, Error, Manifest, Methods, Report, Run, Workflow};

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

/// Where the embedded engine keeps its runs.
pub trait Keeping {
    /// Gives `engine` its store, if it is to have one. `folder` is new, and lasts as long as the test.
    fn keep(engine: EngineBuilder, folder: &Path) -> EngineBuilder;
}

pub struct InMemory;

impl Keeping for InMemory {
    fn keep(engine: EngineBuilder, _: &Path) -> EngineBuilder {
        engine
    }
}

impl Keeping for Sqlite {
    fn keep(engine: EngineBuilder, folder: &Path) -> EngineBuilder {
        engine.store(Self::open(folder).unwrap())
    }
}

/// The engine in the test's own process.
pub struct Embedded<K> {
    engine: Engine,
    workflow: Workflow,
    keeping: PhantomData<K>,
}

impl<K: Keeping> Hosting for Embedded<K> {
    type Run = Run;

    async fn load(setup: Setup) -> Result<Self, Error> {
        let engine = setup.max_runs.into_iter().fold(crate::engine(), EngineBuilder::max_runs);
        let folder = tempfile::tempdir().unwrap();
        let engine = K::keep(engine, folder.path()).resource("probe", setup.probe);
        // A run may outlive this, so the engine holds the folder.
        let holder =
            Methods::new().on("folder", move |()| std::future::ready(Ok::<_, String>(folder.path().to_owned())));
        let engine = engine.resource("folder", holder).build()?;
        Ok(Self { workflow: engine.load(setup.manifest).await?, engine, keeping: PhantomData })
    }

    async fn start(&self, input: Value, state: Value) -> Result<Run, Error> {
        self.workflow.start(input).state(state).await
    }

    async fn quiet(&self) {
        while self.engine.instances() > 0 {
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
        Run::state(self).await.unwrap()
    }

    async fn stream(&self) -> Vec<Entry> {
        self.events_from(0).into_stream().collect().await
    }
}
