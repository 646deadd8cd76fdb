//! Expressions in the native syntax. Nothing is evaluated, so operators need no precedence.

use crate::cursor::{Cursor, Newlines, Parsed, syntax};
use crate::{Expr, For, Kind, ParseError};

impl<const SKIM: bool> Cursor<'_, SKIM> {
    pub(crate) fn expression(&mut self) -> Parsed<Expr> {
        let first = self.operand()?;
        self.operators(first)
    }

    /// Reads the operators and operands that follow an operand.
    #[inline]
    pub(crate) fn operators(&mut self, mut last: Expr) -> Parsed<Expr> {
        let pos = last.pos;
        let mut operands = Vec::new();
        loop {
            let operator = match self.peek() {
                [b'/', b'*', ..] => break,
                [b'=' | b'!' | b'<' | b'>', b'=', ..] | [b'&', b'&', ..] | [b'|', b'|', ..] => self.take(2),
                [b'+' | b'-' | b'*' | b'/' | b'%' | b'<' | b'>' | b'?', ..] => self.take(1),
                _ => break,
            };
            Self::keep(&mut operands, last);
            if operator == "?" {
                Self::keep(&mut operands, self.nested(self.newlines(), Self::expression)?);
                self.expect(":")?;
            }
            last = self.operand()?;
        }
        if operands.is_empty() {
            return Ok(last);
        }
        operands.push(last);
        Ok(Expr { pos, kind: Kind::Operation(operands) })
    }

    fn operand(&mut self) -> Parsed<Expr> {
        let pos = self.next_pos();
        let mut signs = Vec::new();
        while let [sign @ (b'-' | b'!'), ..] = self.peek() {
            signs.push(*sign);
            self.take(1);
        }
        let term = self.term()?;
        let operand = self.traversal(term)?;
        let kind = match (signs.as_slice(), &operand.kind) {
            ([], _) => return Ok(operand),
            (b"-", Kind::Number(number)) => Kind::Number(-number),
            _ => Kind::Operation(vec![operand]),
        };
        Ok(Expr { pos, kind })
    }

    fn term(&mut self) -> Parsed<Expr> {
        let pos = self.next_pos();
        let kind = match self.peek() {
            [b'0'..=b'9', ..] => Kind::Number(self.number()?),
            [b'"', ..] => return self.quoted(),
            [b'<', b'<', ..] => return self.heredoc(),
            [b'(', ..] => return self.bracketed(")", Self::expression),
            [b'[', ..] => self.bracketed("]", Self::tuple)?,
            [b'{', ..] => self.bracketed("}", Self::object)?,
            _ => self.named()?,
        };
        Ok(Expr { pos, kind })
    }

    /// Reads the opening bracket that is next, what `inside` takes, and `close`.
    pub(crate) fn bracketed<T>(&mut self, close: &str, inside: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let pos = self.pos();
        let open = self.take(1);
        let parsed = self.nested(Newlines::Ignored, |cursor| {
            let parsed = inside(cursor)?;
            cursor.expect(close).map(|()| parsed)
        });
        match parsed {
            Err(ParseError::Syntax(at, _)) if self.rest().is_empty() && at == self.pos() => {
                syntax(pos, format!("this `{open}` has no closing `{close}`"))
            }
            parsed => parsed,
        }
    }

    fn number(&mut self) -> Parsed<f64> {
        let pos = self.pos();
        let mut length = 0;
        loop {
            length += match self.rest().as_bytes()[length..] {
                [b'0'..=b'9' | b'.', ..] => 1,
                [b'e' | b'E', b'0'..=b'9', ..] => 2,
                [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => 3,
                _ => break,
            };
        }
        let digits = self.take(self.rest()[..length].trim_end_matches('.').len());
        digits.parse().or_else(|_| syntax(pos, format!("`{digits}` is not a number; put it in double quotes")))
    }

    fn named(&mut self) -> Parsed<Kind> {
        let mut name = self.name("an expression")?.to_owned();
        if !matches!(self.peek(), [b'(', ..] | [b':', b':', ..]) {
            return Ok(match name.as_str() {
                "null" => Kind::Null,
                "true" => Kind::Bool(true),
                "false" => Kind::Bool(false),
                _ => Kind::Reference(vec![name]),
            });
        }
        while self.eat("::") {
            name.push_str("::");
            name.push_str(self.name("a function's name")?);
        }
        if !self.peek().starts_with(b"(") {
            return Err(self.expected("`(`"));
        }
        Ok(Kind::Call(name, self.bracketed(")", |cursor| cursor.list(b')'))?))
    }

    /// Reads the attributes, indexes and splats that follow a term.
    pub(crate) fn traversal(&mut self, mut term: Expr) -> Parsed<Expr> {
        let mut indexes = Vec::new();
        let mut plain = true;
        loop {
            match self.peek() {
                [b'.', b'.', b'.', ..] => break,
                [b'.', ..] => match (self.attribute_step()?, &mut term.kind) {
                    (Some(name), Kind::Reference(names)) if plain => Self::keep(names, name),
                    _ => plain = false,
                },
                [b'[', ..] => {
                    plain = false;
                    let index = |cursor: &mut Self| (!cursor.eat("*")).then(|| cursor.expression()).transpose();
                    if let Some(index) = self.bracketed("]", index)? {
                        Self::keep(&mut indexes, index);
                    }
                }
                _ => break,
            }
        }
        if plain {
            return Ok(term);
        }
        let pos = term.pos;
        indexes.insert(0, term);
        Ok(Expr { pos, kind: Kind::Operation(indexes) })
    }

    /// Reads `.name`, or `.0` or `.*`, which have no name.
    fn attribute_step(&mut self) -> Parsed<Option<String>> {
        self.take(1);
        match self.peek() {
            [b'0'..=b'9', ..] => self.number().map(|_| None),
            [b'*', ..] => self.expect("*").map(|()| None),
            _ => self.name("an attribute's name").map(|name| Some(name.into())),
        }
    }

    fn list(&mut self, close: u8) -> Parsed<Vec<Expr>> {
        let mut items = Vec::new();
        self.each_item(close, |cursor| cursor.expression().map(|item| Self::keep(&mut items, item)))?;
        Ok(items)
    }

    /// Calls `item` to read each of the items before `close`.
    pub(crate) fn each_item(&mut self, close: u8, mut item: impl FnMut(&mut Self) -> Parsed<()>) -> Parsed<()> {
        while self.peek().first() != Some(&close) {
            item(self)?;
            if close == b')' && self.eat("...") {
                break;
            }
            if !self.eat(",") && self.peek().first() != Some(&close) {
                return Err(self.expected(&format!("`,` or `{}`", char::from(close))));
            }
        }
        Ok(())
    }

    pub(crate) fn tuple(&mut self) -> Parsed<Kind> {
        if self.eat_keyword("for") { self.comprehension(|_| Ok(None)) } else { self.list(b']').map(Kind::Tuple) }
    }

    pub(crate) fn object(&mut self) -> Parsed<Kind> {
        if !self.eat_keyword("for") {
            return self.nested(Newlines::Significant, Self::object_items).map(Kind::Object);
        }
        self.comprehension(|cursor| {
            cursor.expect("=>")?;
            let value = cursor.expression()?;
            cursor.eat("...");
            Ok(Some(value))
        })
    }

    fn object_items(&mut self) -> Parsed<Vec<(Expr, Expr)>> {
        let mut items = Vec::new();
        while !self.object_ends() {
            let word = self.peek_name();
            let mut key = self.expression()?;
            if matches!(&key.kind, Kind::Reference(names) if names == &[word]) {
                key.kind = Kind::Text(word.into());
            }
            self.after_key()?;
            Self::keep(&mut items, (key, self.expression()?));
            self.after_entry()?;
        }
        Ok(items)
    }

    #[inline]
    pub(crate) fn object_ends(&mut self) -> bool {
        while self.eat("\n") {}
        self.rest().starts_with('}')
    }

    #[inline]
    pub(crate) fn after_key(&mut self) -> Parsed<()> {
        if self.eat("=") || self.eat(":") { Ok(()) } else { Err(self.expected("`=` after the key")) }
    }

    #[inline]
    pub(crate) fn after_entry(&mut self) -> Parsed<()> {
        if self.eat(",") || self.eat("\n") || self.rest().starts_with('}') {
            return Ok(());
        }
        Err(self.expected("`,`, a new line or `}`"))
    }

    /// Reads what follows `for`. `value` reads the `=> value` that only an object has.
    fn comprehension(&mut self, value: impl FnOnce(&mut Self) -> Parsed<Option<Expr>>) -> Parsed<Kind> {
        let mut each = self.for_header()?;
        self.expect(":")?;
        each.scoped.push(self.expression()?);
        each.scoped.extend(value(self)?);
        if self.eat_keyword("if") {
            each.scoped.push(self.expression()?);
        }
        Ok(Kind::For(each))
    }

    /// Reads `key, value in collection`.
    pub(crate) fn for_header(&mut self) -> Parsed<Box<For>> {
        let mut names = vec![self.name("a name after `for`")?.to_owned()];
        if self.eat(",") {
            names.push(self.name("a second name")?.to_owned());
        }
        if !self.eat_keyword("in") {
            return Err(self.expected("`in`"));
        }
        Ok(Box::new(For { names, collection: self.expression()?, scoped: Vec::new() }))
    }
}
