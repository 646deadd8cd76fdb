//! What each method does, whichever back end has the points.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use stepwell::{ResourceCall, StepError};

use super::collection::{MEANING, Point, WORDS};
use super::document::{Document, hash};
use super::filter::{self, Filter};
use super::{Index, aside, at_most, bad_arguments, paths, words};

pub const MOST_DOCUMENTS: usize = 10_000;
const MOST_HITS: usize = 100;
const LONGEST_QUERY: usize = 64 << 10;
/// Each batch is flushed, which takes longer than indexing a hundred documents by their words.
const BATCH: usize = 4096;
/// This bounds the vectors that are in memory, and the embedding that a failure wastes.
const BATCH_TO_EMBED: usize = 128;
/// Keeps a request under a server's 32 MiB.
const BATCH_BYTES: usize = 1 << 20;
/// Qdrant's own constant. With the usual 60, being fair on both lists would beat the best match on either.
const RRF_K: f64 = 2.0;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Upsert {
    documents: Vec<Document>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Delete {
    ids: Option<Vec<String>>,
    filter: Filter,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Search {
    query: String,
    limit: Option<usize>,
    filter: Filter,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Count {
    filter: Filter,
}

/// An upsert of what belongs to a folder, as [`Holding::key`] names it.
#[derive(Serialize, Deserialize)]
pub struct Load {
    pub key: String,
    pub documents: Vec<Document>,
}

/// What the index has of one folder.
#[derive(Serialize, Deserialize)]
pub struct Holding {
    pub key: String,
    /// By id.
    pub digests: Map<String, Value>,
    /// How many documents to load at once.
    pub batch: usize,
}

impl Index {
    pub(super) async fn upsert(&self, Upsert { documents }: Upsert, call: &ResourceCall) -> Result<Value, StepError> {
        self.write(documents, None, call).await
    }

    pub(super) async fn load(&self, Load { key, documents }: Load, call: &ResourceCall) -> Result<Value, StepError> {
        self.write(documents, Some(key), call).await
    }

    fn batch(&self) -> usize {
        if self.embedder.is_some() { BATCH_TO_EMBED } else { BATCH }
    }

    async fn write(&self, all: Vec<Document>, folder: Option<String>, call: &ResourceCall) -> Result<Value, StepError> {
        at_most(MOST_DOCUMENTS, all.len(), "the number of documents")?;
        let most = self.batch();
        let batches = aside(move || batches(all, most)).await?;
        let count: usize = batches.iter().map(Vec::len).sum();
        self.make_writable(call).await?;
        for batch in batches {
            let meanings = match &self.embedder {
                Some(embedder) => embedder.embed(batch.iter().map(|each| each.text.clone()).collect(), call).await?,
                None => vec![],
            };
            let (mut meanings, folder) = (meanings.into_iter(), folder.clone());
            let point = move |document: Document| document.into_point(meanings.next(), folder.as_deref());
            self.collection.upsert(aside(|| batch.into_iter().map(point).collect()).await).await?;
        }
        Ok(json!({ "count": count }))
    }

    pub(super) async fn delete(&self, Delete { ids, filter }: Delete) -> Result<Value, StepError> {
        let mut conditions = filter::conditions(filter)?;
        if let Some(ids) = ids {
            at_most(MOST_DOCUMENTS, ids.len(), "the number of ids")?;
            if ids.is_empty() {
                return Ok(json!({}));
            }
            conditions.push(json!({ "has_id": Vec::from_iter(ids.iter().map(|id| hash(id).to_string())) }));
        }
        if conditions.is_empty() {
            return Err(bad_arguments("`delete` needs `ids`, or a `filter` with a field"));
        }
        self.collection.delete(filter::documents(conditions)).await?;
        Ok(json!({}))
    }

    pub(super) async fn count(&self, Count { filter }: Count) -> Result<Value, StepError> {
        Ok(json!({ "count": self.collection.count(filter::documents(filter::conditions(filter)?)).await? }))
    }

    pub(super) async fn search(&self, search: Search, call: &ResourceCall) -> Result<Value, StepError> {
        let (query, limit, conditions) = (search.query, search.limit.unwrap_or(5), filter::conditions(search.filter)?);
        at_most(MOST_HITS, limit, "`limit`")?;
        at_most(LONGEST_QUERY, query.len(), "the size of the query in bytes")?;
        if !self.is_searchable(call).await? || limit == 0 || query.trim().is_empty() {
            return Ok(json!({ "hits": [] }));
        }
        // The stamp has no vector, so no search needs a filter against it.
        let filter = (!conditions.is_empty()).then(|| json!({ "must": conditions }));
        let depth = if self.embedder.is_some() { limit + 20 } else { limit };
        let mut found = match words::of_query(&query) {
            Some(words) => self.collection.nearest(WORDS, words, filter.clone(), depth).await?,
            None => vec![],
        };
        if let Some(embedder) = &self.embedder {
            let meaning = embedder.embed(vec![query], call).await?.concat().into();
            found = fuse([found, self.collection.nearest(MEANING, meaning, filter, depth).await?]);
        }
        let hit = |point: &Point| {
            let (own, score) = (&point.payload, point.score);
            json!({ "id": own["id"], "text": own["text"], "score": score, "payload": own["payload"] })
        };
        Ok(json!({ "hits": Vec::from_iter(found.iter().take(limit).map(hit)) }))
    }

    pub(super) async fn loaded(&self, folder: PathBuf) -> Result<Value, StepError> {
        let home = self.home.clone();
        let key = aside(move || paths::way(&paths::real(&home), &paths::real(&folder))).await;
        let filter = filter::documents(vec![filter::any_tag(vec![filter::folder_tag(&key)])]);
        let (mut digests, mut offset) = (Map::new(), Value::Null);
        loop {
            let page = self.collection.scroll(filter.clone(), offset, &["id", "digest"]).await?;
            let entry = |own: &Value| Some((own["id"].as_str()?.into(), own["digest"].clone()));
            digests.extend(page.points.iter().filter_map(|point| entry(&point.payload)));
            offset = page.next_page_offset;
            if offset.is_null() || page.points.is_empty() {
                return Ok(json!(Holding { key, digests, batch: self.batch() }));
            }
        }
    }
}

/// Checks them all before any is written. Of two with one id, the later one counts.
fn batches(documents: Vec<Document>, most: usize) -> Result<Vec<Vec<Document>>, StepError> {
    let (mut batches, mut seen, mut bytes) = (Vec::<Vec<_>>::new(), std::collections::HashSet::new(), 0);
    for document in documents.into_iter().rev().filter(|document| seen.insert(document.id.clone())) {
        document.check()?;
        let size = json!(document).to_string().len();
        bytes += size;
        match batches.last_mut() {
            Some(batch) if batch.len() < most && bytes <= BATCH_BYTES => batch.push(document),
            _ => {
                batches.push(vec![document]);
                bytes = size;
            }
        }
    }
    Ok(batches)
}

/// Reciprocal rank fusion. A tie goes to the first list.
fn fuse(lists: [Vec<Point>; 2]) -> Vec<Point> {
    let mut fused = Vec::<Point>::new();
    for (rank, point) in lists.into_iter().flat_map(|list| list.into_iter().enumerate()) {
        let score = 1.0 / (RRF_K + rank as f64);
        match fused.iter_mut().find(|known| known.payload["id"] == point.payload["id"]) {
            Some(known) => known.score += score,
            None => fused.push(Point { score, ..point }),
        }
    }
    fused.sort_by(|a, b| b.score.total_cmp(&a.score));
    fused
}
