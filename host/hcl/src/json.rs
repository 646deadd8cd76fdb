//! The JSON syntax, in which blocks and arguments look alike and every string is a template.

use jsonc_parser::ast::{ObjectPropName, Value};
use jsonc_parser::common::Ranged;
use jsonc_parser::errors::ParseErrorKind;
use jsonc_parser::{CollectOptions, ParseOptions};

use crate::cursor::{Cursor, Parsed, syntax};
use crate::{Attribute, Block, Body, Expr, Kind, MAX_DEPTH, ParseError, Pos};

/// Given the kind of a block (empty for the file) and a property of it, says how many labels the property's blocks
/// have, or nothing if it is not known to be a block.
type Labels = fn(parent: &str, property: &str) -> Option<usize>;

const STRICT: ParseOptions = ParseOptions {
    allow_comments: false,
    allow_loose_object_property_names: false,
    allow_trailing_commas: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// Parses a file in the JSON syntax, whose first byte is at `start`. A property becomes blocks if `labels` says so, or
/// if there is a `dynamic` block in it, and otherwise an argument.
pub fn parse_json(text: &str, start: Pos, labels: Labels) -> Result<Body, ParseError> {
    let parsed = jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &STRICT).map_err(|error| {
        let pos = Pos(start.0 + error.range().start);
        match error.kind() {
            ParseErrorKind::NestingDepthExceeded => ParseError::TooDeep(pos),
            kind => ParseError::Syntax(pos, format!("invalid JSON: {kind}")),
        }
    })?;
    let Some(root) = parsed.value else { return syntax(start, "expected a JSON object, found an empty file") };
    let root = expression(root, start, 0)?;
    body(properties(root)?, "", labels)
}

/// Reads an argument from JSON as the bodies of the blocks, with no labels, that a schema has shown it to be.
pub fn json_bodies(value: &Expr) -> impl Iterator<Item = (Pos, Body)> {
    value.items().iter().filter_map(|item| {
        let body = body(properties(item.clone()).ok()?, "", |_, _| None).ok()?;
        matches!(item.kind, Kind::Object(_)).then_some((item.pos, body))
    })
}

fn expression(value: Value, start: Pos, depth: usize) -> Parsed<Expr> {
    let pos = Pos(start.0 + value.start());
    if depth > MAX_DEPTH {
        return Err(ParseError::TooDeep(pos));
    }
    let inner = |value| expression(value, start, depth + 1);
    let kind = match value {
        Value::NullKeyword(_) => Kind::Null,
        Value::BooleanLit(literal) => Kind::Bool(literal.value),
        Value::NumberLit(literal) => Kind::Number(literal.value.parse().unwrap_or(f64::NAN)),
        Value::StringLit(literal) => match <Cursor>::new(&literal.value, Pos(pos.0 + 1)).bare_template() {
            Err(ParseError::Syntax(_, message)) => Kind::BadTemplate(message),
            template => template?.kind,
        },
        Value::Array(array) => Kind::Tuple(array.elements.into_iter().map(inner).collect::<Parsed<_>>()?),
        Value::Object(object) => {
            let mut items = Vec::new();
            for property in object.properties {
                match property.name {
                    ObjectPropName::String(name) if name.value != "//" => {
                        items.push((inner(Value::StringLit(name))?, inner(property.value)?));
                    }
                    _comment => {}
                }
            }
            Kind::Object(items)
        }
    };
    Ok(Expr { pos, kind })
}

/// The properties of an object, or of all the objects in an array.
fn properties(value: Expr) -> Parsed<Vec<(Expr, Expr)>> {
    match value.kind {
        Kind::Null => Ok(Vec::new()),
        Kind::Object(items) => Ok(items),
        Kind::Tuple(objects) => {
            let each: Parsed<Vec<_>> = objects.into_iter().map(properties).collect();
            Ok(each?.into_iter().flatten().collect())
        }
        _ => syntax(value.pos, "expected a JSON object or an array of objects"),
    }
}

fn body(properties: Vec<(Expr, Expr)>, kind: &str, labels: Labels) -> Parsed<Body> {
    let mut body = Body::default();
    for (key, value) in properties {
        let name = key.text().unwrap_or_default().to_owned();
        let count = match (kind, name.as_str()) {
            ("dynamic", "content") => Some(0),
            // Here a property is a value whatever it holds.
            ("locals" | "variable" | "output" | "module" | "dynamic", _) => labels(kind, &name),
            (_, "dynamic") if is_dynamic(&value) => Some(1),
            _ => labels(kind, &name).or_else(|| holds_dynamic(&value).then_some(0)),
        };
        match count {
            Some(count) => {
                let header = Block { pos: key.pos, kind: name, labels: Vec::new(), body: Body::default() };
                blocks(header, count, value, labels, &mut body.blocks)?;
            }
            None => body.attributes.push(Attribute { pos: key.pos, name, value, from_json: true }),
        }
    }
    Ok(body)
}

/// Adds the blocks in `value`, which has one level of objects for each label that `header` still lacks.
fn blocks(header: Block, count: usize, value: Expr, labels: Labels, all: &mut Vec<Block>) -> Parsed<()> {
    if header.labels.len() < count {
        for (key, value) in properties(value)? {
            let mut header = Block { pos: key.pos, ..header.clone() };
            header.labels.push(key.text().unwrap_or_default().into());
            blocks(header, count, value, labels, all)?;
        }
        return Ok(());
    }
    let bodies = match value.kind {
        Kind::Null => Vec::new(),
        Kind::Tuple(bodies) => bodies,
        _ => vec![Expr { pos: header.pos, ..value }],
    };
    for one in bodies {
        all.push(Block { pos: one.pos, body: body(properties(one)?, &header.kind, labels)?, ..header.clone() });
    }
    Ok(())
}

fn values(value: &Expr) -> impl Iterator<Item = (&Expr, &Expr)> {
    let objects = value.items().iter().filter_map(|item| match &item.kind {
        Kind::Object(items) => Some(items),
        _ => None,
    });
    objects.flatten().map(|(key, value)| (key, value))
}

fn is_dynamic(value: &Expr) -> bool {
    values(value).flat_map(|(_, bodies)| bodies.items()).any(|body| body.field("for_each").is_some())
}

fn holds_dynamic(value: &Expr) -> bool {
    values(value).any(|(key, value)| (key.text() == Some("dynamic") && is_dynamic(value)) || holds_dynamic(value))
}
