//! The client of a search index.

use std::ops::{Bound, RangeBounds};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::Line;
use crate::private::Result;

/// Search over documents. See [`Context::index`](crate::Context::index).
#[derive(Debug)]
pub struct Index<'a>(pub(super) Line<'a>);

impl Index<'_> {
    /// The best matches for a query or a [`Search`], the best first.
    pub fn search(&mut self, search: impl Into<Search>) -> Result<Vec<Hit>> {
        self.0.field("search", search.into(), "hits")
    }

    /// Adds documents, in place of any with the same ids, and gives their number.
    pub fn upsert(&mut self, documents: impl IntoIterator<Item = Document>) -> Result<u64> {
        self.0.field("upsert", json!({ "documents": Vec::from_iter(documents) }), "count")
    }

    /// Deletes the documents with these ids.
    pub fn delete(&mut self, ids: impl IntoIterator<Item = impl Into<String>>) -> Result<()> {
        self.0.tell("delete", json!({ "ids": ids.into_iter().map(Into::into).collect::<Vec<String>>() }))
    }

    /// Deletes the documents that match.
    pub fn delete_matching(&mut self, filter: Filter) -> Result<()> {
        self.0.tell("delete", json!({ "filter": filter }))
    }

    /// How many documents match. `Filter::new()` counts them all.
    pub fn count(&mut self, filter: Filter) -> Result<u64> {
        self.0.field("count", if filter.is_empty() { json!({}) } else { json!({ "filter": filter }) }, "count")
    }
}

/// A query with its options. A string converts into one.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[must_use]
pub struct Search {
    query: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    limit: Option<usize>,
    #[serde(skip_serializing_if = "Filter::is_empty")]
    filter: Filter,
}

impl Search {
    /// A search of all the documents.
    pub fn new(query: impl Into<String>) -> Self {
        Self { query: query.into(), limit: None, filter: Filter::new() }
    }

    /// The most hits. Defaults to 5.
    pub fn limit(self, hits: usize) -> Self {
        Self { limit: Some(hits), ..self }
    }

    /// Adds a condition, as [`Filter::is`] does.
    pub fn filter(self, field: impl Into<String>, value: impl Into<Value>) -> Self {
        self.matching(Filter::new().is(field, value))
    }

    /// Adds each condition of a filter.
    pub fn matching(mut self, filter: Filter) -> Self {
        self.filter.0.extend(filter.0);
        self
    }
}

impl From<&str> for Search {
    fn from(query: &str) -> Self {
        Self::new(query)
    }
}

impl From<String> for Search {
    fn from(query: String) -> Self {
        Self::new(query)
    }
}

/// Conditions on a payload, all of which must hold. A field has one: a later one takes the place of an earlier.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[must_use]
pub struct Filter(Map<String, Value>);

impl Filter {
    /// One that every document matches.
    pub fn new() -> Self {
        Self::default()
    }

    /// The field has this value or, given a list, any of them.
    pub fn is(mut self, field: impl Into<String>, value: impl Into<Value>) -> Self {
        self.0.insert(field.into(), value.into());
        self
    }

    /// The field is a number in a range, such as `2020..` or `0.5..=1.0`.
    pub fn within<N: Copy + Into<Value>>(self, field: impl Into<String>, range: impl RangeBounds<N>) -> Self {
        let ends = [(range.start_bound(), "gte", "gt"), (range.end_bound(), "lte", "lt")];
        let bounds = ends.into_iter().filter_map(|(bound, included, excluded)| match bound {
            Bound::Included(&number) => Some((included, number)),
            Bound::Excluded(&number) => Some((excluded, number)),
            Bound::Unbounded => None,
        });
        self.is(field, bounds.collect::<Value>())
    }

    fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// A text to be found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[must_use]
#[non_exhaustive]
pub struct Document {
    /// Any string that stays the same for this document.
    pub id: String,
    /// What is searched.
    pub text: String,
    /// What filters see.
    #[serde(default)]
    pub payload: Map<String, Value>,
}

impl Document {
    /// One with an empty payload.
    pub fn new(id: impl Into<String>, text: impl Into<String>) -> Self {
        Self { id: id.into(), text: text.into(), payload: Map::new() }
    }

    /// Adds a field to the payload.
    pub fn with(mut self, field: impl Into<String>, value: impl Into<Value>) -> Self {
        self.payload.insert(field.into(), value.into());
        self
    }
}

/// A document that was found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Hit {
    /// The document's.
    pub id: String,
    /// The document's.
    pub text: String,
    /// Higher is better. It means nothing outside its search.
    pub score: f64,
    /// The document's, so `hit.payload["path"]` is null if it has no such field.
    #[serde(default)]
    pub payload: Value,
}
