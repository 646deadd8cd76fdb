//! A whole run as one JSON document.

use std::collections::{BTreeMap, VecDeque};

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};
use stepwell_core::Record;

use crate::journal::Fold;
use crate::run::children_of;
use crate::store::Query;
use crate::workflow::Plan;
use crate::{Error, Manifest, Name, Run};

/// Goes up with the store's format.
pub const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Document {
    pub stepwell_run: u32,
    /// The run, and then its descendants. They are not nested, because the parser allows only so many levels.
    pub runs: Vec<Exported>,
    /// Each component once, in base64. A manifest names it by its `sha256`.
    pub code: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Exported {
    pub id: Name,
    pub labels: BTreeMap<String, String>,
    pub manifest: Manifest,
    pub journal: Vec<Record>,
}

impl Run {
    /// The run so far as one JSON document: its journal, its manifest and its code, and those of its child runs. This
    /// needs a store.
    pub async fn export(&self) -> Result<String, Error> {
        let (workflow, keeper) = (&self.driver.workflow, self.driver.keeper()?);
        let (engine, own) = (&workflow.0.engine, workflow.plan()?);
        let mut plans = BTreeMap::from([(own.digest(), own.clone())]);
        let (mut runs, mut left) = (Vec::new(), VecDeque::from([self.info().await?]));
        // A child is read after its parent, so it is never behind what that knows of it.
        while let Some(run) = left.pop_front() {
            // Nothing is applied, so the graph does not matter.
            let (mut fold, mut journal) = (Fold::new(keeper, &workflow.0.graph, &run.id), Vec::new());
            while let Some(record) = fold.next().await? {
                journal.push(record);
            }
            let plan = match plans.get(&run.plan) {
                Some(plan) => plan.clone(),
                None => Plan::fetch(engine, run.id.clone(), run.plan).await?,
            };
            let manifest = plans.entry(run.plan).or_insert(plan).text()?.manifest;
            left.extend(engine.runs(Query::default().prefix(children_of(&run.id))).await?.into_iter().rev());
            runs.push(Exported { id: run.id, labels: run.labels, manifest, journal });
        }
        let code: BTreeMap<_, _> =
            plans.values().flat_map(|plan| &plan.blobs[1..]).map(|code| (code.digest, &code.bytes)).collect();
        let code = code.into_values().map(|bytes| BASE64_STANDARD.encode(bytes)).collect();
        serde_json::to_string(&Document { stepwell_run: FORMAT, runs, code })
            .map_err(|error| Error::Host(format!("the run cannot be exported: {error}")))
    }
}
