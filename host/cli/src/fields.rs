//! Turns what a person types into the fields of an event.

use std::io::Read;

use anyhow::{Context, Result, bail};
use serde_json::{Map, Value};
use stepwell::Json;

/// An object, from an argument such as `--input` and from `--set`. `most` is the limit on their size.
pub fn input(input: Option<&str>, sets: &[(String, String)], schema: Option<&Value>, most: u64) -> Result<Json> {
    // One byte past the limit is enough to refuse it.
    let read = |source: &mut dyn Read| std::io::read_to_string(source.take(most + 1));
    let text = match input {
        None => "{}".into(),
        Some("-") => read(&mut std::io::stdin()).context("cannot read the input from standard input")?,
        Some(text) => match text.strip_prefix('@') {
            Some(path) => std::fs::File::open(path)
                .and_then(|mut file| read(&mut file))
                .with_context(|| format!("cannot read the input file `{path}`"))?,
            None => text.into(),
        },
    };
    if text.len() as u64 > most {
        bail!(stepwell::Failure::past(stepwell::Limit::EventSize, most, "the input is too large"));
    }
    let misfit = |error| match input.and_then(|input| input.strip_prefix('@')) {
        Some(path) => anyhow::anyhow!("the input file `{path}` is not JSON: {error}"),
        None => anyhow::anyhow!("the input is not JSON: {error}. Give an object, or `@FILE` for a file of one"),
    };
    let json: Json = text.trim_start_matches('\u{feff}').parse().map_err(misfit)?;
    if sets.is_empty() || !json.is_object() {
        return Ok(json);
    }
    let mut fields: Value = json.parse().map_err(misfit)?;
    for (key, text) in sets {
        let (mut place, mut field) = (&mut fields, schema);
        let is_one_key = schema.and_then(|root| property(root, root, key)).is_some();
        for name in key.splitn(if is_one_key { 1 } else { usize::MAX }, '.') {
            if place.is_null() {
                *place = Map::new().into();
            }
            let object =
                place.as_object_mut().with_context(|| format!("`--set {key}` goes into what is not an object"))?;
            place = object.entry(name).or_insert(Value::Null);
            field = schema.zip(field).and_then(|(root, field)| property(root, field, name));
        }
        *place = typed(text, schema.zip(field));
    }
    Ok(fields.into())
}

/// `text` as JSON, unless it is not JSON or the field takes a string. `field` is the root schema and the field's own.
pub fn typed(text: &str, field: Option<(&Value, &Value)>) -> Value {
    let takes = |name: &str| {
        let has = |form: &Value| {
            form["type"] == name || form["type"].as_array().is_some_and(|all| all.contains(&name.into()))
        };
        field.is_some_and(|(root, field)| forms(root, field).into_iter().any(has))
    };
    let parsed = serde_json::from_str::<Value>(text).ok();
    match text.trim().to_lowercase().as_str() {
        "y" | "yes" | "true" if takes("boolean") => true.into(),
        "n" | "no" | "false" if takes("boolean") => false.into(),
        _ => parsed.filter(|_| !takes("string")).unwrap_or_else(|| text.into()),
    }
}

fn property<'a>(root: &'a Value, schema: &'a Value, name: &str) -> Option<&'a Value> {
    forms(root, schema).into_iter().find_map(|form| form["properties"].get(name))
}

/// A schema and its alternatives, with references followed.
fn forms<'a>(root: &'a Value, schema: &'a Value) -> Vec<&'a Value> {
    let (mut forms, mut next) = (vec![schema], 0);
    // Bounded, because references may go round.
    while let Some(&form) = forms.get(next).filter(|_| next < 100) {
        forms.extend(form["$ref"].as_str().and_then(|reference| root.pointer(reference.strip_prefix('#')?)));
        forms.extend(["anyOf", "oneOf", "allOf"].iter().filter_map(|keyword| form[keyword].as_array()).flatten());
        next += 1;
    }
    forms
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_value_takes_the_type_of_its_field() {
        let schema = json!({
            "properties": {
                "name": {"type": ["string", "null"]}, "strict": {"type": "boolean"}, "a.b": {"type": "integer"},
                "inner": {"anyOf": [{"$ref": "#/$defs/Inner"}]},
            },
            "$defs": {"Inner": {"properties": {"zip": {"type": "string"}}}},
        });
        let sets =
            [("name", "12"), ("strict", "Yes"), ("a.b", "3"), ("inner.zip", "10115"), ("list", "[1]"), ("word", "hi")];
        let sets = sets.map(|(key, value)| (key.to_owned(), value.to_owned()));
        let fields = input(Some("\u{feff}{\"name\": 1, \"kept\": 2}\r\n"), &sets, Some(&schema), 100).unwrap();
        let expected = json!({
            "name": "12", "kept": 2, "strict": true, "a.b": 3, "inner": {"zip": "10115"}, "list": [1], "word": "hi",
        });
        assert_eq!(fields.parse::<Value>().unwrap(), expected);
    }
}
