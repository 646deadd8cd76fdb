//! A run's state: one JSON object, changed all at once or not at all.

mod change;
mod draft;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::{Map, Value};

pub use change::Change;
pub(crate) use change::Editor;
pub(crate) use draft::{Draft, Observed};

use crate::Json;
use crate::json::{OBJECT_WEIGHT, VALUE_WEIGHT};

/// Keys from the root of the state; empty for all of it.
pub type Path = Vec<String>;

#[derive(Clone, Debug, PartialEq)]
pub struct State {
    root: Value,
    weight: u64,
}

impl State {
    /// `None` unless `json` is an object.
    pub fn new(json: &Json) -> Option<Self> {
        json.parse().ok().filter(Value::is_object).map(|root| Self { weight: weight(&root), root })
    }

    pub fn get(&self, path: &[String]) -> Option<Json> {
        lookup(&self.root, path).map(Json::from)
    }

    pub fn value(&self) -> &Value {
        &self.root
    }

    /// About how much memory it takes.
    pub(crate) fn weight(&self) -> u64 {
        self.weight
    }

    /// Applies all of `changes` if they and then `check` succeed, and otherwise none.
    pub(crate) fn apply(
        &mut self,
        changes: &[(Path, Change)],
        check: impl FnOnce(&Value) -> Result<(), String>,
    ) -> Result<(), String> {
        let mut editor = Editor::new(&mut self.root);
        let applied = changes.iter().try_for_each(|(path, change)| editor.apply(path, change));
        match applied.and_then(|()| check(editor.root())) {
            Ok(()) => {
                self.weight = self.weight.saturating_add_signed(editor.growth());
                Ok(())
            }
            Err(reason) => {
                editor.undo();
                Err(reason)
            }
        }
    }
}

impl Default for State {
    fn default() -> Self {
        let root = Value::Object(Map::new());
        Self { weight: weight(&root), root }
    }
}

impl Serialize for State {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.root.serialize(serializer)
    }
}

// By way of raw text, so that the nesting of a document around it does not count against the parser's limit.
impl<'de> Deserialize<'de> for State {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::new(&Json::deserialize(deserializer)?).ok_or_else(|| de::Error::custom("the state is not an object"))
    }
}

fn lookup<'a>(root: &'a Value, path: &[String]) -> Option<&'a Value> {
    path.iter().try_fold(root, |value, key| value.as_object()?.get(key))
}

fn weight(value: &Value) -> u64 {
    VALUE_WEIGHT
        + match value {
            Value::String(text) => text.len() as u64,
            Value::Array(items) => items.iter().map(weight).sum(),
            Value::Object(fields) => OBJECT_WEIGHT + fields.iter().map(|(key, value)| field(key, value)).sum::<u64>(),
            _ => 0,
        }
}

fn field(key: &str, value: &Value) -> u64 {
    key.len() as u64 + VALUE_WEIGHT + weight(value)
}

/// A path as messages show it.
pub(crate) fn show(path: &[String]) -> String {
    if path.is_empty() { "the whole state".into() } else { format!("`{}`", crate::text::excerpt(&path.join("."), 200)) }
}
