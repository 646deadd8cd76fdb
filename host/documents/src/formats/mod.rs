//! One reader for each format.

mod hcl;
mod json;
mod toml;
mod yaml;

use std::ops::Range;

use crate::error::Parsed;
use crate::tree::{Tree, Value};
use crate::{Bounds, Format, Text};

/// A document's data.
#[derive(Clone, Copy)]
pub(crate) struct Root {
    /// The offset of its part of the text.
    pub start: usize,
    /// The offset of its first content.
    pub at: usize,
    pub value: Value,
}

impl Root {
    pub const EMPTY: Self = Self { start: 0, at: 0, value: Value::NULL };
}

/// What a reader found, besides the nodes that it added to the tree.
pub(crate) struct Outline {
    /// At least one.
    pub roots: Vec<Root>,
    /// In order. A reader may leave them out if the text is well formed.
    pub comments: Vec<Range<usize>>,
}

impl Outline {
    fn single(at: usize, value: Value, comments: Vec<Range<usize>>) -> Self {
        Self { roots: vec![Root { start: 0, at, value }], comments }
    }
}

/// Gives nothing for a format that has no data.
pub(crate) fn read(text: &Text, format: Format, bounds: Bounds, tree: &mut Tree) -> Parsed<Option<Outline>> {
    let outline = match format {
        Format::Json => json::read(text.as_str(), json::Dialect::Strict, tree),
        Format::Jsonc => json::read(text.as_str(), json::Dialect::Comments, tree),
        Format::Yaml => yaml::read(text, bounds, tree),
        Format::Toml => toml::read(text.as_str(), tree),
        Format::Hcl => hcl::read(text.as_str(), tree),
        Format::Text => return Ok(None),
    };
    outline.map(Some)
}
