//! HCL. A body is a map, and its blocks are lists under their kind and then each label.

use std::borrow::Cow;

use stepwell_hcl::{Builder, Data, ParseError, Pos, Scalar as Literal};

use super::Outline;
use crate::error::{Fault, Parsed};
use crate::scalars::Scalar;
use crate::tree::{Node, Origin, Tree, Value};

pub(super) fn read(text: &str, tree: &mut Tree) -> Parsed<Outline> {
    let mut reader = Reader { tree, allowance: Some(3 * text.len() + (1 << 20)) };
    match stepwell_hcl::parse_data(text, &mut reader) {
        _ if reader.allowance.is_none() => Err(Fault::TooLarge),
        Ok(Data { pos, body, comments }) => {
            Ok(Outline::single(pos.0, body, comments.into_iter().map(|it| it.start.0..it.end.0).collect()))
        }
        Err(ParseError::Syntax(pos, message)) => Err(Fault::Syntax(pos.0, message)),
        Err(ParseError::TooDeep(_)) => Err(Fault::TooDeep),
    }
}

struct Reader<'a> {
    tree: &'a mut Tree,
    /// The bytes that may still be copied, or nothing once too many were. Each level of `[[x][0]][0]` copies `x` again.
    allowance: Option<usize>,
}

impl Reader<'_> {
    fn string(&mut self, text: &str) -> Scalar {
        self.allowance = self.allowance.and_then(|bytes| bytes.checked_sub(text.len()));
        self.tree.scalars.string(if self.allowance.is_some() { text } else { "" })
    }
}

impl Builder for Reader<'_> {
    type Value = Value;

    fn scalar(&mut self, literal: Literal) -> Value {
        Value::Scalar(match literal {
            Literal::Null => Scalar::NULL,
            Literal::Bool(value) => Scalar::bool(value),
            Literal::Number { negative, digits } => {
                let text = if negative { &format!("-{digits}") } else { digits };
                self.tree.scalars.number(text).unwrap_or_else(|| self.string(text))
            }
            Literal::Text(text) => self.string(&text),
        })
    }

    fn tuple(&mut self) -> Value {
        Value::LIST
    }

    fn object(&mut self) -> Value {
        Value::MAP
    }

    fn item(&mut self, tuple: &mut Value, pos: Pos, value: Value) {
        self.tree.push(tuple, Node::item(pos.0, value));
    }

    fn entry(&mut self, object: &mut Value, pos: Pos, key: &str, value: Value) {
        let key = self.string(key);
        self.tree.set(object, Node::entry(pos.0, key, value));
    }

    fn attribute(&mut self, body: &mut Value, pos: Pos, name: &str, value: Value) -> Result<(), ParseError> {
        let node = Node::entry(pos.0, self.string(name), value);
        if let Some(earlier) = self.tree.find(*body, node.key) {
            return Err(clash(pos, name, self.tree[earlier].origin, node.origin));
        }
        self.tree.push(body, node);
        Ok(())
    }

    fn block(&mut self, body: &mut Value, header: &[(Pos, Cow<str>)], inner: Value) -> Result<(), ParseError> {
        let [(pos, kind), labels @ ..] = header else { return Ok(()) };
        let holder = |later_labels| if later_labels == 0 { Value::LIST } else { Value::MAP };
        let (key, origin) = (self.string(kind), Origin::Block { labels: labels.len() as u8 });
        let mut parent = match self.tree.find(*body, key) {
            Some(id) if self.tree[id].origin == origin => id,
            Some(id) => return Err(clash(*pos, kind, self.tree[id].origin, origin)),
            None => self.tree.push(body, Node { origin, ..Node::entry(pos.0, key, holder(labels.len())) }),
        };
        for ((pos, label), later) in labels.iter().zip((0..labels.len()).rev()) {
            let key = self.string(label);
            let found = self.tree.find(self.tree[parent].value, key);
            parent = found.unwrap_or_else(|| self.tree.push_into(parent, Node::entry(pos.0, key, holder(later))));
        }
        self.tree.push_into(parent, Node::item(pos.0, inner));
        Ok(())
    }
}

/// One key cannot hold both shapes, and moving either to another key would hide it from checks.
fn clash(pos: Pos, name: &str, earlier: Origin, here: Origin) -> ParseError {
    let shape = |origin| match origin {
        Origin::Block { labels: 0 } => "a block with no labels".into(),
        Origin::Block { labels: 1 } => "a block with 1 label".into(),
        Origin::Block { labels } => format!("a block with {labels} labels"),
        _ => "an argument".to_owned(),
    };
    let message = if earlier == here {
        format!("the argument `{name}` is already set; remove one of the two")
    } else {
        format!("`{name}` is {} here but {} above; write both the same way", shape(here), shape(earlier))
    };
    ParseError::Syntax(pos, message)
}
