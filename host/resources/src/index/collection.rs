//! What the index asks of Qdrant, in the words of its REST API. Both back ends answer in those words too.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use stepwell::StepError;

/// The names of a point's vectors.
pub const WORDS: &str = "words";
pub const MEANING: &str = "meaning";
/// The one key of a point's payload that has an index.
pub const TAGS: &str = "tags";

pub enum Collection {
    #[cfg(feature = "index-embedded")]
    Embedded(super::embedded::Embedded),
    Server(super::server::Server),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    /// Changes nothing if the collection is there.
    Create {
        vectors: Value,
        sparse_vectors: Value,
    },
    Upsert {
        points: Vec<Value>,
    },
    Delete {
        filter: Value,
    },
    Query {
        query: Value,
        using: String,
        filter: Option<Value>,
        limit: usize,
        with_payload: bool,
    },
    Scroll {
        filter: Value,
        offset: Value,
        limit: usize,
        with_payload: Vec<String>,
    },
    Count {
        filter: Value,
        exact: bool,
    },
}

#[derive(Deserialize)]
pub struct Point {
    #[serde(default)]
    pub score: f64,
    pub payload: Value,
}

#[derive(Default, Deserialize)]
pub struct Page {
    pub points: Vec<Point>,
    #[serde(default)]
    pub next_page_offset: Value,
}

impl Collection {
    /// Gives nothing if the collection has not been created.
    async fn send(&self, request: Request) -> Result<Option<Value>, StepError> {
        match self {
            #[cfg(feature = "index-embedded")]
            Self::Embedded(embedded) => embedded.send(request).await,
            Self::Server(server) => server.send(request).await,
        }
    }

    async fn read<T: DeserializeOwned + Default>(&self, request: Request) -> Result<T, StepError> {
        let misfit = |error| StepError::permanent("bad-reply", format!("the reply is not Qdrant's: {error}"));
        self.send(request)
            .await?
            .map_or_else(|| Ok(T::default()), |reply| serde_json::from_value(reply).map_err(misfit))
    }

    pub async fn create(&self, dimensions: Option<usize>) -> Result<(), StepError> {
        let vectors = dimensions.map_or(json!({}), |size| json!({ MEANING: { "size": size, "distance": "Cosine" } }));
        self.send(Request::Create { vectors, sparse_vectors: json!({ WORDS: { "modifier": "idf" } }) }).await.map(drop)
    }

    pub async fn upsert(&self, points: Vec<Value>) -> Result<(), StepError> {
        let is_written = self.send(Request::Upsert { points }).await?.is_some();
        is_written.then_some(()).ok_or_else(|| StepError::retryable("unavailable", "the index has just been removed"))
    }

    pub async fn delete(&self, filter: Value) -> Result<(), StepError> {
        self.send(Request::Delete { filter }).await.map(drop)
    }

    pub async fn nearest(
        &self,
        using: &str,
        query: Value,
        filter: Option<Value>,
        limit: usize,
    ) -> Result<Vec<Point>, StepError> {
        let request = Request::Query { query, using: using.into(), filter, limit, with_payload: true };
        Ok(self.read::<Page>(request).await?.points)
    }

    /// The points from `offset` on, which is null at first, with only these keys of their payloads.
    pub async fn scroll(&self, filter: Value, offset: Value, keys: &[&str]) -> Result<Page, StepError> {
        let with_payload = keys.iter().map(|&key| key.into()).collect();
        self.read(Request::Scroll { filter, offset, limit: 4096, with_payload }).await
    }

    pub async fn count(&self, filter: Value) -> Result<u64, StepError> {
        #[derive(Default, Deserialize)]
        struct Counted {
            count: u64,
        }
        Ok(self.read::<Counted>(Request::Count { filter, exact: true }).await?.count)
    }
}
