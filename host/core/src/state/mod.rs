//! A run's state: one JSON object, changed all at once or not at all.

mod change;
mod draft;
mod exact;
mod touched;

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::{Map, Value};

pub use change::Change;
pub(crate) use change::Editor;
pub(crate) use draft::{Draft, Observed};
pub use exact::check_exact;
pub(crate) use touched::Touched;

use crate::Json;
use crate::derived::Derived;
use crate::json::{OBJECT_WEIGHT, VALUE_WEIGHT};
use crate::schema::Schema;

/// Keys from the root of the state; empty for all of it.
pub type Path = Vec<String>;

#[derive(Clone, Debug, PartialEq)]
pub struct State {
    root: Value,
    weight: u64,
    /// Whether it is known to fit its schemas, so that a commit need only check what it changes.
    fits: Derived<bool>,
}

impl State {
    /// `None` unless `json` is an object.
    pub fn new(json: &Json) -> Option<Self> {
        json.parse().ok().filter(Value::is_object).map(|root| Self {
            weight: weight(&root),
            root,
            fits: Derived(false),
        })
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

    /// Applies all of `changes` if they succeed and the result fits `schemas`, and otherwise none.
    pub(crate) fn apply(&mut self, changes: &[(Path, Change)], schemas: &[Schema]) -> Result<(), String> {
        let mut editor = Editor::new(&mut self.root);
        let applied = editor.apply(changes);
        let weight = self.weight.saturating_add_signed(editor.growth());
        let still_fits = |schema: &Schema| self.fits.0 && schema.still_fits(editor.root(), weight, &editor.touched());
        match applied.and_then(|()| check(editor.root(), schemas.iter().filter(|schema| !still_fits(schema)))) {
            Ok(()) => {
                (self.weight, self.fits) = (weight, Derived(true));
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
        Self { weight: weight(&root), root, fits: Derived(false) }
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

/// Checks a whole state.
pub(crate) fn check<'a>(state: &Value, schemas: impl IntoIterator<Item = &'a Schema>) -> Result<(), String> {
    let mut text = None;
    let checked = schemas.into_iter().try_for_each(|schema| schema.fit(text.get_or_insert_with(|| state.into())));
    checked.map_err(|reason| format!("the state would not fit its schema: {reason}"))
}

/// The entries at `path` and under it.
fn below<'a, T>(map: &'a BTreeMap<Path, T>, path: &'a [String]) -> impl Iterator<Item = (&'a Path, &'a T)> {
    use std::ops::Bound::{Included, Unbounded};
    map.range::<[String], _>((Included(path), Unbounded)).take_while(move |(key, _)| key.starts_with(path))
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
