//! JSON as shared text. A payload passes from step to step without being parsed into a tree or copied.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::Limit;

/// What one value of a parsed tree costs in memory, besides its text.
pub(crate) const VALUE_WEIGHT: u64 = 32;
/// What an object with any field costs: a node of its map.
pub(crate) const OBJECT_WEIGHT: u64 = 600;

/// Well-formed JSON text, cheap to clone. Two are equal if their texts are.
#[derive(Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Json(Arc<RawValue>);

/// The size of a JSON text's tree.
#[derive(Default)]
pub(crate) struct Shape {
    pub depth: u64,
    pub values: u64,
    /// About how much memory it takes once parsed.
    pub weight: u64,
}

impl Json {
    /// The JSON form of `value`.
    pub fn new(value: &(impl Serialize + ?Sized)) -> serde_json::Result<Self> {
        serde_json::value::to_raw_value(value).map(|raw| Self(raw.into()))
    }

    /// The text.
    pub fn as_str(&self) -> &str {
        self.0.get()
    }

    /// Reads it as a `T`, which may be a [`serde_json::Value`].
    pub fn parse<'a, T: Deserialize<'a>>(&'a self) -> serde_json::Result<T> {
        serde_json::from_str(self.as_str())
    }

    /// Whether it is an object, as a payload must be.
    pub fn is_object(&self) -> bool {
        self.as_str().starts_with('{')
    }

    pub(crate) fn size(&self) -> u64 {
        self.as_str().len() as u64
    }

    /// The limit on one value that it passes, if any, when it lies `depth` levels down.
    #[doc(hidden)]
    pub fn passes(&self, depth: u64, limit: impl Fn(Limit) -> u64) -> Option<Limit> {
        if self.size() > limit(Limit::EventSize) {
            return Some(Limit::EventSize);
        }
        limit(Limit::JsonDepth)
            .checked_sub(depth)
            .is_none_or(|room| self.is_deeper_than(room))
            .then_some(Limit::JsonDepth)
    }

    fn is_deeper_than(&self, limit: u64) -> bool {
        // Counting brackets is several times faster than telling which are inside strings.
        let count = |chunk: &[u8]| u64::from(chunk.iter().map(|byte| u8::from(byte | 0x20 == b'{')).sum::<u8>());
        self.as_str().as_bytes().chunks(128).map(count).sum::<u64>() > limit && self.shape().depth > limit
    }

    pub(crate) fn shape(&self) -> Shape {
        let (mut depth, mut objects, mut in_string) = (0, 0, false);
        let mut shape = Shape { values: 1, ..Shape::default() };
        let mut bytes = self.as_str().bytes();
        while let Some(byte) = bytes.next() {
            match byte {
                b'"' => in_string = !in_string,
                b'\\' => drop(bytes.next()),
                _ if in_string => {}
                b'{' | b'[' => {
                    depth += 1;
                    objects += u64::from(byte == b'{');
                    shape.values += 1;
                    shape.depth = shape.depth.max(depth);
                }
                b'}' | b']' => depth -= 1,
                b',' => shape.values += 1,
                _ => {}
            }
        }
        Shape { weight: self.size() + shape.values * VALUE_WEIGHT + objects * OBJECT_WEIGHT, ..shape }
    }
}

/// Reads an optional field so that `null` is a value, and only a missing field is `None`.
pub(crate) fn present<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<Json>, D::Error> {
    Json::deserialize(deserializer).map(Some)
}

impl FromStr for Json {
    type Err = serde_json::Error;

    fn from_str(text: &str) -> serde_json::Result<Self> {
        serde_json::from_str::<&RawValue>(text).map(|raw| Self(raw.to_owned().into()))
    }
}

impl From<&Value> for Json {
    fn from(value: &Value) -> Self {
        Self::new(value).expect("a value has a JSON form")
    }
}

impl From<Value> for Json {
    fn from(value: Value) -> Self {
        Self::from(&value)
    }
}

impl PartialEq for Json {
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
    }
}

impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl fmt::Debug for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brackets_inside_strings_are_not_nesting() {
        let json: Json = r#" {"a": ["[[[\"{{{", "\\"], "b": {}} "#.parse().unwrap();
        assert!(json.is_object());
        assert!(json.is_deeper_than(1));
        assert!(!json.is_deeper_than(2));
    }
}
