//! From a step's filter to Qdrant's.
//!
//! Qdrant is quick only on fields that have an index, and nobody declares which fields steps will filter by. So each
//! value of a payload becomes a tag, and equality is a look-up in the one index of tags.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use stepwell::StepError;

use super::collection::TAGS;
use super::document::hash;
use super::{at_most, bad_arguments, stamp};

const MOST_FIELDS: usize = 32;
const MOST_VALUES: usize = 1024;
const LONGEST_FIELD: usize = 256;

pub type Filter = Option<Map<String, Value>>;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Range {
    gt: Option<f64>,
    gte: Option<f64>,
    lt: Option<f64>,
    lte: Option<f64>,
}

/// Qdrant's filter for the documents that meet all of `conditions`.
pub fn documents(conditions: Vec<Value>) -> Value {
    json!({ "must": conditions, "must_not": [stamp::condition()] })
}

pub fn conditions(filter: Filter) -> Result<Vec<Value>, StepError> {
    let filter = filter.unwrap_or_default();
    at_most(MOST_FIELDS, filter.len(), "the number of fields in the filter")?;
    filter.iter().map(|(field, wanted)| condition(field, wanted)).collect()
}

fn condition(field: &str, wanted: &Value) -> Result<Value, StepError> {
    at_most(LONGEST_FIELD, field.len(), "the size in bytes of a field's name")?;
    let misfit = || {
        let forms = "a plain value, a list of those, or numbers under `gt`, `gte`, `lt` and `lte`";
        bad_arguments(format!("the filter on `{field}` must be {forms}"))
    };
    let values = match wanted {
        Value::Object(bounds) => {
            let range = Range::deserialize(wanted).ok().filter(|_| bounds.values().any(Value::is_number));
            return Ok(json!({ "key": path(field)?, "range": range.ok_or_else(misfit)? }));
        }
        Value::Array(values) => &values[..],
        value => std::slice::from_ref(value),
    };
    at_most(MOST_VALUES, values.len(), &format!("the number of values for `{field}`"))?;
    if values.iter().any(|value| value.is_array() || value.is_object()) {
        return Err(misfit());
    }
    Ok(any_tag(values.iter().map(|value| tag(field, value)).collect()))
}

fn path(field: &str) -> Result<String, StepError> {
    if field.contains(['"', '\\']) || field.split('.').any(str::is_empty) {
        return Err(bad_arguments(format!("a range cannot be on `{field}`: it has `\"`, `\\` or an empty part")));
    }
    Ok(format!("payload.\"{}\"", field.replace('.', "\".\"")))
}

pub fn any_tag(tags: Vec<String>) -> Value {
    json!({ "key": TAGS, "match": { "any": tags } })
}

pub fn folder_tag(folder: &str) -> String {
    hash(&json!([folder]).to_string()).simple().to_string()
}

fn tag(field: &str, value: &Value) -> String {
    // Some languages write 3 as 3.0.
    let whole = value.as_f64().filter(|number| value.is_f64() && number.fract() == 0.0 && number.abs() < 9e15);
    let pair = whole.map_or_else(|| json!([field, value]), |number| json!([field, number as i64]));
    hash(&pair.to_string()).simple().to_string()
}

pub fn tags(payload: &Map<String, Value>) -> Vec<String> {
    fn add(field: &str, value: &Value, tags: &mut Vec<String>) {
        match value {
            // No filter can name it.
            _ if field.len() > LONGEST_FIELD => {}
            Value::Object(fields) => fields.iter().for_each(|(key, value)| add(&format!("{field}.{key}"), value, tags)),
            Value::Array(items) => items.iter().for_each(|item| add(field, item, tags)),
            value => tags.push(tag(field, value)),
        }
    }
    let mut tags = Vec::new();
    payload.iter().for_each(|(field, value)| add(field, value, &mut tags));
    tags
}
