//! The `index` kind. The tests of `contract` run on both back ends.

mod contract;
mod embedded;
mod embedders;
mod server;

use serde_json::{Value, json};
use stepwell::{Engine, Lent, Manifest, ResourceCall, StepError};
use tempfile::TempDir;

/// Where an index is kept.
struct Place {
    table: Value,
    /// Empty at first. An embedded index is its `index`.
    folder: TempDir,
}

struct Index(Lent);

impl Place {
    fn embedded() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { table: json!({ "kind": "index", "path": folder.path().join("index") }), folder }
    }

    fn manifest(&self, more: Value) -> Manifest {
        Manifest::new("search").resource("docs", self.table.clone()).resource("docs", more)
    }

    /// On an engine of its own, as another load would be.
    fn open(&self) -> Index {
        Index::of(&stepwell_tests::engine().build().unwrap(), &self.manifest(json!({})))
    }

    fn open_with(&self, llm: Value) -> Index {
        let manifest = self.manifest(json!({ "embedder": "llm" })).resource("llm", llm);
        Index::of(&stepwell_tests::engine().build().unwrap(), &manifest)
    }
}

impl Index {
    fn of(engine: &Engine, manifest: &Manifest) -> Self {
        Self(engine.resource(manifest, "docs").unwrap())
    }

    async fn call(&self, method: &str, arguments: Value) -> Result<Value, StepError> {
        self.0.call(ResourceCall::new(method, arguments)).await.map(|result| result.parse().unwrap())
    }

    /// The error, as `kind: message`.
    async fn refused(&self, method: &str, arguments: Value) -> String {
        let error = self.call(method, arguments).await.unwrap_err();
        format!("{}: {}", error.kind, error.message)
    }

    async fn put(&self, documents: &[(&str, &str)]) {
        let documents = Vec::from_iter(documents.iter().map(|(id, text)| json!({ "id": id, "text": text })));
        self.call("upsert", json!({ "documents": documents })).await.unwrap();
    }

    async fn ids(&self, search: Value) -> Vec<String> {
        let found = self.call("search", search).await.unwrap();
        found["hits"].as_array().unwrap().iter().map(|hit| hit["id"].as_str().unwrap().into()).collect()
    }

    async fn find(&self, query: &str) -> Vec<String> {
        self.ids(json!({ "query": query })).await
    }

    async fn count(&self) -> Value {
        self.call("count", json!({})).await.unwrap()["count"].take()
    }
}

fn one(id: &str, text: &str) -> Value {
    json!({ "documents": [{ "id": id, "text": text }] })
}

macro_rules! on_both {
    ($($file:ident::$test:ident,)*) => {
        mod in_a_folder {$(
            #[tokio::test]
            async fn $test() {
                super::$file::$test(&super::Place::embedded()).await;
            }
        )*}

        mod on_a_server {$(
            #[tokio::test]
            async fn $test() {
                super::$file::$test(&super::server::place()).await;
            }
        )*}
    };
}

on_both! {
    contract::an_index_that_was_never_written_is_empty,
    contract::an_id_is_any_string_and_names_one_document,
    contract::rare_words_and_whole_identifiers_count_most,
    contract::words_are_found_in_other_forms_and_scripts,
    contract::what_was_deleted_does_not_upset_the_ranking,
    contract::filters_hold_for_search_count_and_delete,
    contract::bad_arguments_are_refused_and_nothing_is_written,
    contract::what_is_just_within_the_limits_is_taken,
    contract::loading_again_follows_the_folder_and_leaves_the_rest,
    embedders::real_vectors_find_by_meaning_and_words_still_count,
    embedders::an_index_is_never_used_with_another_model,
    embedders::an_index_of_words_is_never_searched_by_meaning,
}
