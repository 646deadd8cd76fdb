//! The point that says how an index was built, so that vectors of two models are never compared.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use stepwell::{ResourceCall, StepError};

use super::{Index, filter};

/// Goes up whenever a document's point changes: its terms, its tags or its keys.
const FORMAT: u32 = 1;
/// Documents have UUIDs.
const ID: u64 = 0;
/// As a cosine. One model stays above it on other hardware, or with coarser weights.
const SAME_MODEL: f32 = 0.98;

#[derive(Serialize, Deserialize)]
struct Stamp {
    format: u32,
    sample: Option<Vec<f32>>,
}

pub fn condition() -> Value {
    json!({ "has_id": [ID] })
}

fn mismatch(reason: &str) -> StepError {
    let remedy = "Give it a new `path` or `collection`, or remove the old one, and load the documents again";
    StepError::permanent("index-mismatch", format!("the index {reason}. {remedy}"))
}

impl Index {
    /// False if nothing was ever written.
    pub(super) async fn is_searchable(&self, call: &ResourceCall) -> Result<bool, StepError> {
        let Some(stamp) = self.stamp().await? else { return Ok(false) };
        let Some(embedder) = &self.embedder else { return Ok(true) };
        let name = &embedder.name;
        let built =
            stamp.sample.ok_or_else(|| mismatch(&format!("was built with no embedder, and now has `{name}`")))?;
        let now = embedder.sample(call).await?;
        if built.len() != now.len() || built.iter().zip(now).map(|(a, b)| a * b).sum::<f32>() < SAME_MODEL {
            return Err(mismatch(&format!("was built with another model than the one that `{name}` has now")));
        }
        Ok(true)
    }

    pub(super) async fn make_writable(&self, call: &ResourceCall) -> Result<(), StepError> {
        let sample = match (self.stamp().await?, &self.embedder) {
            (Some(Stamp { sample: Some(_), .. }), None) => {
                return Err(mismatch("was built with an `embedder`, and cannot be written without it"));
            }
            (Some(_), None) => return Ok(()),
            (Some(_), Some(_)) => return self.is_searchable(call).await.map(drop),
            (None, Some(embedder)) => Some(embedder.sample(call).await?.to_vec()),
            (None, None) => None,
        };
        self.collection.create(sample.as_ref().map(Vec::len)).await?;
        let stamp = Stamp { format: FORMAT, sample };
        self.collection.upsert(vec![json!({ "id": ID, "vector": {}, "payload": { "stepwell": stamp } })]).await
    }

    async fn stamp(&self) -> Result<Option<Stamp>, StepError> {
        let read = async || {
            let page = self.collection.scroll(json!({ "must": [condition()] }), Value::Null, &["stepwell"]).await;
            page.map(|mut page| page.points.pop())
        };
        let point = match read().await? {
            None if self.collection.count(filter::documents(vec![])).await? == 0 => return Ok(None),
            // Another writer may have begun in between.
            None => read().await?,
            found => found,
        };
        let foreign = || StepError::permanent("index-mismatch", "the collection is another program's. Name a new one");
        match point.and_then(|point| Stamp::deserialize(&point.payload["stepwell"]).ok()).ok_or_else(foreign)? {
            stamp if stamp.format == FORMAT => Ok(Some(stamp)),
            _ => Err(mismatch("was built by another version of Stepwell")),
        }
    }
}
