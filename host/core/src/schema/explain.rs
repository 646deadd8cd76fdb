//! Says why a value does not fit a schema, at no more cost than finding that it does not.

use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind;
use serde_json::{Map, Value, json};

use super::cost::{Places, subschemas};
use crate::Json;
use crate::text::{excerpt, list};

/// A value in a larger payload than this is not quoted, since that would first parse it into a tree.
const LARGEST_QUOTED: u64 = 64 << 10;

/// The schema with each `anyOf` and `oneOf` inside a double `not`.
///
/// For a failed choice the validator gathers every error of every alternative, which doubles with each level of a
/// recursive value. Under `not` it only asks whether they fit. `unevaluated…` cannot see through that, so it is left out.
pub fn shield(schema: &Value) -> Value {
    rewrite(schema, &subschemas(schema))
}

fn rewrite(value: &Value, subschemas: &Places) -> Value {
    let fields = match value {
        Value::Array(items) => return items.iter().map(|item| rewrite(item, subschemas)).collect(),
        Value::Object(fields) => fields,
        _ => return value.clone(),
    };
    let mut fields: Map<_, _> = fields.iter().map(|(key, value)| (key.clone(), rewrite(value, subschemas))).collect();
    if subschemas.contains_key(&std::ptr::from_ref(value)) {
        fields.retain(|key, _| !key.starts_with("unevaluated"));
        for keyword in ["anyOf", "oneOf"] {
            let Some(choice) = fields.remove(keyword) else { continue };
            if let Value::Array(all) = fields.entry("allOf").or_insert(json!([])) {
                all.push(json!({ "not": { "not": Map::from_iter([(keyword.into(), choice)]) } }));
            }
        }
    }
    fields.into()
}

pub fn explain(error: &ValidationError, schema: &Value, payload: &Json) -> String {
    let quoted = (payload.size() <= LARGEST_QUOTED).then(|| excerpt(&error.instance().to_string(), 80));
    let quoted = quoted.unwrap_or("the value".into());
    let reason = match error.kind() {
        ValidationErrorKind::Not { schema } if schema.get("not").is_some() => {
            format!("{quoted} is in none of the allowed forms")
        }
        _ => excerpt(&error.masked_with(quoted).to_string(), 400),
    };
    match (error.instance_path().as_str().strip_prefix('/'), schema.get("properties")) {
        (Some(field), _) => format!("field `{}`: {reason}", excerpt(field, 200)),
        (None, Some(Value::Object(fields))) => format!("{reason}; its fields are {}", list(fields.keys())),
        (None, _) => reason,
    }
}
