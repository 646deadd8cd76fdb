//! Quoted strings, heredocs and JSON strings, with their interpolations and directives.

use std::borrow::Cow;

use crate::cursor::{Cursor, Newlines, Parsed, syntax};
use crate::{Expr, Kind, Pos};

#[derive(Clone, Copy, PartialEq)]
enum Form<'a> {
    Quoted,
    Heredoc {
        marker: &'a str,
    },
    /// The whole of the cursor's text.
    Bare,
}

#[derive(Clone, Copy)]
struct Template<'a> {
    form: Form<'a>,
    start: Pos,
}

/// The `else`, `endif` or `endfor` that ended a run of parts, or nothing at the template's end.
type Closer<'a> = Option<(Pos, &'a str)>;

impl<'a, const SKIM: bool> Cursor<'a, SKIM> {
    pub(crate) fn quoted(&mut self) -> Parsed<Expr> {
        let start = self.pos();
        self.take(1);
        self.template(Template { form: Form::Quoted, start })
    }

    pub(crate) fn heredoc(&mut self) -> Parsed<Expr> {
        let start = self.pos();
        match self.open_heredoc()? {
            Some(template) => self.template(template),
            None => Ok(Expr { pos: start, kind: Kind::Text(String::new()) }),
        }
    }

    /// Reads a heredoc's first line, or all of it if it is empty.
    fn open_heredoc(&mut self) -> Parsed<Option<Template<'a>>> {
        let start = self.pos();
        self.take(2);
        self.take_exact("-");
        let marker_pos = self.pos();
        let marker = self.name("a heredoc's marker")?;
        if self.pos().0 != marker_pos.0 + marker.len() || !(self.take_exact("\n") || self.take_exact("\r\n")) {
            return syntax(start, "a heredoc starts with `<<` and its marker, with no space or text after either");
        }
        Ok((!self.take_marker(marker)).then_some(Template { form: Form::Heredoc { marker }, start }))
    }

    pub(crate) fn bare_template(&mut self) -> Parsed<Expr> {
        self.template(Template { form: Form::Bare, start: self.pos() })
    }

    fn template(&mut self, template: Template<'a>) -> Parsed<Expr> {
        let mut parts = Vec::new();
        if let Some((pos, keyword)) = self.parts(template, &mut parts)? {
            return syntax(pos, format!("this `{keyword}` has no directive to close"));
        }
        let kind = match parts.as_slice() {
            [] => Kind::Text(String::new()),
            [only] if only.text().is_some() => parts.remove(0).kind,
            // `"${x}"` is `x` itself, whatever its type.
            [_] => return Ok(parts.remove(0)),
            _ => Kind::Template(parts),
        };
        Ok(Expr { pos: template.start, kind })
    }

    fn parts(&mut self, template: Template<'a>, parts: &mut Vec<Expr>) -> Parsed<Closer<'a>> {
        loop {
            let pos = self.pos();
            let mut text = String::new();
            let ended = self.literal(template, &mut text)?;
            if !text.is_empty() {
                Self::keep(parts, Expr { pos, kind: Kind::Text(text) });
            }
            if ended {
                return Ok(None);
            }
            let pos = self.pos();
            let interpolation = self.take(2) == "${";
            self.take_exact("~");
            if interpolation {
                Self::keep(parts, self.sequence(Self::expression)?);
                continue;
            }
            let keyword = self.nested(Newlines::Ignored, |cursor| cursor.name("`if` or `for`"))?;
            let kind = match keyword {
                "if" => self.if_directive(template, pos)?,
                "for" => self.for_directive(template, pos)?,
                "else" | "endif" | "endfor" => return self.sequence(|_| Ok(Some((pos, keyword)))),
                _ => return syntax(pos, format!("`{keyword}` is not a directive; write `%%{{` for a literal `%{{`")),
            };
            Self::keep(parts, Expr { pos, kind });
        }
    }

    /// Reads the rest of a `${…}` or `%{…}`.
    fn sequence<T>(&mut self, inside: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.nested(Newlines::Ignored, |cursor| {
            let parsed = inside(cursor)?;
            if cursor.eat("}") || cursor.eat("~}") {
                return Ok(parsed);
            }
            Err(cursor.expected("`}` to end the template sequence (a literal `${` is written `$${`)"))
        })
    }

    fn if_directive(&mut self, template: Template<'a>, pos: Pos) -> Parsed<Kind> {
        let mut parts = vec![self.sequence(Self::expression)?];
        let mut closer = self.directive_body(template, &mut parts)?;
        if matches!(closer, Some((_, "else"))) {
            closer = self.directive_body(template, &mut parts)?;
        }
        close(pos, closer, "endif").map(|()| Kind::Operation(parts))
    }

    fn for_directive(&mut self, template: Template<'a>, pos: Pos) -> Parsed<Kind> {
        let mut each = self.sequence(Self::for_header)?;
        let closer = self.directive_body(template, &mut each.scoped)?;
        close(pos, closer, "endfor").map(|()| Kind::For(each))
    }

    fn directive_body(&mut self, template: Template<'a>, parts: &mut Vec<Expr>) -> Parsed<Closer<'a>> {
        self.nested(Newlines::Ignored, |cursor| cursor.parts(template, parts))
    }

    /// Reads text up to the next `${` or `%{`, or through the template's end, and says whether that was reached.
    fn literal(&mut self, Template { form, start }: Template<'a>, text: &mut String) -> Parsed<bool> {
        loop {
            let plain = self.rest().bytes().take_while(|byte| !matches!(byte, b'$' | b'%' | b'"' | b'\\' | b'\n'));
            text.push_str(self.take(plain.count()));
            match (self.rest().as_bytes(), form) {
                ([b'$' | b'%', b'{', ..], _) => return Ok(false),
                ([b'$', b'$', b'{', ..] | [b'%', b'%', b'{', ..], _) => text.push_str(&self.take(3)[1..]),
                ([b'"', ..], Form::Quoted) => return Ok(self.take_exact("\"")),
                ([b'\\', ..], Form::Quoted) => text.push(self.escape()?),
                ([] | [b'\n', ..], Form::Quoted) => {
                    return syntax(start, "this string has no closing `\"` on its line");
                }
                ([], Form::Bare) => return Ok(true),
                ([], Form::Heredoc { marker }) => {
                    return syntax(start, format!("this heredoc has no closing line with only `{marker}`"));
                }
                ([b'\n', ..], Form::Heredoc { marker }) => {
                    text.push_str(self.take(1));
                    if self.take_marker(marker) {
                        return Ok(true);
                    }
                }
                _ => text.push_str(self.take(1)),
            }
        }
    }

    /// Takes the line that starts here, but not its line break, if it holds only `marker`.
    fn take_marker(&mut self, marker: &str) -> bool {
        let line = self.rest().split('\n').next().unwrap_or_default();
        line.trim() == marker && self.take_exact(line)
    }

    fn escape(&mut self) -> Parsed<char> {
        let rest = self.rest();
        let code = |end| {
            let digits = rest.get(2..end).filter(|digits| !digits.starts_with('+'))?;
            Some((char::from_u32(u32::from_str_radix(digits, 16).ok()?)?, end))
        };
        let escaped = match rest.as_bytes().get(1) {
            Some(b'n') => Some(('\n', 2)),
            Some(b'r') => Some(('\r', 2)),
            Some(b't') => Some(('\t', 2)),
            Some(b'"') => Some(('"', 2)),
            Some(b'\\') => Some(('\\', 2)),
            Some(b'u') => code(6),
            Some(b'U') => code(10),
            _ => None,
        };
        let Some((character, length)) = escaped else {
            return syntax(self.pos(), r"this is not an escape sequence; write `\\` for a backslash");
        };
        self.take(length);
        Ok(character)
    }
}

impl<'a> Cursor<'a, true> {
    /// Reads a quoted string's text or, as borrowed, the source of a template between its quotes.
    pub(crate) fn quoted_text(&mut self) -> Parsed<Cow<'a, str>> {
        let start = self.pos();
        self.take(1);
        self.text_or_source(Template { form: Form::Quoted, start }, |source| &source[..source.len() - 1])
    }

    /// Reads a heredoc's text or the source of its lines, without the indentation that `<<-` removes.
    pub(crate) fn heredoc_text(&mut self) -> Parsed<Cow<'a, str>> {
        let indented = self.rest().starts_with("<<-");
        let Some(template) = self.open_heredoc()? else { return Ok("".into()) };
        let text = self.text_or_source(template, |source| source.trim_end_matches(|c| c != '\n'))?;
        Ok(if indented { unindent(&text).into() } else { text })
    }

    fn text_or_source(&mut self, template: Template<'a>, unclose: fn(&str) -> &str) -> Parsed<Cow<'a, str>> {
        let (source, mut text) = (self.rest(), String::new());
        if self.literal(template, &mut text)? {
            return Ok(text.into());
        }
        self.template(template)?;
        Ok(unclose(&source[..source.len() - self.rest().len()]).into())
    }
}

/// Blank lines neither count towards the indentation nor lose it.
fn unindent(text: &str) -> String {
    let indent = |line: &str| line.chars().position(|c| !c.is_whitespace());
    let least = text.lines().filter_map(indent).min().unwrap_or(0);
    let mut all = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        let start = indent(line).and_then(|_| line.char_indices().nth(least));
        all.push_str(&line[start.map_or(0, |(start, _)| start)..]);
    }
    all
}

fn close(directive: Pos, closer: Closer, wanted: &str) -> Parsed<()> {
    match closer {
        Some((_, keyword)) if keyword == wanted => Ok(()),
        Some((pos, keyword)) => syntax(pos, format!("expected `{wanted}`, found `{keyword}`")),
        None => syntax(directive, format!("this directive has no `%{{ {wanted} }}`")),
    }
}
