//! The parser's place in the text, and the tokens of the native syntax.

use std::ops::Range;

use crate::{MAX_DEPTH, ParseError, Pos};

pub(crate) type Parsed<T> = Result<T, ParseError>;

/// A line break ends an argument or an object's item, but means nothing inside other brackets.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Newlines {
    Significant,
    Ignored,
}

/// With `SKIM`, expressions are checked but not kept, and the cursor notes what lies between tokens. It is a constant so
/// that building a tree pays nothing for it.
pub(crate) struct Cursor<'a, const SKIM: bool = false> {
    rest: &'a str,
    end: Pos,
    depth: usize,
    newlines: Newlines,
    /// The latest run of space and comments.
    gap: Range<Pos>,
    comments: Vec<Range<Pos>>,
}

impl<'a, const SKIM: bool> Cursor<'a, SKIM> {
    pub fn new(text: &'a str, start: Pos) -> Self {
        let end = Pos(start.0 + text.len());
        Self { rest: text, end, depth: 0, newlines: Newlines::Significant, gap: start..start, comments: Vec::new() }
    }

    /// Adds a part of an expression to the others, unless skimming.
    pub fn keep<T>(all: &mut Vec<T>, part: T) {
        if !SKIM {
            all.push(part);
        }
    }

    pub fn rest(&self) -> &'a str {
        self.rest
    }

    pub fn pos(&self) -> Pos {
        Pos(self.end.0 - self.rest.len())
    }

    pub fn take(&mut self, bytes: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(bytes);
        self.rest = rest;
        taken
    }

    /// Takes `token` only if it is next, with no space before it.
    pub fn take_exact(&mut self, token: &str) -> bool {
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    /// Skips space and comments, and gives the bytes that follow.
    pub fn peek(&mut self) -> &'a [u8] {
        loop {
            let skipped = match self.rest.as_bytes() {
                bytes @ [b' ' | b'\t', ..] => bytes.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count(),
                [b'\r', b'\n', ..] => 1,
                [b'\n', ..] if self.newlines == Newlines::Ignored => 1,
                [b'#', ..] | [b'/', b'/', ..] => self.rest.find('\n').unwrap_or(self.rest.len()),
                bytes @ [b'/', b'*', ..] => match self.rest[2..].find("*/") {
                    Some(inside) => inside + 4,
                    None => return bytes,
                },
                bytes => return bytes,
            };
            if SKIM {
                self.note_gap(skipped);
            }
            self.take(skipped);
        }
    }

    fn note_gap(&mut self, length: usize) {
        let Range { start, end } = self.pos()..Pos(self.pos().0 + length);
        if self.rest.starts_with(['#', '/']) {
            self.comments.push(start..end);
        }
        self.gap = if self.gap.end == start { self.gap.start..end } else { start..end };
    }

    /// The position of the next token.
    pub fn next_pos(&mut self) -> Pos {
        self.peek();
        self.pos()
    }

    pub fn eat(&mut self, token: &str) -> bool {
        self.peek();
        self.take_exact(token)
    }

    pub fn expect(&mut self, token: &str) -> Parsed<()> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    /// The name that comes next, or nothing.
    pub fn peek_name(&mut self) -> &'a str {
        self.peek();
        if !self.rest.starts_with(|c| c == '_' || unicode_ident::is_xid_start(c)) {
            return "";
        }
        // Most names are all of these, which need no decoding.
        let plain = self.rest.bytes().take_while(|byte| matches!(byte, b'a'..=b'z' | b'_')).count();
        let more = self.rest[plain..].find(|c| c != '-' && !unicode_ident::is_xid_continue(c));
        &self.rest[..more.map_or(self.rest.len(), |more| plain + more)]
    }

    pub fn name(&mut self, wanted: &str) -> Parsed<&'a str> {
        match self.peek_name() {
            "" => Err(self.expected(wanted)),
            name => Ok(self.take(name.len())),
        }
    }

    pub fn eat_keyword(&mut self, keyword: &str) -> bool {
        self.peek_name() == keyword && self.take_exact(keyword)
    }

    /// Runs `parse` one level deeper.
    pub fn nested<T>(&mut self, newlines: Newlines, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth == MAX_DEPTH {
            return Err(ParseError::TooDeep(self.pos()));
        }
        let outer = std::mem::replace(&mut self.newlines, newlines);
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        self.newlines = outer;
        parsed
    }

    pub fn newlines(&self) -> Newlines {
        self.newlines
    }

    pub fn expected(&mut self, wanted: &str) -> ParseError {
        let name = self.peek_name();
        let found = match self.rest.chars().next() {
            None => "the end of the text".into(),
            Some('\n') => "the end of the line".into(),
            Some('/') if self.rest.starts_with("/*") => "a comment that is never closed".into(),
            Some(char::REPLACEMENT_CHARACTER | '\0') => "bytes that are not UTF-8 text; save the file as UTF-8".into(),
            Some(quote @ ('\'' | '“' | '”')) => format!("`{quote}`; strings take straight double quotes"),
            Some(_) if !name.is_empty() => format!("`{name}`"),
            Some(other) if other.is_ascii_graphic() => format!("`{other}`"),
            Some(other) => format!("the character U+{:04X}", u32::from(other)),
        };
        ParseError::Syntax(self.pos(), format!("expected {wanted}, found {found}"))
    }
}

impl Cursor<'_, true> {
    /// Where the latest token ended, however far the cursor has peeked since.
    pub fn token_end(&self) -> Pos {
        if self.gap.end == self.pos() { self.gap.start } else { self.pos() }
    }

    /// Makes line breaks significant for the rest of the current level.
    pub fn heed_newlines(&mut self) {
        self.newlines = Newlines::Significant;
    }

    pub fn into_comments(self) -> Vec<Range<Pos>> {
        self.comments
    }
}

pub(crate) fn syntax<T>(pos: Pos, message: impl Into<String>) -> Parsed<T> {
    Err(ParseError::Syntax(pos, message.into()))
}
