//! Qdrant's engine, and what a server would do around it.
//!
//! The engine logs each write, but never replays or trims that log, and flushes only when it is told to. So a write is
//! kept in a file until it has been flushed, and whoever finds that file makes the write again.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use qdrant_edge::{
    Condition, CountRequest, CreateIndex, EdgeConfig, EdgeShard, FieldIndexOperations, Filter, NamedQuery,
    OperationError, PayloadSchemaType, PointId, PointInsertOperations, PointOperations, PointStructPersisted,
    QueryEnum, QueryRequest, Record, ScoringQuery, ScrollRequest, UpdateOperation, VectorInternal, VectorPersisted,
    VectorStructPersisted, WalOptions,
};
use serde::Deserialize;
use serde_json::{Value, from_value, json};

use super::Failure;
use crate::index::collection::{Request, TAGS};

const UNFINISHED: &str = "stepwell-unfinished.json";

pub struct Shard(EdgeShard);

impl Shard {
    /// Gives nothing if there is none, and `request` does not create one.
    pub fn open(folder: &Path, request: &Request) -> Result<Option<Self>, Failure> {
        let config = match request {
            _ if folder.join("edge_config.json").exists() => None,
            Request::Create { vectors, sparse_vectors } => {
                let mut config: EdgeConfig =
                    from_value(json!({ "vectors": vectors, "sparse_vectors": sparse_vectors }))?;
                // What is on disk is mapped, so opening does not read it.
                config.sparse_vectors.values_mut().for_each(|vectors| vectors.on_disk = Some(true));
                config.vectors.values_mut().for_each(|vectors| vectors.on_disk = Some(true));
                config.wal_options = Some(WalOptions { segment_capacity: 1 << 20, ..WalOptions::default() });
                // In kB. What has no index yet is given one in memory at each opening.
                config.optimizers.indexing_threshold = Some(4000);
                config.optimizers.default_segment_number = Some(8);
                Some(config)
            }
            _ => return Ok(None),
        };
        trim_log(&folder.join("wal"))?;
        Ok(Some(Self(EdgeShard::load(folder, config)?)))
    }

    /// Finishes the write that was cut off, if one was.
    pub fn recover(&self) -> Result<(), Failure> {
        let unfinished = match fs::read(self.unfinished()) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            read => read?,
        };
        fs::remove_dir_all(self.0.path().join("temp_segments")).ok();
        self.index_tags()?;
        // If the file itself was cut off, the write had not begun.
        if let Ok(request) = serde_json::from_slice(&unfinished) {
            self.apply(&request)?;
        }
        self.drop_copies()?;
        self.settle()
    }

    pub fn answer(&self, request: &Request) -> Result<Value, Failure> {
        match request {
            Request::Create { .. } | Request::Upsert { .. } | Request::Delete { .. } => {
                self.note(request)?;
                self.apply(request)?;
                self.settle().map(|()| Value::Null)
            }
            Request::Query { query, using, filter, limit, with_payload } => {
                let vector = VectorInternal::from(VectorPersisted::deserialize(query)?);
                let found = self.0.query(QueryRequest {
                    prefetches: vec![],
                    query: Some(ScoringQuery::Vector(QueryEnum::Nearest(NamedQuery::new(vector, using)))),
                    filter: filter.clone().map(from_value).transpose()?,
                    score_threshold: None,
                    limit: *limit,
                    offset: 0,
                    params: None,
                    with_vector: false.into(),
                    with_payload: (*with_payload).into(),
                })?;
                let points = found.iter().map(|point| json!({ "score": point.score, "payload": point.payload }));
                Ok(json!({ "points": Vec::from_iter(points) }))
            }
            Request::Scroll { .. } => {
                let (found, next) = self.0.scroll(from_value(json!(request)["scroll"].take())?)?;
                let points = found.iter().map(|point| json!({ "payload": point.payload }));
                Ok(json!({ "points": Vec::from_iter(points), "next_page_offset": next }))
            }
            Request::Count { .. } => Ok(json!({ "count": self.0.count(from_value(json!(request)["count"].take())?)? })),
        }
    }

    fn note(&self, request: &Request) -> Result<(), Failure> {
        let mut file = File::create(self.unfinished())?;
        file.write_all(&serde_json::to_vec(request)?)?;
        Ok(file.sync_data()?)
    }

    fn apply(&self, request: &Request) -> Result<(), Failure> {
        let applied = operation(request).and_then(|operation| Ok(self.0.update(operation)?));
        let may_pass = |failure: &Failure| {
            matches!(
                failure.downcast_ref(),
                Some(OperationError::ServiceError { .. } | OperationError::OutOfMemory { .. })
            )
        };
        if applied.as_ref().is_err_and(|failure| !may_pass(failure)) {
            // It would be refused again at each opening.
            fs::write(self.unfinished(), "")?;
        }
        applied.map(|()| self.0.flush())
    }

    fn settle(&self) -> Result<(), Failure> {
        if self.0.optimize()? {
            self.index_tags()?;
        }
        Ok(fs::remove_file(self.unfinished())?)
    }

    /// The engine indexes the segments that it has, and not always those that it adds later.
    fn index_tags(&self) -> Result<(), Failure> {
        self.0.update(tags_index()?)?;
        self.0.flush();
        Ok(())
    }

    /// Optimising adds a segment and then removes those that it was made of, so a kill can leave points twice.
    fn drop_copies(&self) -> Result<(), Failure> {
        let has_copies = |ids: &[PointId]| {
            let filter = Filter::new_must(Condition::HasId(ids.iter().copied().collect()));
            self.0.count(CountRequest { filter: Some(filter), exact: true }).map(|count| count > ids.len())
        };
        let mut offset = None;
        loop {
            let page =
                ScrollRequest { offset, limit: Some(1024), with_payload: Some(false.into()), ..Default::default() };
            let (points, next) = self.0.scroll(page)?;
            let mut ids = Vec::from_iter(points.iter().map(|point| point.id));
            if has_copies(&ids)? {
                ids.retain(|&id| has_copies(&[id]).unwrap_or(true));
                self.rewrite(ids)?;
            }
            offset = next;
            if offset.is_none() {
                return Ok(());
            }
        }
    }

    /// Only a deletion takes copies of one version away. An upsert would change them all.
    fn rewrite(&self, ids: Vec<PointId>) -> Result<(), Failure> {
        let point = |Record { id, vector, payload, .. }| json!({ "id": id, "vector": vector.map_or(json!({}), |v| json!(VectorStructPersisted::from(v))), "payload": payload });
        let newest = self.0.retrieve(&ids, Some(true.into()), Some(true.into()))?;
        let request = Request::Upsert { points: newest.into_iter().map(point).collect() };
        self.note(&request)?;
        self.0.update(UpdateOperation::PointOperation(PointOperations::DeletePoints { ids }))?;
        self.apply(&request)
    }

    fn unfinished(&self) -> PathBuf {
        self.0.path().join(UNFINISHED)
    }
}

fn operation(request: &Request) -> Result<UpdateOperation, Failure> {
    Ok(UpdateOperation::PointOperation(match request {
        Request::Upsert { points } => {
            let points = points.iter().map(PointStructPersisted::deserialize).collect::<Result<_, _>>()?;
            PointOperations::UpsertPoints(PointInsertOperations::PointsList(points))
        }
        Request::Delete { filter } => PointOperations::DeletePointsByFilter(Filter::deserialize(filter)?),
        // Opening has done the rest of creating it.
        _ => return tags_index(),
    }))
}

fn tags_index() -> Result<UpdateOperation, Failure> {
    let index =
        CreateIndex { field_name: from_value(TAGS.into())?, field_schema: Some(PayloadSchemaType::Keyword.into()) };
    Ok(UpdateOperation::FieldIndexOperation(FieldIndexOperations::CreateIndex(index)))
}

/// Keeps the last closed file, from which the engine numbers its writes. The oldest go first, since it refuses a gap.
fn trim_log(log: &Path) -> std::io::Result<()> {
    let number = |entry: fs::DirEntry| entry.file_name().to_str()?.strip_prefix("closed-")?.parse::<u64>().ok();
    let mut closed: Vec<_> = fs::read_dir(log).into_iter().flatten().flatten().filter_map(number).collect();
    closed.sort_unstable();
    closed.pop();
    closed.iter().try_for_each(|number| fs::remove_file(log.join(format!("closed-{number}"))))
}
