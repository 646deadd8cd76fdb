//! TOML, built from the parser's events: the `toml` crate's own tree takes a kilobyte for each table.

use std::borrow::Cow;
use std::ops::Range;

use toml_datetime::Datetime;
use toml_parser::decoder::ScalarKind;
use toml_parser::lexer::{Token, TokenKind};
use toml_parser::parser::{Event, EventKind, RecursionGuard, ValidateWhitespace, parse_document};
use toml_parser::{Expected, ParseError, Raw, Source};

use super::Outline;
use crate::bounds::MAX_DEPTH;
use crate::error::{Fault, Parsed, syntax};
use crate::scalars::Scalar;
use crate::tree::{Id, Node, Origin, Tree, Value};

pub(super) fn read(text: &str, tree: &mut Tree) -> Parsed<Outline> {
    let root = tree.add(Node::item(0, Value::MAP));
    let (keys, open, comments) = Default::default();
    let mut reader = Reader { text, tree, root, section: root, slot: root, header: 0, keys, open, comments };
    // Tokens are many times the size of their text, so only one statement's are held.
    let (mut tokens, mut brackets, mut first) = (Vec::with_capacity(32), 0usize, None);
    for token in Source::new(text).lex() {
        tokens.push(token);
        match token.kind() {
            TokenKind::Newline if brackets > 0 => continue,
            TokenKind::Whitespace | TokenKind::Comment => continue,
            TokenKind::Newline | TokenKind::Eof => {
                reader.statement(&tokens)?;
                tokens.clear();
                continue;
            }
            TokenKind::LeftSquareBracket | TokenKind::LeftCurlyBracket => brackets += 1,
            TokenKind::RightSquareBracket | TokenKind::RightCurlyBracket => brackets = brackets.saturating_sub(1),
            _ => {}
        }
        first.get_or_insert(token.span().start());
    }
    Ok(Outline::single(first.unwrap_or(0), reader.tree[root].value, reader.comments))
}

struct Reader<'a> {
    text: &'a str,
    tree: &'a mut Tree,
    root: Id,
    /// The table of the latest header.
    section: Id,
    /// The entry whose value comes next.
    slot: Id,
    /// The offset of the latest header.
    header: usize,
    /// The parts so far of a dotted key, with their offsets.
    keys: Vec<(usize, Scalar)>,
    /// The arrays and inline tables that are not closed yet.
    open: Vec<Id>,
    comments: Vec<Range<usize>>,
}

impl Reader<'_> {
    fn statement(&mut self, tokens: &[Token]) -> Parsed<()> {
        let (source, mut built, mut error) = (Source::new(self.text), Ok(()), None);
        let mut receive = |event| {
            if built.is_ok() {
                built = self.event(event);
            }
        };
        let mut validated = ValidateWhitespace::new(&mut receive, source);
        // One level more than the reader takes, so that it is the one to say why.
        parse_document(tokens, &mut RecursionGuard::new(&mut validated, MAX_DEPTH as u32 + 1), &mut error);
        match (built, error) {
            (Err(Fault::TooDeep), _) => Err(Fault::TooDeep),
            (_, Some(error)) => Err(fault(&error, tokens[0].span().start())),
            (built, None) => built,
        }
    }

    fn event(&mut self, event: Event) -> Parsed<()> {
        let (at, end) = (event.span().start(), event.span().end());
        let raw = || Raw::new_unchecked(&self.text[at..end], event.encoding(), event.span());
        match event.kind() {
            EventKind::SimpleKey if self.keys.len() == MAX_DEPTH => return Err(Fault::TooDeep),
            EventKind::SimpleKey => {
                let (mut key, mut error) = (Cow::Borrowed(""), None);
                raw().decode_key(&mut key, &mut error);
                error.map_or(Ok(()), |error| Err(fault(&error, at)))?;
                self.keys.push((at, self.tree.scalars.string(&key)));
            }
            EventKind::StdTableOpen | EventKind::ArrayTableOpen => self.header = at,
            EventKind::StdTableClose => self.section = self.define(self.root, Origin::Header)?,
            EventKind::ArrayTableClose => {
                let list = self.define(self.root, Origin::ListHeader)?;
                self.section = self.tree.push_into(list, Node::item(self.header, Value::MAP));
            }
            EventKind::KeyValSep => {
                self.slot = self.define(*self.open.last().unwrap_or(&self.section), Origin::Value)?
            }
            EventKind::Scalar => {
                let scalar = self.scalar(raw(), at)?;
                self.put(at, Value::Scalar(scalar));
            }
            EventKind::ArrayOpen | EventKind::InlineTableOpen if self.open.len() == MAX_DEPTH => {
                return Err(Fault::TooDeep);
            }
            kind @ (EventKind::ArrayOpen | EventKind::InlineTableOpen) => {
                let id = self.put(at, if kind == EventKind::ArrayOpen { Value::LIST } else { Value::MAP });
                self.open.push(id);
            }
            EventKind::ArrayClose | EventKind::InlineTableClose => _ = self.open.pop(),
            EventKind::Comment => self.comments.push(at..end),
            EventKind::KeySep | EventKind::ValueSep | EventKind::Whitespace | EventKind::Newline | EventKind::Error => {
            }
        }
        Ok(())
    }

    fn put(&mut self, at: usize, value: Value) -> Id {
        match self.open.last() {
            Some(&list) if matches!(self.tree[list].value, Value::List(_)) => {
                self.tree.push_into(list, Node::item(at, value))
            }
            _ => {
                self.tree[self.slot].value = value;
                self.slot
            }
        }
    }

    /// Follows the key that was just read from `table`, making what is missing, and gives its last part's entry.
    fn define(&mut self, mut table: Id, last: Origin) -> Parsed<Id> {
        let through = if last == Origin::Value { Origin::Dotted } else { Origin::Implied };
        let count = self.keys.len();
        for (index, (at, key)) in self.keys.drain(..).enumerate() {
            let origin = if index + 1 == count { last } else { through };
            let Some(id) = self.tree.find(self.tree[table].value, key) else {
                let value = if origin == Origin::ListHeader { Value::LIST } else { Value::MAP };
                table = self.tree.push_into(table, Node { origin, ..Node::entry(at, key, value) });
                continue;
            };
            table = match (self.tree[id].origin, origin) {
                (Origin::ListHeader, Origin::Implied) => self.tree[id].value.chain().last,
                (Origin::Header | Origin::Implied | Origin::Dotted, Origin::Implied)
                | (Origin::ListHeader, Origin::ListHeader)
                | (Origin::Dotted, Origin::Dotted) => id,
                (Origin::Implied, Origin::Header | Origin::Dotted) => {
                    self.tree[id] = Node { at: at as u32, origin, ..self.tree[id] };
                    id
                }
                _ => {
                    let line = self.text[..self.tree[id].at as usize].matches('\n').count() + 1;
                    return syntax(at, format!("{} is already defined, on line {line}", self.tree.scalars.json(key)));
                }
            };
        }
        Ok(table)
    }

    fn scalar(&mut self, raw: Raw, at: usize) -> Parsed<Scalar> {
        let (mut text, mut error) = (Cow::Borrowed(""), None);
        let kind = raw.decode_scalar(&mut text, &mut error);
        error.map_or(Ok(()), |error| Err(fault(&error, at)))?;
        let scalars = &mut self.tree.scalars;
        let scalar = match kind {
            ScalarKind::String => Some(scalars.string(&text)),
            ScalarKind::Boolean(value) => Some(Scalar::bool(value)),
            ScalarKind::Integer(radix) => scalars.integer(&text, radix.value()),
            ScalarKind::Float => text.parse().ok().map(|value| scalars.float(value)),
            ScalarKind::DateTime => {
                let mut moment = text.parse::<Datetime>().or_else(|error| syntax(at, error.to_string()))?;
                // TOML may leave out the seconds, but RFC 3339 may not.
                moment.time.iter_mut().for_each(|time| _ = time.second.get_or_insert(0));
                Some(scalars.string(&moment.to_string()))
            }
        };
        scalar.map_or_else(|| syntax(at, "this is not a number; put it in double quotes"), Ok)
    }
}

fn fault(error: &ParseError, otherwise_at: usize) -> Fault {
    let wanted = error.expected().unwrap_or_default().iter().filter_map(|expected| match expected {
        Expected::Literal("\n") => Some("a new line".into()),
        Expected::Literal(literal) => Some(format!("`{literal}`")),
        Expected::Description(description) => Some((*description).into()),
        _ => None,
    });
    let message = match wanted.collect::<Vec<_>>().join(" or ").as_str() {
        "" => error.description().into(),
        wanted => format!("{}; expected {wanted}", error.description()),
    };
    Fault::Syntax(error.unexpected().or(error.context()).map_or(otherwise_at, |span| span.start()), message)
}
