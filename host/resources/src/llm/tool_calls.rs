//! Tool calls, from the fragments in which a stream has them.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use stepwell::StepError;

use super::failure::bad_reply;

/// About what a call's field names take in the result.
const OVERHEAD: usize = 40;

#[derive(Deserialize)]
pub struct Fragment {
    index: Option<i64>,
    id: Option<String>,
    function: Option<Function>,
}

#[derive(Default, Deserialize)]
struct Function {
    name: Option<String>,
    arguments: Option<Value>,
}

#[derive(Serialize)]
pub struct ToolCall {
    id: String,
    pub name: String,
    arguments: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

struct Partial {
    id: String,
    name: String,
    arguments: String,
}

#[derive(Default)]
pub struct Fragments {
    calls: Vec<Partial>,
    /// The place in `calls` of the latest call with each index.
    places: BTreeMap<Option<i64>, usize>,
    size: usize,
}

impl Fragments {
    pub fn size(&self) -> usize {
        self.size
    }

    pub fn add(&mut self, Fragment { index, id, function }: Fragment) {
        let Function { name, arguments } = function.unwrap_or_default();
        let arguments = match arguments {
            Some(Value::String(text)) => text,
            other => other.map(|value| value.to_string()).unwrap_or_default(),
        };
        let next = Partial { id: id.unwrap_or_default(), name: name.unwrap_or_default(), arguments };
        self.size += next.id.len() + next.name.len() + next.arguments.len();
        match self.places.get(&index).map(|&place| &mut self.calls[place]).filter(|call| !call.is_ended_by(&next)) {
            Some(call) => {
                call.arguments += &next.arguments;
                for (field, value) in [(&mut call.id, next.id), (&mut call.name, next.name)] {
                    if field.is_empty() {
                        *field = value;
                    }
                }
            }
            None => {
                self.size += OVERHEAD;
                self.places.insert(index, self.calls.len());
                self.calls.push(next);
            }
        }
    }

    /// Each call has a name, and an id that no other has.
    pub fn finish(self) -> Result<Vec<ToolCall>, StepError> {
        let mut ids = BTreeSet::new();
        let finish = |Partial { mut id, name, arguments }| {
            if name.is_empty() {
                return Err(bad_reply("the reply has a tool call with no name"));
            }
            while id.is_empty() || !ids.insert(id.clone()) {
                id = format!("call_{:016x}", rand::random::<u64>());
            }
            let (arguments, error) = match serde_json::from_str(&arguments) {
                Ok(object @ Value::Object(_)) => (object, None),
                _ if arguments.trim().is_empty() => (json!({}), None),
                Ok(_) => (arguments.into(), Some("the arguments are not a JSON object".into())),
                Err(error) => (arguments.into(), Some(format!("the arguments are not JSON: {error}"))),
            };
            Ok(ToolCall { id, name, arguments, error })
        };
        self.calls.into_iter().map(finish).collect()
    }
}

impl Partial {
    /// Some servers give every call the same index, or none. Others repeat the name in each fragment.
    fn is_ended_by(&self, next: &Self) -> bool {
        let has_other_id = !self.id.is_empty() && !next.id.is_empty() && self.id != next.id;
        let begins_anew = || {
            next.arguments.starts_with('{')
                && self.arguments.ends_with('}')
                && serde_json::from_str::<serde::de::IgnoredAny>(&self.arguments).is_ok()
        };
        !self.name.is_empty() && !next.name.is_empty() && (has_other_id || self.name != next.name || begins_anew())
    }
}
