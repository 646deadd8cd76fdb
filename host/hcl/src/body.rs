//! Arguments and blocks in the native syntax.

use crate::cursor::{Cursor, Newlines, Parsed, syntax};
use crate::{Attribute, Block, Body, Kind, ParseError, Pos};

/// Parses a file in the native syntax, whose first byte is at `start`. Stops at the first fault.
pub fn parse(text: &str, start: Pos) -> Result<Body, ParseError> {
    <Cursor>::new(text, start).body(None)
}

impl Cursor<'_> {
    /// Reads to the end of the file or, given the position of an opening brace, through its partner.
    fn body(&mut self, brace: Option<Pos>) -> Parsed<Body> {
        let mut body = Body::default();
        while !self.body_ends(brace)? {
            let pos = self.pos();
            let name = self.name("an argument or a block")?;
            if self.eat("=") {
                body.attributes.push(self.attribute(pos, name)?);
            } else {
                body.blocks.push(self.block(pos, name)?);
            }
            self.end_line()?;
        }
        Ok(body)
    }

    fn attribute(&mut self, pos: Pos, name: &str) -> Parsed<Attribute> {
        Ok(Attribute { pos, name: name.into(), value: self.expression()?, from_json: false })
    }

    fn block(&mut self, pos: Pos, kind: &str) -> Parsed<Block> {
        let mut labels = Vec::new();
        while !self.peek().starts_with(b"{") {
            labels.push(self.label(if labels.is_empty() { "`=`, a label or `{`" } else { "a label or `{`" })?);
        }
        let brace = self.pos();
        self.take(1);
        let body = match self.peek() {
            [] | [b'\n' | b'}', ..] => self.nested(Newlines::Significant, |cursor| cursor.body(Some(brace)))?,
            _ => self.one_line_body()?,
        };
        Ok(Block { pos, kind: kind.into(), labels, body })
    }

    fn label(&mut self, wanted: &str) -> Parsed<String> {
        let pos = self.pos();
        if !self.rest().starts_with('"') {
            return self.name(wanted).map(String::from);
        }
        match self.quoted()?.kind {
            Kind::Text(label) => Ok(label),
            _ => syntax(pos, "a block's label cannot be a template"),
        }
    }

    fn one_line_body(&mut self) -> Parsed<Body> {
        let pos = self.pos();
        let name = self.name("an argument or a new line")?;
        self.expect("=")?;
        let attribute = self.attribute(pos, name)?;
        self.end_one_line_body()?;
        Ok(Body { attributes: vec![attribute], blocks: Vec::new() })
    }
}

impl<const SKIM: bool> Cursor<'_, SKIM> {
    /// Skips blank lines, and takes the end of the body if that is next.
    #[inline]
    pub(crate) fn body_ends(&mut self, brace: Option<Pos>) -> Parsed<bool> {
        while self.eat("\n") {}
        match brace {
            None => Ok(self.rest().is_empty()),
            Some(brace) if self.rest().is_empty() => syntax(brace, "this block has no closing `}`"),
            Some(_) => Ok(self.eat("}")),
        }
    }

    #[inline]
    pub(crate) fn end_line(&mut self) -> Parsed<()> {
        if self.eat("\n") || self.rest().is_empty() { Ok(()) } else { Err(self.expected("a new line")) }
    }

    pub(crate) fn end_one_line_body(&mut self) -> Parsed<()> {
        if self.eat("}") {
            return Ok(());
        }
        Err(self.expected("`}`, as a block that starts on one line holds one argument"))
    }
}
