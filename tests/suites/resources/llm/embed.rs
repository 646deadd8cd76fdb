use super::*;

#[tokio::test]
async fn texts_go_in_batches_and_their_vectors_come_back_in_order() {
    let mut is_first = true;
    let server = ScriptedLlm::start(move |body| {
        let lengths =
            body["input"].as_array().unwrap().iter().map(|text| vec![text.as_str().unwrap().len() as f32, 0.1]);
        if std::mem::take(&mut is_first) { Reply::status(429) } else { Reply::vectors(lengths) }
    });
    let server = server.await;
    let keys = json!({ "embedding_batch": 3, "embedding_options": { "dimensions": 2 } });
    let llm = try_open(with(server.table(), keys)).unwrap();
    let lengths = [1, 2, 3, 4, 200_000, 300_000, 7];
    let reply = call(&llm, "embed", json!({ "texts": lengths.map(|length| "x".repeat(length)) })).await.unwrap();
    let vectors = lengths.map(|length| [length as f64, 0.1]);
    assert_eq!(reply, json!({ "vectors": vectors, "usage": { "input": 7, "output": 0 } }));
    assert_eq!(call(&llm, "embed", json!({ "texts": [] })).await.unwrap()["vectors"], json!([]));

    let requests = server.requests();
    let mut sizes: Vec<_> = requests[1..].iter().map(|body| body["input"].as_array().unwrap().len()).collect();
    sizes.sort_unstable();
    assert_eq!((sizes, &requests[0]["dimensions"]), (vec![1, 1, 2, 3], &json!(2)));
}

#[tokio::test]
async fn vectors_that_do_not_match_the_texts_are_an_error() {
    let rows = |rows: [(u32, f64); 2]| {
        Reply::body(
            200,
            json!({ "data": rows.map(|(index, number)| json!({ "index": index, "embedding": [number] })) }),
        )
    };
    for (reply, part) in [
        (Reply::vectors([vec![1.0]]), "1 vectors for 2 texts"),
        (Reply::vectors([vec![1.0], vec![1.0, 2.0]]), "1 dimensions, and another 2"),
        (Reply::vectors([vec![], vec![]]), "empty"),
        (Reply::vectors([vec![1.0], vec![f32::NAN]]), "not in OpenAI's format"),
        (rows([(0, 1.0), (0, 1.0)]), "indexes"),
        (rows([(1, 1.0), (2, 1.0)]), "indexes"),
        (rows([(0, 1.0), (1, 1e300)]), ""),
    ] {
        let (_server, llm) = scripted([reply], json!({})).await;
        assert_error(&call(&llm, "embed", json!({ "texts": ["a", "b"] })).await.unwrap_err(), "bad-reply", part);
    }
}

#[tokio::test]
async fn more_texts_than_a_result_can_hold_are_refused_after_the_first_batch() {
    let keys = json!({ "embedding_batch": 1, "concurrency": 1, "model": "" });
    let (server, llm) = scripted([Reply::vectors([vec![0.5; 1000]])], keys).await;
    assert_error(&call(&llm, "embed", json!({ "texts": vec!["a"; 20_000] })).await.unwrap_err(), "too-large", "16 MiB");
    assert_eq!(server.requests().len(), 1);
    assert_error(&chat(&llm, json!({})).await.unwrap_err(), "not-configured", "`chat` needs `model`");
}
