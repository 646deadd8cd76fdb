//! One call of `embed`, in as many requests as it takes.

use std::collections::BTreeMap;

use futures_util::{StreamExt, stream};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use stepwell::{Json, ResourceCall, StepError, Tokens};

use super::endpoint::Endpoint;
use super::failure::{Failure, bad_reply, too_large};
use super::reply::Usage;

/// Of text in one request. OpenAI takes 300,000 tokens, and a token is at least a byte.
const BATCH_BYTES: usize = 256 << 10;
/// Room for a vector of 16,384 numbers, each written in full on an indented line.
const REPLY_BYTES_PER_TEXT: u64 = 512 << 10;

pub struct Embedder {
    pub model: String,
    pub batch: usize,
    pub options: BTreeMap<String, Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Request {
    texts: Vec<String>,
}

#[derive(Deserialize)]
struct Response {
    data: Vec<Row>,
    model: Option<Value>,
    usage: Option<Usage>,
}

#[derive(Deserialize)]
struct Row {
    index: Option<usize>,
    embedding: Vec<f32>,
}

#[derive(Default, Serialize)]
struct Embedded {
    vectors: Vec<Json>,
    usage: Tokens,
}

impl Embedder {
    pub async fn call(&self, endpoint: &Endpoint, call: &ResourceCall) -> Result<Json, StepError> {
        super::attributes::operation(call, "embeddings", &self.model, endpoint);
        let Request { texts } = call.parse()?;
        let batches = self.batches(&texts);
        let ask = |place: usize| {
            let batch = batches[place];
            endpoint.persist(move || self.attempt(endpoint, call, batch))
        };
        let mut replies = stream::iter(0..batches.len()).map(ask).buffered(endpoint.concurrency).boxed();
        let (mut result, mut size, mut dimensions) = (Embedded::default(), 0, None);
        while let Some(reply) = replies.next().await {
            let (vectors, tokens) = reply?;
            result.usage += tokens;
            for vector in vectors {
                let (first, this) = (*dimensions.get_or_insert(vector.len()), vector.len());
                if first != this {
                    return Err(bad_reply(format!("one vector has {first} dimensions, and another {this}")));
                }
                let vector = Json::new(&vector).expect("they are numbers");
                size += vector.as_str().len() as u64 + 1;
                result.vectors.push(vector);
            }
            // Going by the vectors so far, so as not to pay for many more that cannot be returned.
            if size > call.result_size || size / result.vectors.len() as u64 * texts.len() as u64 > 2 * call.result_size
            {
                return Err(too_large(call.result_size));
            }
        }
        Ok(Json::new(&result).expect("it has only string keys"))
    }

    fn batches<'a>(&self, mut texts: &'a [String]) -> Vec<&'a [String]> {
        let mut batches = Vec::new();
        while !texts.is_empty() {
            let mut bytes = 0;
            let fitting = texts.iter().take(self.batch).take_while(|text| {
                bytes += text.len();
                bytes <= BATCH_BYTES
            });
            let (batch, rest) = texts.split_at(fitting.count().max(1));
            batches.push(batch);
            texts = rest;
        }
        batches
    }

    async fn attempt(
        &self,
        endpoint: &Endpoint,
        call: &ResourceCall,
        texts: &[String],
    ) -> Result<(Vec<Vec<f32>>, Tokens), Failure> {
        let mut body = self.options.clone();
        body.extend([("model".into(), json!(self.model)), ("input".into(), json!(texts))]);
        let response = endpoint.post("embeddings", &body).await?;
        let body = endpoint.read(response, texts.len() as u64 * REPLY_BYTES_PER_TEXT).await?;
        let Response { data, model, usage } = endpoint.parse(&body)?;
        call.attribute("gen_ai.response.model", model.filter(Value::is_string));
        let tokens = Tokens::new(usage.and_then(|usage| usage.prompt_tokens).unwrap_or(0), 0);
        call.count(tokens);

        if data.len() != texts.len() {
            return Err(bad_reply(format!("the server gave {} vectors for {} texts", data.len(), texts.len())).into());
        }
        let vectors: BTreeMap<_, _> =
            data.into_iter().enumerate().map(|(place, row)| (row.index.unwrap_or(place), row.embedding)).collect();
        if !vectors.keys().copied().eq(0..texts.len()) {
            return Err(bad_reply("the vectors' indexes are not those of the texts").into());
        }
        if vectors.values().any(|vector| vector.is_empty() || !vector.iter().all(|number| number.is_finite())) {
            return Err(bad_reply("a vector is empty, or has a number that is out of range").into());
        }
        Ok((vectors.into_values().collect(), tokens))
    }
}
