//! JSON, strict or with comments.

use std::ops::Range;

use super::Outline;
use crate::bounds::MAX_DEPTH;
use crate::error::{Fault, Parsed, syntax};
use crate::scalars::{Scalar, needs_escape};
use crate::tree::{Node, Tree, Value};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Dialect {
    Strict,
    /// Comments and trailing commas.
    Comments,
}

pub(super) fn read(text: &str, dialect: Dialect, tree: &mut Tree) -> Parsed<Outline> {
    let mut reader = Reader { text, at: 0, dialect, tree, comments: Vec::new() };
    if reader.peek()?.is_none() {
        return syntax(0, "expected a JSON value, but the file is empty");
    }
    let (at, value) = (reader.at, reader.value(0)?);
    match reader.peek()? {
        None => Ok(Outline::single(at, value, reader.comments)),
        Some(_) => reader.expected("the end of the file after its one value"),
    }
}

struct Reader<'a> {
    text: &'a str,
    at: usize,
    dialect: Dialect,
    tree: &'a mut Tree,
    comments: Vec<Range<usize>>,
}

impl<'a> Reader<'a> {
    fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    /// Skips space and comments, and gives the byte that follows.
    fn peek(&mut self) -> Parsed<Option<u8>> {
        loop {
            match self.rest() {
                [b' ' | b'\t' | b'\n', ..] => self.at += 1,
                [b'/', b'/' | b'*', ..] => self.comment()?,
                rest => return Ok(rest.first().copied()),
            }
        }
    }

    fn comment(&mut self) -> Parsed<()> {
        let (start, inside) = (self.at, &self.text[self.at + 2..]);
        self.at += match self.rest()[1] {
            _ if self.dialect == Dialect::Strict => {
                return syntax(start, "JSON has no comments; remove this one, or name the file `.jsonc`");
            }
            b'/' => 2 + inside.find('\n').unwrap_or(inside.len()),
            _ => 4 + inside.find("*/").map_or_else(|| syntax(start, "this comment has no closing `*/`"), Ok)?,
        };
        self.comments.push(start..self.at);
        Ok(())
    }

    fn eat(&mut self, byte: u8) -> Parsed<bool> {
        let found = self.peek()? == Some(byte);
        self.at += usize::from(found);
        Ok(found)
    }

    fn value(&mut self, depth: usize) -> Parsed<Value> {
        let scalar = match self.peek()? {
            Some(b'[' | b'{') if depth == MAX_DEPTH => return Err(Fault::TooDeep),
            Some(b'[') => return self.collection(Value::LIST, b']', depth + 1),
            Some(b'{') => return self.collection(Value::MAP, b'}', depth + 1),
            Some(b'"') => self.string()?,
            _ => self.unquoted()?,
        };
        Ok(Value::Scalar(scalar))
    }

    fn collection(&mut self, mut collection: Value, close: u8, depth: usize) -> Parsed<Value> {
        self.at += 1;
        while !self.eat(close)? {
            let at = self.at;
            if let Value::Map(_) = collection {
                let node = Node::entry(at, self.key()?, self.value(depth)?);
                self.tree.set(&mut collection, node);
            } else {
                let node = Node::item(at, self.value(depth)?);
                self.tree.push(&mut collection, node);
            }
            if self.eat(close)? {
                break;
            }
            let comma = self.at;
            if !self.eat(b',')? {
                return self.expected(&format!("`,` or `{}`", char::from(close)));
            }
            if self.dialect == Dialect::Strict && self.peek()? == Some(close) {
                return syntax(comma, "JSON has no trailing commas; remove this one");
            }
        }
        Ok(collection)
    }

    fn key(&mut self) -> Parsed<Scalar> {
        if self.peek()? != Some(b'"') {
            return self.expected("a key in double quotes");
        }
        let key = self.string()?;
        if self.eat(b':')? { Ok(key) } else { self.expected("`:` after the key") }
    }

    fn string(&mut self) -> Parsed<Scalar> {
        let (start, mut unescaped) = (self.at, String::new());
        self.at += 1;
        loop {
            let length = self.rest().iter().position(|&byte| needs_escape(byte)).unwrap_or(self.rest().len());
            let plain = &self.text[self.at..][..length];
            self.at += length;
            match self.rest() {
                [b'"', ..] => {
                    self.at += 1;
                    let text = if unescaped.is_empty() { plain } else { &(unescaped + plain) };
                    return Ok(self.tree.scalars.string(text));
                }
                [b'\\', ..] => {
                    unescaped.push_str(plain);
                    unescaped.push(self.escape()?);
                }
                [] | [b'\n', ..] => return syntax(start, "this string has no closing `\"` on its line"),
                [byte, ..] => return syntax(self.at, format!("write this control character as `\\u{byte:04x}`")),
            }
        }
    }

    fn escape(&mut self) -> Parsed<char> {
        if let Some(unit) = self.code_unit() {
            self.at += 6;
            let units = std::iter::once(unit).chain(self.code_unit());
            let character = char::decode_utf16(units).next().and_then(Result::ok);
            self.at += 6 * character.map_or(0, |character| character.len_utf16() - 1);
            return Ok(character.unwrap_or(char::REPLACEMENT_CHARACTER));
        }
        let character = match self.rest().get(1) {
            Some(&byte @ (b'"' | b'\\' | b'/')) => byte.into(),
            Some(b'b') => '\x08',
            Some(b'f') => '\x0c',
            Some(b'n') => '\n',
            Some(b'r') => '\r',
            Some(b't') => '\t',
            _ => return syntax(self.at, r"this is not an escape sequence; write `\\` for a backslash"),
        };
        self.at += 2;
        Ok(character)
    }

    /// The `\uXXXX` that is next.
    fn code_unit(&self) -> Option<u16> {
        let digits = self.text[self.at..].strip_prefix("\\u")?.get(..4)?;
        u16::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))
    }

    fn unquoted(&mut self) -> Parsed<Scalar> {
        let word = self.word();
        let scalar = match word {
            "null" => Some(Scalar::NULL),
            "true" | "false" => Some(Scalar::bool(word == "true")),
            _ if is_strict_number(word) => self.tree.scalars.number(word),
            _ => None,
        };
        let Some(scalar) = scalar else { return self.expected("a value") };
        self.at += word.len();
        Ok(scalar)
    }

    fn word(&self) -> &'a str {
        let inside = |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'-' | b'.' | b'_');
        &self.text[self.at..][..self.rest().iter().take_while(inside).count()]
    }

    fn expected<T>(&self, wanted: &str) -> Parsed<T> {
        let found = match self.text[self.at..].chars().next() {
            None => "the end of the file".into(),
            Some(quote @ ('\'' | '“' | '”')) => format!("`{quote}`; strings take straight double quotes"),
            Some(_) if !self.word().is_empty() => format!("`{}`", self.word()),
            Some(other) if other.is_ascii_graphic() => format!("`{other}`"),
            Some(other) => format!("the character U+{:04X}", u32::from(other)),
        };
        syntax(self.at, format!("expected {wanted}, found {found}"))
    }
}

/// Rules out what Rust reads as a number and JSON does not: `+1`, `01`, `.5` and `1.`.
fn is_strict_number(word: &str) -> bool {
    let digits = word.strip_prefix('-').unwrap_or(word).as_bytes();
    let point = digits.iter().position(|&byte| byte == b'.');
    matches!(digits, [b'1'..=b'9', ..] | [b'0'] | [b'0', b'.' | b'e' | b'E', ..])
        && point.is_none_or(|point| digits.get(point + 1).is_some_and(u8::is_ascii_digit))
}
