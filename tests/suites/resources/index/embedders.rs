//! Search by meaning, and an index's tie to the model that built it.

use insta::assert_snapshot;
use serde_json::json;
use stepwell_tests::{Llama, Reply, ScriptedLlm};

use super::{Place, one};

/// A model that gives every text the same vector.
async fn model(vector: &'static [f32]) -> ScriptedLlm {
    ScriptedLlm::start(|request| Reply::vectors(request["input"].as_array().unwrap().iter().map(|_| vector.into())))
        .await
}

pub async fn real_vectors_find_by_meaning_and_words_still_count(place: &Place) {
    let llama = Llama::embedding();
    let index = place.open_with(llama.table());
    // Each is far more than the model's 512 tokens.
    let (long, dense) = ("Knead the dough, let it rise, and bake the loaf. ".repeat(60), "{[(<>)]};".repeat(100));
    let documents = [
        ("pets", "Puppies and kittens need their vaccinations early."),
        ("cars", "Change the oil of the engine twice a year."),
        ("code", "The job stopped with ERR_QX_4471."),
        ("errors", "Error codes, failures and exceptions."),
        ("baking", &long),
        ("marks", &dense),
    ];
    index.put(&documents).await;
    assert!(place.open().find("young dog shots").await.is_empty());
    assert_eq!(index.find("young dog shots").await[0], "pets");
    assert_eq!(index.find("making bread").await[0], "baking");
    assert_eq!(index.find("ERR_QX_4471").await[0], "code");
    let first = &index.call("search", json!({ "query": "engine oil" })).await.unwrap()["hits"][0];
    assert_eq!((&first["id"], &first["score"]), (&json!("cars"), &json!(1.0)), "it is first on both lists");

    let document = json!({ "id": "trains", "text": "Railways are punctual.", "payload": { "new": true } });
    index.call("upsert", json!({ "documents": [document] })).await.unwrap();
    assert_eq!(index.ids(json!({ "query": "puppies", "filter": { "new": true } })).await, ["trains"]);
    let probe = place.open_with(llama.table()).0.probe().await.unwrap();
    assert_eq!(probe, "7 documents, searched by words and by the vectors of `llm`");
}

pub async fn an_index_is_never_used_with_another_model(place: &Place) {
    let (first, alike) = (model(&[1.0, 0.0]).await, model(&[2.0, 0.01]).await);
    place.open_with(first.table()).put(&[("a", "apple")]).await;
    for vector in [&[0.0, 1.0][..], &[1.0, 0.0, 0.0]] {
        let other = model(vector).await;
        let index = place.open_with(other.table());
        let said = "index-mismatch: the index was built with another model than the one that `llm` has now. Give it";
        assert!(index.refused("search", json!({ "query": "apple" })).await.starts_with(said));
        assert!(index.refused("upsert", one("b", "banana")).await.starts_with(said));
        assert_eq!(index.0.probe().await.unwrap_err().kind, "index-mismatch");
    }
    assert!(place.open().refused("upsert", one("b", "banana")).await.contains("cannot be written without it"));
    assert_eq!(place.open().find("apple").await, ["a"]);
    assert_eq!(place.open_with(alike.table()).find("fruit").await, ["a"]);
}

pub async fn an_index_of_words_is_never_searched_by_meaning(place: &Place) {
    place.open().put(&[("a", "apple")]).await;
    let refusal = place.open_with(model(&[1.0]).await.table()).refused("search", json!({ "query": "apple" })).await;
    assert!(
        refusal.starts_with("index-mismatch: the index was built with no embedder, and now has `llm`"),
        "{refusal}"
    );
}

#[tokio::test]
async fn a_faulty_embedder_is_named_and_nothing_is_written() {
    let place = Place::embedded();
    let said = async |replies: Vec<Reply>| {
        let llm = ScriptedLlm::replying(replies).await;
        place.open_with(llm.table()).refused("upsert", one("a", "apple")).await
    };
    assert!(said(vec![Reply::status(401)]).await.starts_with("rejected: the embedder `llm`: "));
    assert_snapshot!(said(vec![Reply::vectors([vec![0.0]])]).await, @"bad-reply: the embedder `llm` gave a vector that is zero, or has over 8192 numbers");
    assert_snapshot!(said(vec![Reply::vectors([vec![1.0]]), Reply::vectors([vec![1.0, 1.0]])]).await, @"bad-reply: the embedder `llm` gave vectors of 1 numbers, and then of 2");
    assert_eq!(place.open().count().await, 0);
}
