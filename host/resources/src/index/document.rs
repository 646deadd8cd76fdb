//! A document, and the point that stands for it.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use stepwell::StepError;
use uuid::Uuid;

use super::collection::{MEANING, TAGS, WORDS};
use super::{at_most, bad_arguments, filter, words};

const LONGEST_ID: usize = 8 << 10;
const LONGEST_TEXT: usize = 1 << 20;
const LARGEST_PAYLOAD: usize = 256 << 10;
const MOST_VALUES: usize = 4096;
/// Qdrant stores a payload of any depth, but panics when it reads one of 128 levels.
const DEEPEST_PAYLOAD: usize = 32;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Document {
    pub id: String,
    pub text: String,
    pub payload: Option<Map<String, Value>>,
}

/// Stored indexes depend on this never changing.
pub fn hash(text: &str) -> Uuid {
    Uuid::new_v5(&Uuid::NAMESPACE_OID, text.as_bytes())
}

impl Document {
    pub fn check(&self) -> Result<(), StepError> {
        at_most(LONGEST_ID, self.id.len(), "the size of an id in bytes")?;
        let of = |what| format!("{what} of the document `{}`", self.id);
        if self.text.trim().is_empty() {
            return Err(bad_arguments(of("the text") + " is blank"));
        }
        at_most(LONGEST_TEXT, self.text.len(), &of("the size in bytes of the text"))?;
        let payload = json!(self.payload);
        at_most(LARGEST_PAYLOAD, payload.to_string().len(), &of("the size in bytes of the payload"))?;
        let (depth, values) = measure(&payload);
        at_most(DEEPEST_PAYLOAD, depth, &of("the depth of the payload"))?;
        at_most(MOST_VALUES, values, &of("the number of values in the payload"))
    }

    pub fn digest(&self) -> String {
        hash(&json!([self.text, self.payload]).to_string()).to_string()
    }

    /// `folder` is the one that it was loaded from.
    pub fn into_point(self, meaning: Option<Vec<f32>>, folder: Option<&str>) -> Value {
        let mut vector = json!({ WORDS: words::of_document(&self.text) });
        if let Some(meaning) = meaning {
            vector[MEANING] = meaning.into();
        }
        let digest = folder.map(|_| self.digest());
        let payload = self.payload.unwrap_or_default();
        let tags: Vec<_> = filter::tags(&payload).into_iter().chain(folder.map(filter::folder_tag)).collect();
        let payload = json!({ "id": self.id, "text": self.text, "payload": payload, "digest": digest, TAGS: tags });
        json!({ "id": hash(&self.id).to_string(), "vector": vector, "payload": payload })
    }
}

/// Its depth, and how many plain values it holds.
fn measure(value: &Value) -> (usize, usize) {
    let add = |(deepest, all): (usize, usize), (depth, values): (usize, usize)| (deepest.max(depth + 1), all + values);
    match value {
        Value::Array(items) => items.iter().map(measure).fold((1, 0), add),
        Value::Object(fields) => fields.values().map(measure).fold((1, 0), add),
        _ => (0, 1),
    }
}
