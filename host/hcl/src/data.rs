//! The native syntax as plain data: literals by their values, and every other expression by its source.

use std::borrow::Cow;
use std::ops::Range;

use crate::cursor::{Cursor, Newlines, Parsed, syntax};
use crate::{Expr, Kind, MAX_DEPTH, ParseError, Pos};

/// A value that holds no others.
#[derive(Debug)]
pub enum Scalar<'a> {
    Null,
    Bool(bool),
    /// `digits` is as written, with any fraction and exponent.
    Number {
        negative: bool,
        digits: &'a str,
    },
    /// A string, a heredoc, a template without its delimiters, or the source of any other expression.
    Text(Cow<'a, str>),
}

/// Makes the values of [`parse_data`], innermost first. Some are then dropped: the tuple in `[1][0]` is not data.
pub trait Builder {
    type Value;

    fn scalar(&mut self, scalar: Scalar) -> Self::Value;
    fn tuple(&mut self) -> Self::Value;
    /// An empty object or body.
    fn object(&mut self) -> Self::Value;
    fn item(&mut self, tuple: &mut Self::Value, pos: Pos, value: Self::Value);
    fn entry(&mut self, object: &mut Self::Value, pos: Pos, key: &str, value: Self::Value);
    fn attribute(&mut self, body: &mut Self::Value, pos: Pos, name: &str, value: Self::Value) -> Parsed<()>;
    /// `header` is the block's kind and then its labels, at most [`MAX_DEPTH`] in all.
    fn block(&mut self, body: &mut Self::Value, header: &[(Pos, Cow<str>)], inner: Self::Value) -> Parsed<()>;
}

/// A file read by [`parse_data`].
pub struct Data<V> {
    /// The position of the first token.
    pub pos: Pos,
    pub body: V,
    pub comments: Vec<Range<Pos>>,
}

/// Parses a file in the native syntax, keeping nothing but what `builder` makes. Stops at the first fault.
pub fn parse_data<B: Builder>(text: &str, builder: &mut B) -> Result<Data<B::Value>, ParseError> {
    let mut cursor = Cursor::<true>::new(text, Pos::default());
    let pos = if cursor.body_ends(None)? { Pos::default() } else { cursor.pos() };
    let body = cursor.data_body(None, builder)?;
    Ok(Data { pos, body, comments: cursor.into_comments() })
}

enum Term<'a, V> {
    Text(Cow<'a, str>),
    Collection(V),
    Other,
}

impl<'a> Cursor<'a, true> {
    fn data_body<B: Builder>(&mut self, brace: Option<Pos>, builder: &mut B) -> Parsed<B::Value> {
        let mut body = builder.object();
        while !self.body_ends(brace)? {
            let pos = self.pos();
            let name = self.name("an argument or a block")?;
            if self.eat("=") {
                let value = self.value(builder)?;
                builder.attribute(&mut body, pos, name, value)?;
            } else {
                let header = self.header(pos, name)?;
                let inner = self.block_body(builder)?;
                builder.block(&mut body, &header, inner)?;
            }
            self.end_line()?;
        }
        Ok(body)
    }

    fn header(&mut self, pos: Pos, kind: &'a str) -> Parsed<Vec<(Pos, Cow<'a, str>)>> {
        let mut header = vec![(pos, kind.into())];
        while !self.peek().starts_with(b"{") {
            let pos = self.pos();
            let label = match self.peek() {
                _ if header.len() == MAX_DEPTH => return Err(ParseError::TooDeep(pos)),
                [b'"', ..] => match self.quoted_text()? {
                    Cow::Borrowed(_) => return syntax(pos, "a block's label cannot be a template"),
                    text => text,
                },
                _ => self.name(if header.len() == 1 { "`=`, a label or `{`" } else { "a label or `{`" })?.into(),
            };
            header.push((pos, label));
        }
        Ok(header)
    }

    fn block_body<B: Builder>(&mut self, builder: &mut B) -> Parsed<B::Value> {
        let brace = self.pos();
        self.take(1);
        if let [] | [b'\n' | b'}', ..] = self.peek() {
            return self.nested(Newlines::Significant, |cursor| cursor.data_body(Some(brace), builder));
        }
        let pos = self.pos();
        let name = self.name("an argument or a new line")?;
        self.expect("=")?;
        let (mut body, value) = (builder.object(), self.value(builder)?);
        builder.attribute(&mut body, pos, name, value)?;
        self.end_one_line_body().map(|()| body)
    }

    fn value<B: Builder>(&mut self, builder: &mut B) -> Parsed<B::Value> {
        let scalar = match self.term_and_source(builder)? {
            (Term::Collection(value), _) => return Ok(value),
            (Term::Text(text), _) => Scalar::Text(text),
            (Term::Other, "null") => Scalar::Null,
            (Term::Other, "true") => Scalar::Bool(true),
            (Term::Other, "false") => Scalar::Bool(false),
            (Term::Other, source) => number(source).unwrap_or(Scalar::Text(source.into())),
        };
        Ok(builder.scalar(scalar))
    }

    /// Reads an expression.
    fn term_and_source<B: Builder>(&mut self, builder: &mut B) -> Parsed<(Term<'a, B::Value>, &'a str)> {
        let pos = self.next_pos();
        let source = self.rest();
        let term = match source.as_bytes() {
            [b'"', ..] => Term::Text(self.quoted_text()?),
            [b'<', b'<', ..] => Term::Text(self.heredoc_text()?),
            [b'[', ..] => self.bracketed("]", |cursor| cursor.data_tuple(builder))?,
            [b'{', ..] => self.bracketed("}", |cursor| cursor.data_object(builder))?,
            _ => self.expression().map(|_| Term::Other)?,
        };
        let term_end = self.token_end();
        let operand = self.traversal(Expr { pos, kind: Kind::Null })?;
        self.operators(operand)?;
        let end = self.token_end();
        Ok((if end == term_end { term } else { Term::Other }, &source[..end.0 - pos.0]))
    }

    fn data_tuple<B: Builder>(&mut self, builder: &mut B) -> Parsed<Term<'a, B::Value>> {
        if self.peek_name() == "for" {
            return self.tuple().map(|_| Term::Other);
        }
        let mut tuple = builder.tuple();
        self.each_item(b']', |cursor| {
            let pos = cursor.pos();
            cursor.value(builder).map(|value| builder.item(&mut tuple, pos, value))
        })?;
        Ok(Term::Collection(tuple))
    }

    fn data_object<B: Builder>(&mut self, builder: &mut B) -> Parsed<Term<'a, B::Value>> {
        if self.peek_name() == "for" {
            return self.object().map(|_| Term::Other);
        }
        self.heed_newlines();
        let mut object = builder.object();
        while !self.object_ends() {
            let pos = self.pos();
            let key = match self.term_and_source(builder)? {
                (Term::Text(text), _) => text,
                (_, source) => source.into(),
            };
            self.after_key()?;
            let value = self.value(builder)?;
            builder.entry(&mut object, pos, &key, value);
            self.after_entry()?;
        }
        Ok(Term::Collection(object))
    }
}

fn number(source: &str) -> Option<Scalar<'_>> {
    let digits = source.strip_prefix('-').map_or(source, str::trim_start);
    let is_number = digits.starts_with(|c: char| c.is_ascii_digit()) && digits.parse::<f64>().is_ok();
    is_number.then_some(Scalar::Number { negative: source.starts_with('-'), digits })
}
