//! A whole run as one JSON document.

use std::collections::BTreeMap;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};
use stepwell_core::Record;
use stepwell_sandbox::Digest;

use super::copy::Copy;
use crate::store::Blob;
use crate::workflow::Plan;
use crate::{Error, Manifest, Name, Run, Workflow};

/// Goes up with the store's format.
const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Document {
    stepwell_run: u32,
    id: Name,
    labels: BTreeMap<String, String>,
    manifest: Manifest,
    /// Each component of the manifest, in base64.
    code: Vec<String>,
    journal: Vec<Record>,
}

impl Run {
    /// The run so far as one JSON document: its journal, its manifest and its code. This needs a store.
    pub async fn export(&self) -> Result<String, Error> {
        let (plan, mut fold, mut journal) = (self.driver.workflow.plan()?, self.driver.fold()?, Vec::new());
        self.driver.flush().await?;
        while let Some(record) = fold.next().await? {
            journal.push(record);
        }
        let code = plan.blobs[1..].iter().map(|blob| BASE64_STANDARD.encode(&blob.bytes)).collect();
        let (id, labels, manifest) = (self.driver.id.clone(), self.labels(), plan.text()?.manifest);
        let document = Document { stepwell_run: FORMAT, id, labels, manifest, code, journal };
        serde_json::to_string(&document).map_err(|error| Error::Host(format!("the run cannot be exported: {error}")))
    }
}

impl Workflow {
    /// Stores an exported run of this workflow, and opens it. It goes on only when it is told to.
    ///
    /// It keeps its own code and settings. The document grants nothing: the run gets this workflow's folders, and only
    /// those of its grants that this workflow gives. It is held to this workflow's `sha256` pins and `require` schemas.
    pub async fn import(&self, document: &str) -> Result<Run, Error> {
        #[derive(Deserialize)]
        struct Header {
            stepwell_run: u32,
        }
        let misfit =
            |reason: &dyn std::fmt::Display| Error::Input(format!("this is not a whole exported run: {reason}"));
        let document = document.trim_start_matches('\u{feff}');
        let Header { stepwell_run: format } = serde_json::from_str(document).map_err(|error| misfit(&error))?;
        if format != FORMAT {
            return Err(Error::Input(format!("the run has format {format}, and this release reads format {FORMAT}")));
        }
        let Document { id, labels, mut manifest, code, journal, .. } =
            serde_json::from_str(document).map_err(|e| misfit(&e))?;
        if manifest.name != self.name() {
            return Err(Error::Input(format!("the run is of the workflow {:?}, not `{}`", manifest.name, self.name())));
        }
        if code.len() != manifest.components.len() {
            return Err(misfit(&"some of its code is missing"));
        }
        let code = code.iter().map(|text| BASE64_STANDARD.decode(text).map(Blob::of)).collect::<Result<Vec<_>, _>>();
        let (code, today) = (code.map_err(|error| misfit(&error))?, &self.0.manifest);
        let own_code = &self.plan()?.blobs;
        for ((name, component), code) in manifest.components.iter().zip(&code) {
            let pin = crate::workflow::successor(name, &manifest, today).and_then(|now| now.sha256.as_deref());
            // A script speaks for its run only on an interpreter that is this workflow's own.
            let script = component.script.as_ref().filter(|_| own_code.iter().any(|own| own.digest == code.digest));
            let digest = script.map_or(code.digest.into(), |script| Digest::of(script.text.as_bytes())).to_string();
            if let Some(pin) = pin.filter(|pin| !pin.trim().eq_ignore_ascii_case(&digest)) {
                return Err(Error::Input(format!(
                    "the run's component {name:?} has the SHA-256 {digest}, but is pinned to {pin} here. If you trust \
                     it, change `sha256`"
                )));
            }
        }
        manifest
            .mounts
            .iter_mut()
            .for_each(|(name, mount)| mount.path = today.mounts.get(name).and_then(|m| m.path.clone()));
        (manifest.source, manifest.bare, manifest.require) = (today.source.clone(), today.bare, today.require.clone());
        crate::workflow::narrow(&mut manifest, today);
        let pinned = Plan::new(&manifest, code)?.load(&self.0.engine, Some(today)).await?;
        if let Some(reason) = &pinned.0.stranded {
            return Err(Error::Input(format!("the run cannot go on here: {reason}")));
        }

        let mut copy = Copy::new(&pinned, crate::run::checked_id(Some(id))?, labels)?;
        for (place, record) in journal.into_iter().enumerate() {
            if !record.fits(&pinned.0.graph)
                || matches!(record.what, stepwell_core::Happening::Started { .. }) != (place == 0)
            {
                return Err(misfit(&format!("record {} does not fit its workflow", place + 1)));
            }
            copy.push(record);
        }
        let id = copy.store().await?;
        self.open(&id).await
    }
}
