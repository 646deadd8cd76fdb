//! The part of a changed value that decides whether it still fits a schema.
//!
//! Most schemas judge each field and each list item by itself. There, what has not changed still fits, and can be left
//! out. Under any other rule the value is kept whole.

use std::collections::BTreeSet;

use serde::{Serialize, Serializer};
use serde_json::Value;

use super::cost::follow;
use crate::state::Touched;

/// Keywords that judge nothing.
const NOTES: &[&str] = &["$schema", "$id", "$comment", "$defs", "definitions", "title", "description", "default"];
/// Keywords that judge only a value's type, the presence of named fields, or its parts one by one.
const PIECEWISE: &[&str] = &["type", "required", "properties", "additionalProperties", "propertyNames", "items"];
/// Following a reference takes time in proportion to it.
const LONGEST_REFERENCE: usize = 200;

/// If `value` fitted before it was `touched`, and this fits, then `value` does.
#[derive(Clone, Copy)]
pub struct Excerpt<'a> {
    pub root: &'a Value,
    pub schema: &'a Value,
    pub value: &'a Value,
    pub touched: Option<&'a Touched<'a>>,
}

impl<'a> Excerpt<'a> {
    /// The one subschema that judges the value, if it does so piecewise.
    fn piecewise(&self) -> Option<&'a Value> {
        let mut schema = self.schema;
        // This ends, because a schema that applies itself to the same value has been refused.
        loop {
            let Value::Object(keywords) = schema else { return Some(schema) };
            let mut rules = keywords.iter().filter(|(keyword, _)| !NOTES.contains(&keyword.as_str()));
            if rules.clone().all(|(keyword, rule)| PIECEWISE.contains(&&**keyword) && !is_tuple(keyword, rule)) {
                return Some(schema);
            }
            let (keyword, rule) = rules.next().filter(|_| rules.next().is_none())?;
            schema = match (keyword.as_str(), rule) {
                ("$ref", Value::String(to)) if to.len() <= LONGEST_REFERENCE => follow(self.root, to).ok()?,
                ("anyOf", Value::Array(choices)) => match &choices[..] {
                    [some, none] | [none, some] if is_only_null(none) => some,
                    _ => return None,
                },
                _ => return None,
            };
        }
    }
}

fn is_only_null(schema: &Value) -> bool {
    schema["type"] == "null" && schema.get("$ref").is_none()
}

fn is_tuple(keyword: &str, rule: &Value) -> bool {
    keyword == "items" && rule.is_array()
}

impl Serialize for Excerpt<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let is_new = self.touched.is_some_and(|touched| touched.is_replaced);
        match (if is_new { None } else { self.piecewise() }, self.value) {
            (Some(schema), Value::Object(fields)) => {
                let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
                let changed = self.touched.into_iter().flat_map(|touched| touched.fields.keys().copied());
                let field = |key| {
                    let schema = schema["properties"].get(key).unwrap_or(&schema["additionalProperties"]);
                    let touched = self.touched.and_then(|touched| touched.fields.get(key));
                    Some((key, Self { schema, value: fields.get(key)?, touched, ..*self }))
                };
                serializer.collect_map(required.chain(changed).collect::<BTreeSet<_>>().into_iter().filter_map(field))
            }
            (Some(_), Value::Array(items)) => items
                [items.len().saturating_sub(self.touched.map_or(0, |touched| touched.appended))..]
                .serialize(serializer),
            (Some(_), Value::String(_)) => serializer.serialize_str(""),
            (_, value) => value.serialize(serializer),
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;
    use serde_json::json;

    use crate::schema::Schema;
    use crate::{Change, State};

    fn schemas() -> [Schema; 1] {
        let source = json!({
            "type": "object",
            "required": ["a", "b"],
            "properties": {
                "a": { "anyOf": [{ "$ref": "#/$defs/Node" }, { "type": "null" }] },
                "b": { "type": ["array", "string"], "items": { "type": "integer", "maximum": 2 } },
                "c": { "anyOf": [
                    { "additionalProperties": { "type": "integer" } }, { "additionalProperties": { "type": "string" } },
                ] },
            },
            "additionalProperties": { "maxItems": 2, "maxProperties": 2, "uniqueItems": true },
            "$defs": { "Node": {
                "type": "object",
                "required": ["b"],
                "properties": { "a": { "$ref": "#/$defs/Node" }, "b": { "minLength": 1 } },
                "additionalProperties": { "type": ["integer", "array"], "items": { "type": "string" } },
            } },
        });
        [Schema::new(source, &mut 0).unwrap()]
    }

    #[test]
    fn checking_what_changed_gives_the_verdict_of_checking_all() {
        let values = json!([1, 2, "", "x", null, [], [1], {}, { "b": 1 }, { "b": "x", "c": 1 }]);
        let (schemas, mut accepted) = (schemas(), 0);
        for seed in 0..200 {
            let (mut dice, mut state) = (StdRng::seed_from_u64(seed), State::default());
            for _ in 0..200 {
                let change = |_| {
                    let path =
                        (0..dice.random_range(1..4)).map(|_| ["a", "b", "c", "d"][dice.random_range(0..4)].into());
                    let (path, value) = (path.collect(), crate::Json::from(&values[dice.random_range(0..10)]));
                    let kinds = [Change::Set, Change::Add, Change::Append, Change::Merge, |_| Change::Delete];
                    (path, kinds[dice.random_range(0..5)](value))
                };
                let mut changes: Vec<_> = (0..=seed % 3).map(change).collect();
                if state == State::default() && dice.random_bool(0.2) {
                    changes = vec![(vec![], Change::Set(json!({ "a": { "b": "x" }, "b": [] }).into()))];
                }
                // A state that has just been read is checked whole.
                let mut afresh = State::new(&state.value().into()).unwrap();
                let verdict = state.apply(&changes, &schemas);
                assert_eq!((&verdict, &state), (&afresh.apply(&changes, &schemas), &afresh), "seed {seed}");
                accepted += u32::from(verdict.is_ok());
            }
        }
        assert!(accepted > 5_000, "{accepted}");
    }

    #[test]
    fn what_has_not_changed_is_left_out() {
        let value = json!({ "a": { "b": "kept", "c": 1, "d": 2 }, "b": [0, 1, 2], "e": "long" });
        let (paths, [schema]) = ([vec!["a".into(), "d".into()], vec!["b".into()]], schemas());
        let mut touched = super::Touched::default();
        touched.at(&paths[0]).is_replaced = true;
        touched.at(&paths[1]).appended = 1;
        let (root, touched) = (&schema.source, Some(&touched));
        let excerpt = super::Excerpt { root, schema: root, value: &value, touched };
        assert_eq!(json!(excerpt), json!({ "a": { "b": "kept", "d": 2 }, "b": [2] }));
    }
}
