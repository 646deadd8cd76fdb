//! What a stored run is pinned to: its code, settings, step options and mount paths.
//!
//! Its grants are those that it began with and that today's manifest still gives. Its limits and its resources are today's.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use stepwell_sandbox::Digest;

use super::Loaded;
use crate::journal::{codec, damaged};
use crate::store::{Blob, Store};
use crate::{Component, Engine, Error, Limits, Manifest, Name, StateAccess, Workflow};

/// A plan's text, and then the code of each of its components.
#[derive(Clone)]
pub struct Plan {
    pub blobs: Vec<Blob>,
}

#[derive(Serialize, Deserialize)]
pub struct PlanText {
    pub manifest: Manifest,
    /// The manifest or the bare component that it was loaded from.
    pub source: Option<PathBuf>,
    pub bare: bool,
}

impl Plan {
    /// `code` is in the order of the manifest's components.
    pub fn new(manifest: &Manifest, code: Vec<Blob>) -> Result<Self, Error> {
        let failed = |error: &dyn std::fmt::Display| Error::Host(format!("the workflow cannot be stored: {error}"));
        let mut pinned = pin(manifest, code.iter().map(|code| Digest::from(code.digest).to_string()));
        let mounts = pinned.mounts.values_mut().filter_map(|mount| mount.path.as_mut());
        for path in mounts.chain(&mut pinned.source) {
            *path = std::path::absolute(&*path).map_err(|error| failed(&error))?;
        }
        let text = PlanText { source: pinned.source.clone(), bare: pinned.bare, manifest: pinned };
        let text = serde_json::to_vec(&text).map_err(|error| failed(&error))?;
        Ok(Self { blobs: [Blob::of(text)].into_iter().chain(code).collect() })
    }

    /// The plan of run `id`.
    pub async fn fetch(engine: &Engine, id: Name, digest: [u8; 32]) -> Result<Self, Error> {
        let keeper = engine.keeper()?;
        let lost = || {
            let id = id.clone();
            move |store: &dyn Store| damaged(store, &id, "its code or its manifest is missing")
        };
        let blob = async |digest: Option<[u8; 32]>| {
            let lost = lost();
            let find = move |store: &dyn Store| digest.and_then(|digest| codec::blob(store, &digest).transpose());
            keeper.ask(move |store| find(store).unwrap_or_else(|| Err(lost(store)))).await
        };
        let mut plan = Self { blobs: vec![blob(Some(digest)).await?] };
        let Ok(text) = plan.text() else {
            let lost = lost();
            return keeper.ask(move |store| Err(lost(store))).await;
        };
        for component in text.manifest.components.values() {
            let digest = component.sha256.as_deref().and_then(Digest::parse).map(Into::into);
            // An interpreter is large, and most often the one in the cache, which is far quicker to read and to check.
            let at_hand = match &component.script {
                Some(script) => super::code::interpreter(engine, script.language).await.ok(),
                None => None,
            };
            plan.blobs.push(match at_hand.filter(|own| Some(own.digest) == digest) {
                Some(own) => own,
                None => blob(digest).await?,
            });
        }
        Ok(plan)
    }

    pub fn digest(&self) -> [u8; 32] {
        self.blobs[0].digest
    }

    pub fn text(&self) -> Result<PlanText, Error> {
        serde_json::from_slice(&self.blobs[0].bytes)
            .map_err(|error| Error::Host(format!("a stored plan cannot be read: {error}")))
    }

    /// The pinned workflow, under `today`'s manifest or else under the one in its file.
    ///
    /// One that cannot run today is still loaded, so that its runs can be read, and says why it cannot.
    pub async fn load(self, engine: &Engine, today: Option<&Manifest>) -> Result<Workflow, Error> {
        let PlanText { mut manifest, source, bare } = self.text()?;
        for (component, code) in manifest.components.values_mut().zip(&self.blobs[1..]) {
            (component.bytes, component.digest) = (Some(code.bytes.clone()), Some(code.digest));
        }
        let from_file = match (today, &source) {
            (Some(_), _) => Ok(None),
            (None, _) if bare => Ok(None),
            (None, Some(file)) => {
                Manifest::open(file).map(Some).map_err(|error| format!("its manifest cannot be read: {error}"))
            }
            (None, None) => Err("its workflow was made in code, so only `Workflow::open` can take it up".into()),
        };
        if let Some(today) = today.or(from_file.as_ref().ok().and_then(Option::as_ref)) {
            narrow(&mut manifest, today);
        }
        (manifest.source, manifest.bare) = (source, bare);
        let (mut loaded, mut faults) = Loaded::new(engine, manifest).await?;
        loaded.plan = Some(self);
        loaded.open_resources(&[]).await;
        loaded.stranded = from_file.err().or_else(|| {
            loaded.open_mounts(&mut faults);
            (!faults.is_empty()).then(|| Error::Faults(faults).to_string())
        });
        Ok(Workflow(Arc::new(loaded)))
    }
}

/// `manifest` with no limits, and with each of its components' files replaced by the name of its `code`.
pub fn pin(manifest: &Manifest, code: impl Iterator<Item = String>) -> Manifest {
    let mut pinned = manifest.clone();
    pinned.limits = Limits::default();
    pinned.steps.values_mut().for_each(|step| step.limits = Limits::default());
    for (component, code) in pinned.components.values_mut().zip(code) {
        (component.path, component.build, component.limits) = Default::default();
        component.sha256 = Some(code);
    }
    pinned
}

/// The component of `today` whose grants bound those of `pinned`'s component `name`.
pub fn successor<'a>(name: &str, pinned: &Manifest, today: &'a Manifest) -> Option<&'a Component> {
    // A lone component may have been renamed, or its file: there is no other that it could be.
    let are_alone = pinned.components.len() == 1 && today.components.len() == 1;
    today.components.get(name).or(today.components.values().next().filter(|_| are_alone))
}

/// Takes from `pinned` the grants that `today` no longer gives, and gives it today's limits and resources.
pub fn narrow(pinned: &mut Manifest, today: &Manifest) {
    (pinned.limits, pinned.forced) = (today.limits.clone(), today.forced.clone());
    (pinned.resources, pinned.folder, pinned.todays_files) =
        (today.resources.clone(), today.folder.clone(), today.own_files());
    pinned
        .steps
        .iter_mut()
        .for_each(|(name, step)| step.limits = today.steps.get(name).cloned().unwrap_or_default().limits);
    let mut revoked = Vec::new();
    for (name, mount) in &mut pinned.mounts {
        let only = today.mounts.get(name).map_or(&[][..], |mount| &mount.only);
        // A mount with no patterns shows all but dot-names, so a pattern that spells one shows more than it does.
        let is_plain =
            |pattern: &String| !pattern.trim_start_matches("./").split('/').any(|part| part.starts_with('.'));
        mount.only = match (&mount.only[..], only) {
            ([], []) => continue,
            ([], patterns) | (patterns, []) => patterns.iter().filter(|pattern| is_plain(pattern)).cloned().collect(),
            (before, now) => before.iter().filter(|pattern| now.contains(pattern)).cloned().collect(),
        };
        revoked.extend(mount.only.is_empty().then(|| name.clone()));
    }
    let (was_alone, is_alone) = (pinned.components.len() == 1, today.components.len() == 1);
    let gone = Component::default().accepts([]);
    let successors: Vec<_> = pinned.components.keys().map(|name| successor(name, pinned, today)).collect();
    for (component, now) in pinned.components.values_mut().zip(successors) {
        let now = now.unwrap_or(&gone);
        let (before, grants) = (component.grants(), now.grants());
        component.mounts.retain(|mount| now.mounts.contains(mount) && !revoked.contains(mount));
        component.resources.retain(|resource| now.resources.contains(resource));
        component.could_write = before.state_access(was_alone) == StateAccess::Write;
        component.state = Some(before.state_access(was_alone).min(grants.state_access(is_alone)));
        component.limits = now.limits.clone();
        if grants.is_listed(is_alone) {
            (component.accepts, component.emits) = (Some(grants.accepts.unwrap_or_default()), grants.emits);
        }
    }
}
