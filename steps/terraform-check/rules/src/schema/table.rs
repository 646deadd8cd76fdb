//! The reduced schema of one provider: sorted lines that are searched in place, so opening one costs nothing.
//!
//! ```text
//! 7 !days storage_class
//! resource.example_bucket =arn !name rule:7 tags
//! version 1.2.0
//! ```
//!
//! A line is a key and its entries, sorted by name. `!` marks what is required and `=` what is read-only. `name:KEY` is
//! a block whose own entries are on the line `KEY`, and `name~KEY` an argument that may be written as such blocks.

use std::borrow::Cow;
use std::cell::RefCell;
use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

pub struct Table {
    text: Cow<'static, str>,
    shapes: RefCell<BTreeMap<String, Rc<Shape>>>,
}

/// What one kind of block may hold.
pub(crate) struct Shape {
    pub entries: Vec<Entry>,
}

pub(crate) struct Entry {
    pub name: String,
    pub need: Need,
    pub form: Form,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Need {
    Optional,
    Required,
    ReadOnly,
}

/// How an entry is written, with the key of its blocks' shape.
pub(crate) enum Form {
    Argument,
    Block(String),
    Either(String),
}

impl Table {
    pub fn new(text: impl Into<Cow<'static, str>>) -> Self {
        Self { text: text.into(), shapes: RefCell::default() }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The provider's, if that is known.
    pub fn version(&self) -> Option<&str> {
        self.lines_from("version").next().and_then(|line| line.strip_prefix("version "))
    }

    pub(crate) fn shape(&self, key: &str) -> Option<Rc<Shape>> {
        if let Some(shape) = self.shapes.borrow().get(key) {
            return Some(shape.clone());
        }
        let shape = Rc::new(Shape { entries: self.line(key)?.split(' ').skip(1).map(Entry::parse).collect() });
        self.shapes.borrow_mut().insert(key.into(), shape.clone());
        Some(shape)
    }

    /// The types of one kind of block: `resource`, `data` or `ephemeral`.
    pub fn types<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a str> {
        self.lines_from(kind).map_while(move |line| key_of(line).strip_prefix(kind)?.strip_prefix('.'))
    }

    /// The text of a table with only the version, the lines `keys`, and the lines that those refer to.
    pub(crate) fn excerpt(&self, mut keys: Vec<String>) -> String {
        let mut lines = BTreeSet::from_iter(self.line("version"));
        while let Some(key) = keys.pop() {
            if let Some(line) = self.line(&key).filter(|line| lines.insert(line)) {
                keys.extend(line.split(' ').filter_map(|entry| Some(entry.split_once([':', '~'])?.1.to_owned())));
            }
        }
        lines.into_iter().flat_map(|line| [line, "\n"]).collect()
    }

    fn line(&self, key: &str) -> Option<&str> {
        self.lines_from(key).next().filter(|line| key_of(line) == key)
    }

    /// The lines from the first whose key is not less than `key`.
    fn lines_from(&self, key: &str) -> std::str::Lines<'_> {
        let (mut low, mut high) = (0, self.text.len());
        while low < high {
            let middle = self.text.floor_char_boundary(low.midpoint(high));
            let start = self.text[..middle].rfind('\n').map_or(0, |newline| newline + 1);
            let line = self.text[start..].split('\n').next().unwrap_or_default();
            match key_of(line).cmp(key) {
                Ordering::Less => low = self.text.len().min(start + line.len() + 1),
                _ => high = start,
            }
        }
        self.text[low..].lines()
    }
}

fn key_of(line: &str) -> &str {
    line.split(' ').next().unwrap_or_default()
}

impl Shape {
    pub fn entry(&self, name: &str) -> Option<&Entry> {
        self.entries.binary_search_by_key(&name, |entry| &entry.name).ok().map(|place| &self.entries[place])
    }
}

impl Entry {
    fn parse(word: &str) -> Self {
        let (need, word) = match word.split_at_checked(1) {
            Some(("!", rest)) => (Need::Required, rest),
            Some(("=", rest)) => (Need::ReadOnly, rest),
            _ => (Need::Optional, word),
        };
        let (name, form) = match (word.split_once(':'), word.split_once('~')) {
            (Some((name, key)), _) => (name, Form::Block(key.into())),
            (_, Some((name, key))) => (name, Form::Either(key.into())),
            _ => (word, Form::Argument),
        };
        Self { name: name.into(), need, form }
    }
}

#[cfg(test)]
mod tests {
    use crate::schema::Catalog;

    #[test]
    fn every_line_and_entry_of_every_shipped_table_can_be_found() {
        let language = crate::validate::language_table();
        let catalog = Catalog::shipped();
        for table in catalog.tables().map(|(_, table)| table).chain([&language]) {
            for key in table.text().lines().map(super::key_of) {
                let shape = table.shape(key).unwrap_or_else(|| panic!("`{key}` is out of order"));
                assert!(shape.entries.is_sorted_by_key(|entry| &entry.name), "the entries of `{key}` are out of order");
            }
        }
    }
}
