//! A file that has been read, and its documents.

use std::fmt;

use serde_json::Value as Step;
use serde_json::value::RawValue;

use crate::bounds::MAX_LENGTH;
use crate::error::{Parsed, not_utf8};
use crate::formats::{self, Outline, Root};
use crate::scalars::quote;
use crate::tree::{Id, Tree, Value};
use crate::writer::{Writer, Written};
use crate::{Bounds, Format, Place, ReadError, Text};

/// A file's text and its documents.
pub struct File {
    text: Text,
    tree: Tree,
    parts: Vec<Part>,
}

struct Part {
    root: Root,
    data: Option<Box<RawValue>>,
    has_wide_integers: bool,
}

impl File {
    /// Decodes and parses a file. Malformed bytes are a fault unless they are in comments or the format is text.
    pub fn read(bytes: &[u8], format: Format, bounds: Bounds) -> Result<File, ReadError> {
        if bytes.len() > MAX_LENGTH {
            return Err(ReadError::TooLarge);
        }
        let mut text = Text::decode(bytes);
        if memchr::memchr(0, text.as_str().as_bytes()).is_some() {
            return Err(ReadError::NotText);
        }
        if format == Format::Yaml {
            text = text.without_inner_marks();
        }
        let mut tree = Tree::for_text(if format == Format::Text { "" } else { text.as_str() });
        let parts = parts(&text, format, bounds, &mut tree).map_err(|fault| fault.placed(&text))?;
        Ok(File { text, tree, parts })
    }

    /// The whole file's text.
    pub fn text(&self) -> &Text {
        &self.text
    }

    /// The documents in order. There is always one, and only YAML can have more.
    pub fn documents(&self) -> impl ExactSizeIterator<Item = Document<'_>> {
        (0..self.parts.len()).map(|index| self.document(index))
    }

    /// One of [`File::documents`].
    ///
    /// # Panics
    ///
    /// If there is none at `index`.
    pub fn document(&self, index: usize) -> Document<'_> {
        let end = self.parts.get(index + 1).map_or(self.text.as_str().len(), |next| next.root.start);
        Document { file: self, part: &self.parts[index], end }
    }
}

impl fmt::Debug for File {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_list().entries(self.documents().map(|document| document.data())).finish()
    }
}

fn parts(text: &Text, format: Format, bounds: Bounds, tree: &mut Tree) -> Parsed<Vec<Part>> {
    let Some(Outline { roots, comments }) = formats::read(text, format, bounds, tree)? else {
        return Ok(vec![Part { root: Root::EMPTY, data: None, has_wide_integers: false }]);
    };
    if let Some(at) = text.malformed_outside(&comments) {
        return Err(not_utf8(at));
    }
    let mut writer = Writer::new(bounds);
    let part = |root: Root| {
        let Written { json, has_wide_integers } = writer.write(tree, root.value)?;
        let data = RawValue::from_string(json).expect("the writer writes JSON");
        Ok(Part { root, data: Some(data), has_wide_integers })
    };
    roots.into_iter().map(part).collect()
}

/// One document of a file.
#[derive(Clone, Copy)]
pub struct Document<'a> {
    file: &'a File,
    part: &'a Part,
    end: usize,
}

impl<'a> Document<'a> {
    /// This document's lines of the text. Every line is in exactly one document.
    pub fn text(&self) -> &'a str {
        &self.file.text.as_str()[self.part.root.start..self.end]
    }

    /// The number in the file of the first line of [`Document::text`].
    pub fn first_line(&self) -> u32 {
        match self.part.root.start {
            0 => 1,
            start => self.file.text.place(start).line,
        }
    }

    /// Compact JSON with each key once, in the order of the source. [`Format::Text`] has none.
    pub fn data(&self) -> Option<&'a RawValue> {
        self.part.data.as_deref()
    }

    /// Whether the data has a whole number beyond ±(2⁵³ − 1), which `JSON.parse` would round. Floats do not count.
    pub fn has_wide_integers(&self) -> bool {
        self.part.has_wide_integers
    }

    /// The place of the key or list item that a path of keys and indexes leads to, or of the deepest part of the path
    /// that exists. The empty path gives the document's first content. What is inside an alias or comes from a merge key
    /// is placed where it is written, under the anchor.
    pub fn locate(&self, at: &[Step]) -> Place {
        let tree = &self.file.tree;
        let Root { at: mut offset, mut value, .. } = self.part.root;
        for step in at {
            let Some(id) = member(tree, value, step) else { break };
            (offset, value) = (tree[id].at as usize, tree[id].value);
        }
        self.file.text.place(offset)
    }
}

impl fmt::Debug for Document<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_tuple("Document").field(&self.data()).finish()
    }
}

fn member(tree: &Tree, value: Value, step: &Step) -> Option<Id> {
    let mut key = String::new();
    match (value, step) {
        (Value::Map(_), Step::String(text)) => quote(text, &mut key),
        (Value::Map(_), Step::Number(number)) => quote(&number.to_string(), &mut key),
        (Value::List(list), Step::Number(number)) => return tree.item(list, number.as_u64()?.try_into().ok()?),
        _ => return None,
    }
    tree.entry(value.chain(), &key)
}
