//! Stores an exported run. The document is not trusted: it grants nothing, and brings no run but its own children.

use std::collections::{BTreeMap, VecDeque};

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use serde::Deserialize;
use stepwell_core::{Command, Happening};
use stepwell_sandbox::Digest;

use super::copy::Copy;
use super::export::{Document, Exported, FORMAT};
use crate::resource::Opened;
use crate::run::{PARENT, checked_id, id_of};
use crate::store::Blob;
use crate::workflow::{Plan, narrow, successor};
use crate::{Error, Manifest, Run, Workflow};

/// The workflows that a document's runs are pinned to.
struct Pins {
    code: Vec<Blob>,
    /// By plan, since most children share theirs.
    loaded: BTreeMap<[u8; 32], Workflow>,
}

impl Workflow {
    /// Stores an exported run of this workflow with its child runs, and opens it. It goes on only when it is told to.
    ///
    /// It keeps its own code and settings. The document grants nothing: the run gets this workflow's folders, and only
    /// those of its grants that this workflow gives. It is held to this workflow's `sha256` pins and `require` schemas.
    /// So is each child, to those of this workflow's resource that it was started through.
    pub async fn import(&self, document: &str) -> Result<Run, Error> {
        let Document { runs, code, .. } = read(document)?;
        let code = code.iter().map(|text| BASE64_STANDARD.decode(text).map(Blob::of)).collect::<Result<_, _>>();
        let mut pins = Pins { code: code.map_err(misfit)?, loaded: BTreeMap::new() };
        let mut runs = runs.into_iter();
        let root = runs.next().ok_or_else(|| misfit("it has no run"))?;
        let (id, mut others) = (root.id.clone(), runs.map(|run| (run.id.clone(), run)).collect::<BTreeMap<_, _>>());

        let (mut copies, mut left) = (Vec::new(), VecDeque::from([(root, self.clone())]));
        while let Some((Exported { id, labels, manifest, journal }, today)) = left.pop_front() {
            let pinned = pins.load(manifest, &today).await?;
            let mut copy = Copy::new(&pinned, checked_id(Some(id.clone()))?, labels)?;
            for (place, record) in journal.into_iter().enumerate() {
                if !record.fits(&pinned.0.graph) || matches!(record.what, Happening::Started { .. }) != (place == 0) {
                    return Err(misfit(format_args!("record {} does not fit its workflow", place + 1)));
                }
                for command in copy.push(record) {
                    if let Command::Invoke(call) = command
                        && call.child.is_some()
                        && let Some(mut child) = others.remove(&*id_of(&id, &call.idempotency_key))
                        && let Some(today) = child_workflow(&pinned, &call.call.resource).await?
                    {
                        child.labels.insert(PARENT.into(), id.to_string());
                        left.push_back((child, today));
                    }
                }
            }
            copies.push(copy);
        }
        Copy::store(&self.0.engine, copies).await?;
        self.open(&id).await
    }
}

fn misfit(reason: impl std::fmt::Display) -> Error {
    Error::Input(format!("this is not a whole exported run: {reason}"))
}

fn read(document: &str) -> Result<Document, Error> {
    #[derive(Deserialize)]
    struct Header {
        stepwell_run: u32,
    }
    let document = document.trim_start_matches('\u{feff}');
    let Header { stepwell_run: format } = serde_json::from_str(document).map_err(misfit)?;
    if format != FORMAT {
        return Err(Error::Input(format!("the run has format {format}, and this release reads format {FORMAT}")));
    }
    serde_json::from_str(document).map_err(misfit)
}

/// `None` if `parent` is not granted such a workflow here, and so can never reach that child.
async fn child_workflow(Workflow(parent): &Workflow, resource: &str) -> Result<Option<Workflow>, Error> {
    match parent.declared.get(resource) {
        Some(Ok(Opened::Child(child))) => Ok(Some(child.load(&parent.engine, &[]).await?.clone())),
        Some(Err(fault)) => Err(Error::Faults(vec![fault.clone()])),
        _ => Ok(None),
    }
}

impl Pins {
    /// An exported run's workflow, under the grants of `workflow`.
    async fn load(&mut self, mut manifest: Manifest, workflow: &Workflow) -> Result<Workflow, Error> {
        let (today, own_code, mut all_code) = (&workflow.0.manifest, &workflow.plan()?.blobs, Vec::new());
        if manifest.name != today.name {
            return Err(Error::Input(format!("the run is of the workflow {:?}, not `{}`", manifest.name, today.name)));
        }
        for (name, component) in &manifest.components {
            let digest = component.sha256.as_deref().and_then(Digest::parse).map(Into::into);
            let code = self.code.iter().find(|code| Some(code.digest) == digest);
            let code = code.ok_or_else(|| misfit("some of its code is missing"))?;
            let pin = successor(name, &manifest, today).and_then(|now| now.sha256.as_deref());
            // A script speaks for its run only on an interpreter that is this workflow's own.
            let script = component.script.as_ref().filter(|_| own_code.iter().any(|own| own.digest == code.digest));
            let digest = script.map_or(code.digest.into(), |script| Digest::of(script.text.as_bytes())).to_string();
            if let Some(pin) = pin.filter(|pin| !pin.trim().eq_ignore_ascii_case(&digest)) {
                return Err(Error::Input(format!(
                    "the run's component {name:?} has the SHA-256 {digest}, but is pinned to {pin} here. If you trust \
                     it, change `sha256`"
                )));
            }
            all_code.push(code.clone());
        }
        for (name, mount) in &mut manifest.mounts {
            mount.path = today.mounts.get(name).and_then(|mount| mount.path.clone());
        }
        (manifest.source, manifest.bare, manifest.require) = (today.source.clone(), today.bare, today.require.clone());
        narrow(&mut manifest, today);
        let plan = Plan::new(&manifest, all_code)?;
        let digest = plan.digest();
        if let Some(pinned) = self.loaded.get(&digest) {
            return Ok(pinned.clone());
        }
        let pinned = plan.load(&workflow.0.engine, Some(today)).await?;
        if let Some(reason) = &pinned.0.stranded {
            return Err(Error::Input(format!("the run cannot go on here: {reason}")));
        }
        Ok(self.loaded.entry(digest).or_insert(pinned).clone())
    }
}
