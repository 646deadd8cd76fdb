//! Loads workflows into one engine, as the flags say.

use std::path::PathBuf;

use anyhow::Result;
use stepwell::{Engine, Manifest};

use crate::context::{Context, Keep};
use crate::flags::Loading;

impl Loading {
    /// The host's limits are those of the manifests, in order, and then the flags'.
    pub fn engine(&self, workflows: &[PathBuf], context: &Context, keep: Keep) -> Result<Engine> {
        let manifests = workflows.iter().map(Manifest::open).collect::<Result<Vec<_>, _>>()?;
        for (name, folder) in &self.mount {
            let mut tried = manifests.iter().map(|manifest| manifest.clone().remount(name, folder));
            tried.clone().find(Result::is_ok).or_else(|| tried.next()).transpose()?;
        }
        context.engine(manifests.iter().flat_map(|manifest| manifest.limits().iter()).chain(self.limit.clone()), keep)
    }

    /// Builds what the workflows need before they can be loaded.
    pub async fn prepare(&self, workflows: &[PathBuf], engine: &Engine) -> Result<()> {
        let manifests = workflows.iter().map(Manifest::open).collect::<Result<Vec<_>, _>>()?;
        crate::commands::prepare(engine, &manifests, self.build).await
    }

    #[cfg(feature = "serve")]
    pub async fn catalog(&self, workflows: &[PathBuf], engine: &Engine) -> Result<stepwell_server::Catalog> {
        self.prepare(workflows, engine).await?;
        let source = |path: &PathBuf| {
            let (path, flags) = (path.clone(), self.clone());
            move || flags.manifest(&path)
        };
        Ok(stepwell_server::Catalog::load(engine, workflows.iter().map(source).collect::<Vec<_>>()).await?)
    }

    pub fn manifest(&self, path: &PathBuf) -> Result<Manifest, stepwell::Error> {
        let remount = |manifest: Manifest, (name, folder): &(String, String)| {
            manifest.clone().remount(name, folder).unwrap_or(manifest)
        };
        let manifest = self.mount.iter().fold(Manifest::open(path)?, remount);
        Ok(self.limit.iter().fold(manifest, |manifest, &(limit, value)| manifest.force_limit(limit, value)))
    }
}
