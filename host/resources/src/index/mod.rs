//! The `index` kind: search over documents, in Qdrant. [`Folder`] loads files into one.

mod chunks;
mod collection;
mod document;
#[cfg(feature = "index-embedded")]
mod embedded;
mod embedder;
mod filter;
mod folder;
mod methods;
mod paths;
mod server;
mod stamp;
mod words;

use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;
use stepwell::{Json, OpenError, Resource, ResourceCall, Setting, Site, StepError};

use self::collection::Collection;
use self::embedder::Embedder;
pub use self::folder::{Folder, LoadError, Loaded, Skipped};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Table {
    path: Option<Setting>,
    wait: Option<serde_json::Value>,
    url: Option<Setting>,
    key: Option<Setting>,
    collection: Option<Setting>,
    embedder: Option<Setting>,
    embed_size: Option<usize>,
}

pub(crate) struct Index {
    collection: Collection,
    embedder: Option<Embedder>,
    /// Loaded folders are known by their way from here, so that a project can move.
    home: PathBuf,
}

pub(crate) fn open(table: Table, site: &mut Site) -> Result<Index, OpenError> {
    let (collection, home) = match &table {
        Table { path: Some(path), url: None, key: None, collection: None, wait, .. } => {
            let folder = site.path(site.text(path)?);
            (embedded(folder.clone(), wait.clone())?, folder)
        }
        Table { url: Some(url), collection: Some(name), key, path: None, wait: None, .. } => {
            let key = key.as_ref().map(|key| site.secret(key)).transpose()?;
            (Collection::Server(server::Server::new(&site.text(url)?, key, &site.text(name)?)?), site.path("."))
        }
        _ => {
            return Err("give either `path` (and perhaps `wait`), or `url` and `collection` (and perhaps `key`)".into());
        }
    };
    let name = table.embedder.map(|name| site.text(&name)).transpose()?.filter(|name| !name.is_empty());
    let embedder = name.map(|name| Embedder::new(site.resource(&name)?, name, table.embed_size)).transpose()?;
    Ok(Index { collection, embedder, home })
}

#[cfg(feature = "index-embedded")]
fn embedded(folder: PathBuf, wait: Option<serde_json::Value>) -> Result<Collection, OpenError> {
    let wait = crate::quantity::quantity("wait", wait, stepwell::Limit::Timeout, 60_000)?;
    Ok(Collection::Embedded(embedded::Embedded::new(folder, Duration::from_millis(wait))))
}

#[cfg(not(feature = "index-embedded"))]
fn embedded(_: PathBuf, _: Option<serde_json::Value>) -> Result<Collection, OpenError> {
    Err("`path` needs a host that was built with the feature `index-embedded`; this one needs a server's `url`".into())
}

impl Resource for Index {
    async fn call(&self, call: ResourceCall) -> Result<Json, StepError> {
        let is_from_host = call.step.is_empty();
        let result = match &*call.method {
            "upsert" => self.upsert(call.parse()?, &call).await,
            "delete" => self.delete(call.parse()?).await,
            "search" => self.search(call.parse()?, &call).await,
            "count" => self.count(call.parse()?).await,
            "load" if is_from_host => self.load(call.parse()?, &call).await,
            "loaded" if is_from_host => self.loaded(call.parse()?).await,
            _ => Err(call.unknown_method(["count", "delete", "search", "upsert"])),
        };
        result.map(Json::from)
    }

    /// A write may have to embed its documents, and then to rebuild a part of the index.
    fn timeout(&self) -> Duration {
        Duration::from_secs(600)
    }

    async fn probe(&self) -> Result<String, StepError> {
        self.is_searchable(&ResourceCall::new("probe", serde_json::json!({}))).await?;
        let count = self.collection.count(filter::documents(vec![])).await?;
        let by = self.embedder.as_ref().map(|embedder| format!(" and by the vectors of `{}`", embedder.name));
        let plural = if count == 1 { "" } else { "s" };
        Ok(format!("{count} document{plural}, searched by words{}", by.unwrap_or_default()))
    }
}

fn bad_arguments(reason: impl Into<String>) -> StepError {
    StepError::permanent("bad-arguments", reason.into())
}

fn at_most(most: usize, given: usize, what: &str) -> Result<(), StepError> {
    if given > most { Err(bad_arguments(format!("{what} is {given}; the most is {most}"))) } else { Ok(()) }
}

/// Keeps work that grows with its input off the runtime's threads.
async fn aside<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(tokio::task::JoinError::try_into_panic) {
        Ok(done) => done,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and is about to drop this task too.
        Err(Err(_)) => std::future::pending().await,
    }
}
