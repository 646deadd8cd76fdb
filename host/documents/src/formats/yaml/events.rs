//! Builds documents from the parser's events.

use std::borrow::Cow;

use granit_parser::{Event, ScalarStyle, Span, Tag};

use super::merge::{self, Allowance};
use super::{offset, repair, schema};
use crate::Bounds;
use crate::error::{Parsed, syntax};
use crate::formats::Root;
use crate::scalars::Scalar;
use crate::tree::{Node, Tree, Value};
use crate::writer::Writer;

pub(super) struct Reader<'a> {
    text: &'a str,
    tree: &'a mut Tree,
    open: Vec<Open>,
    /// By the parser's number for each. A collection's is missing until it is closed.
    anchors: Vec<Option<Anchor>>,
    roots: Vec<Root>,
    /// Where the text of the document that is being read, or comes next, is known to start.
    start: Option<usize>,
    allowance: Allowance,
    /// For the keys that are collections.
    key_writer: Writer,
}

/// A collection whose end is still to come.
pub(super) struct Open {
    at: usize,
    pub value: Value,
    anchor: usize,
    /// The key whose value comes next, with its offset.
    key: Option<(usize, Key)>,
    pub has_merged: bool,
}

#[derive(Clone, Copy)]
enum Key {
    Text(Scalar),
    Merge,
}

#[derive(Clone, Copy)]
struct Anchor {
    value: Value,
    /// What a scalar is as a key.
    key: Option<Key>,
}

impl<'a> Reader<'a> {
    pub fn new(text: &'a str, bounds: Bounds, tree: &'a mut Tree) -> Self {
        let allowance = Allowance::new(text, bounds);
        let key_writer = Writer::new(Bounds { size: allowance.bytes(), ..bounds });
        let (open, anchors, roots) = Default::default();
        Self { text, tree, open, anchors, roots, start: None, allowance, key_writer }
    }

    pub fn into_roots(mut self) -> Vec<Root> {
        match self.roots.first_mut() {
            Some(first) => first.start = 0,
            None => self.roots.push(Root::EMPTY),
        }
        self.roots
    }

    pub fn event(&mut self, event: Event, span: Span) -> Parsed<()> {
        let at = offset(&span.start);
        match event {
            Event::DocumentStart { .. } => {
                self.start.get_or_insert_with(|| self.text[..at].rfind('\n').map_or(0, |end| end + 1));
            }
            // What follows `...` belongs to the next document, as its directives are there.
            Event::DocumentEnd { .. } => {
                let marked = span.slice(self.text) == Some("...");
                self.start = marked.then(|| self.text[at..].find('\n').map(|end| at + end + 1)).flatten();
            }
            Event::SequenceStart { anchor_id, .. } => self.begin(at, Value::LIST, anchor_id),
            Event::MappingStart { anchor_id, .. } => self.begin(at, Value::MAP, anchor_id),
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                let Some(Open { at, value, anchor, .. }) = self.open.pop() else { return Ok(()) };
                self.anchor(anchor, Anchor { value, key: None });
                return self.put(at, value, None);
            }
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                // The parser spells an omitted value as `~`.
                let omitted = matches!(style, ScalarStyle::Plain { implicit: true, .. });
                let text = match style {
                    _ if omitted => Cow::Borrowed(""),
                    ScalarStyle::Plain { .. } => repair::restore(value, &self.text[..offset(&span.end)]),
                    _ => value,
                };
                if !(omitted && tag.is_none() && self.open.is_empty()) {
                    return self.scalar(at, &text, style, tag.as_deref(), anchor_id);
                }
            }
            Event::Alias { anchor_id, .. } => {
                let Some(&Some(Anchor { value, key })) = self.anchors.get(anchor_id) else {
                    return syntax(at, "this alias is inside its own anchor, so the data would have no end");
                };
                if let (true, Some(Key::Text(key))) = (self.wants_key(), key) {
                    self.allowance.spend(key)?;
                }
                return self.put(at, value, key);
            }
            _ => {}
        }
        Ok(())
    }

    fn begin(&mut self, at: usize, value: Value, anchor: usize) {
        self.open.push(Open { at, value, anchor, key: None, has_merged: false });
    }

    fn scalar(&mut self, at: usize, text: &str, style: ScalarStyle, tag: Option<&Tag>, anchor: usize) -> Parsed<()> {
        let (is_key, anchored) = (self.wants_key(), anchor != 0);
        let scalars = &mut self.tree.scalars;
        let key = (is_key || anchored)
            .then(|| if schema::is_merge(text, style, tag) { Key::Merge } else { Key::Text(scalars.string(text)) });
        let value = match !is_key || anchored {
            true => Value::Scalar(schema::resolve(scalars, text, style, tag).or_else(|message| syntax(at, message))?),
            false => Value::NULL,
        };
        self.anchor(anchor, Anchor { value, key });
        self.put(at, value, key)
    }

    fn anchor(&mut self, number: usize, anchor: Anchor) {
        if number != 0 {
            self.anchors.resize(self.anchors.len().max(number + 1), None);
            self.anchors[number] = Some(anchor);
        }
    }

    fn wants_key(&self) -> bool {
        matches!(self.open.last(), Some(Open { value: Value::Map(_), key: None, .. }))
    }

    /// Gives a finished value to the collection or document that it is in.
    fn put(&mut self, at: usize, value: Value, as_key: Option<Key>) -> Parsed<()> {
        let Some(parent) = self.open.last_mut() else {
            self.roots.push(Root { start: self.start.unwrap_or(0), at, value });
            return Ok(());
        };
        match (parent.value, parent.key.take(), as_key) {
            (Value::List(_), ..) => _ = self.tree.push(&mut parent.value, Node::item(at, value)),
            (_, Some((at, Key::Text(key))), _) => self.tree.set(&mut parent.value, Node::entry(at, key, value)),
            (_, Some((at, Key::Merge)), _) => merge::merge(self.tree, parent, at, value, &mut self.allowance)?,
            (_, None, Some(key)) => parent.key = Some((at, key)),
            (_, None, None) => {
                let json = self.key_writer.write(self.tree, value)?.json;
                parent.key = Some((at, Key::Text(self.tree.scalars.string(&json))));
            }
        }
        Ok(())
    }
}
