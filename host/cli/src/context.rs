//! What every command starts from: the engine, its store, and a workflow or a stored run.

use std::path::PathBuf;

use anyhow::{Context as _, Result};
use etcetera::BaseStrategy;
use stepwell::store::Sqlite;
use stepwell::{CompilerProcess, Engine, Limit, Limits, Open, Workflow};

#[cfg(feature = "resources")]
use stepwell_resources::add_kinds;

use crate::flags::{StoredArgs, TemporalArgs, WorkflowArgs};
use crate::terminal::Format;

#[derive(Clone)]
pub struct Context {
    pub compiler: CompilerProcess,
    pub format: Format,
    /// The store that was asked for, in place of the user's own.
    pub store: Option<PathBuf>,
    /// Where its runs are, in place of the store.
    pub temporal: Option<TemporalArgs>,
    /// These observe every engine that it makes.
    #[cfg(feature = "serve")]
    pub observers: crate::observers::Observers,
}

/// Whether a command uses the store.
#[derive(Clone, Copy, PartialEq)]
pub enum Keep {
    Nothing,
    Runs,
}

pub struct Loaded {
    pub workflow: Workflow,
    /// What the manifest and the command line give the workflow as a whole.
    pub limits: Limits,
}

impl Context {
    /// Those of `limits` that bound the host are its own.
    pub fn engine(&self, limits: impl IntoIterator<Item = (Limit, u64)>, keep: Keep) -> Result<Engine> {
        let for_host = limits.into_iter().filter(|(limit, _)| limit.is_for_host());
        let engine = for_host.fold(add_kinds(Engine::builder()), |engine, (limit, value)| engine.limit(limit, value));
        let own_store = || Some(etcetera::choose_base_strategy().ok()?.data_dir().join("stepwell/runs.db"));
        let store = self.store.clone().or_else(own_store);
        let engine = match keep {
            Keep::Runs => engine
                .store(Sqlite::open(store.context("there is no home folder to keep runs in. Give `--store PATH`")?)?),
            // The store holds other runs' data, whether or not this one goes into it.
            Keep::Nothing => store.iter().flat_map(Sqlite::files_of).fold(engine, stepwell::EngineBuilder::hide),
        };
        let shared = self.temporal.iter().filter_map(|flags| flags.shared_storage.as_deref());
        let engine =
            shared.map(|place| place.trim_start_matches("file://")).fold(engine, stepwell::EngineBuilder::hide);
        #[cfg(feature = "serve")]
        let engine = self.observers.add_to(engine);
        Ok(engine.compiler(self.compiler).build()?)
    }

    pub async fn load(&self, args: &WorkflowArgs, keep: Keep) -> Result<Loaded> {
        let (path, loading) = (std::slice::from_ref(&args.workflow), &args.loading);
        let (engine, manifest) = (loading.engine(path, self, keep)?, loading.manifest(&args.workflow)?);
        loading.prepare(path, &engine).await?;
        let limits =
            loading.limit.iter().fold(manifest.limits().clone(), |limits, &(limit, value)| limits.with(limit, value));
        Ok(Loaded { workflow: engine.load(manifest).await?, limits })
    }

    pub fn open(&self, StoredArgs { run, limit }: &StoredArgs) -> Result<Open> {
        let open = self.engine(limit.iter().copied(), Keep::Runs)?.open(run);
        Ok(limit
            .iter()
            .filter(|(limit, _)| !limit.is_for_host())
            .fold(open, |open, &(limit, value)| open.limit(limit, value)))
    }

    /// A command for the user to paste, on this store or cluster.
    pub fn command<'a>(&self, words: impl IntoIterator<Item = &'a str>) -> String {
        let unless_set =
            |variable, value: Option<String>| value.filter(|value| std::env::var(variable).as_ref() != Ok(value));
        let flags = match self.temporal.clone() {
            Some(TemporalArgs { address, namespace, task_queue, shared_storage }) => vec![
                ("temporal", address),
                ("namespace", namespace),
                ("task-queue", task_queue),
                ("shared-storage", unless_set("STEPWELL_SHARED_STORAGE", shared_storage)),
            ],
            None => vec![(
                "store",
                unless_set("STEPWELL_STORE", self.store.as_ref().map(|store| store.display().to_string())),
            )],
        };
        let flags = flags.into_iter().filter_map(|(name, value)| Some(format!("--{name}={}", value?)));
        let words = words.into_iter().map(String::from).chain(flags);
        // Single quotes read best around JSON. Whatever has one of its own is left to the library.
        let quote = |word: String| match shlex::try_quote(&word) {
            Ok(quoted) if quoted == word || word.contains('\'') => quoted.into_owned(),
            _ => format!("'{word}'"),
        };
        format!("stepwell {}", words.map(quote).collect::<Vec<_>>().join(" "))
    }
}

/// Tells a manifest that declares one of the usual kinds why this build does not have it.
#[cfg(not(feature = "resources"))]
fn add_kinds(engine: stepwell::EngineBuilder) -> stepwell::EngineBuilder {
    let lacking = |_: serde_json::Value, _: &mut stepwell::Site| {
        Err::<stepwell::Methods, _>("this build of `stepwell` lacks the feature `resources`".into())
    };
    ["files", "http", "index", "llm", "mcp", "sandbox"]
        .iter()
        .fold(engine, |engine, kind| engine.resource_kind(kind, lacking))
}
