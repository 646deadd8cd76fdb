//! A schema's width: the most subschemas that can apply to one value. A check costs at most that for each value.
//!
//! A few lines of `$ref` can describe billions of visits, and the check runs on the host, where there is no fuel.

use std::collections::BTreeMap;

use serde_json::Value;

const MOST_WIDTH: u64 = 5_000;
/// Compiling and checking both recurse on the host's stack, once for each level of the schema and of the value.
const MOST_DEPTH: u32 = 64;
const MOST_PATTERNS: u64 = 100;

pub fn measure(schema: &Value) -> Result<u64, String> {
    Meter { root: schema, references: BTreeMap::new(), patterns: 0 }.measure(schema, 0).map(|size| size.width)
}

#[derive(Clone, Copy, Default)]
struct Size {
    width: u64,
    depth: u32,
}

struct Meter<'a> {
    root: &'a Value,
    /// A reference that is being measured counts as nothing: the validator visits a cycle once for each value.
    references: BTreeMap<&'a str, Size>,
    patterns: u64,
}

impl<'a> Meter<'a> {
    fn measure(&mut self, schema: &'a Value, level: u32) -> Result<Size, String> {
        let too_deep = || format!("it nests more than {MOST_DEPTH} schemas deep");
        if level > MOST_DEPTH {
            return Err(too_deep());
        }
        let mut size = Size { width: 1, depth: 0 };
        let mut passes = 1;
        for (keyword, value) in schema.as_object().into_iter().flatten() {
            let parts: Vec<&Value> = match (keyword.as_str(), value) {
                ("$ref", Value::String(reference)) => {
                    let target = self.follow(reference, level)?;
                    size = Size { width: size.width + target.width, depth: size.depth.max(target.depth + 1) };
                    continue;
                }
                ("$dynamicRef" | "$recursiveRef", _) => return Err(format!("`{keyword}` is not supported")),
                ("$id" | "id", Value::String(_)) if level > 0 => return Err("only its root may have an `$id`".into()),
                ("enum" | "required", Value::Array(values)) => {
                    size.width += values.len() as u64 / 16;
                    continue;
                }
                ("pattern", _) => {
                    self.patterns += 1;
                    continue;
                }
                ("allOf" | "anyOf" | "oneOf" | "prefixItems" | "items", Value::Array(parts)) => parts.iter().collect(),
                ("properties" | "patternProperties" | "dependentSchemas" | "dependencies", Value::Object(parts)) => {
                    parts.values().collect()
                }
                (
                    "not"
                    | "if"
                    | "then"
                    | "else"
                    | "items"
                    | "additionalItems"
                    | "contains"
                    | "propertyNames"
                    | "additionalProperties"
                    | "unevaluatedProperties"
                    | "unevaluatedItems"
                    | "contentSchema",
                    part,
                ) => vec![part],
                _ => continue,
            };
            if keyword == "patternProperties" {
                self.patterns += parts.len() as u64;
            }
            // These go over their neighbours again, to learn what those have looked at.
            passes += u64::from(keyword.starts_with("unevaluated"));
            // Each of these parts applies to another value, so only the widest counts.
            let apart = matches!(keyword.as_str(), "properties" | "prefixItems" | "items");
            let mut width = 0;
            for part in parts {
                let part = self.measure(part, level + 1)?;
                width = if apart { part.width.max(width) } else { part.width + width };
                size.depth = size.depth.max(part.depth + 1);
            }
            size.width += width;
        }
        size.width *= passes;
        match size {
            _ if self.patterns > MOST_PATTERNS => Err(format!("it has more than {MOST_PATTERNS} patterns")),
            Size { depth, .. } if depth > MOST_DEPTH => Err(too_deep()),
            Size { width, .. } if width > MOST_WIDTH => {
                Err(format!("it applies more than {MOST_WIDTH} subschemas to one value"))
            }
            size => Ok(size),
        }
    }

    fn follow(&mut self, reference: &'a str, level: u32) -> Result<Size, String> {
        if let Some(&size) = self.references.get(reference) {
            return Ok(size);
        }
        let pointer = reference.strip_prefix('#').filter(|pointer| !pointer.contains('%'));
        let Some(target) = pointer.and_then(|pointer| self.root.pointer(pointer)) else {
            let reference = crate::text::excerpt(reference, 200);
            return Err(format!(
                "`$ref` names `{reference}`, but may only point into the schema, as `#/$defs/Name` does"
            ));
        };
        self.references.insert(reference, Size::default());
        let size = self.measure(target, level + 1)?;
        self.references.insert(reference, size);
        Ok(size)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn references_that_double_are_refused() {
        let mut schema = json!({ "$ref": "#/$defs/0", "$defs": { "20": true } });
        for n in 0..20 {
            let next = json!({ "$ref": format!("#/$defs/{}", n + 1) });
            schema["$defs"][n.to_string()] = json!({ "allOf": [next, next] });
        }
        assert_eq!(measure(&schema), Err("it applies more than 5000 subschemas to one value".into()));
    }

    #[test]
    fn many_fields_and_recursion_are_narrow() {
        let mut schema = json!({ "properties": { "children": { "items": { "$ref": "#" } } } });
        for n in 0..10_000 {
            schema["properties"][n.to_string()] = json!({ "type": "string" });
        }
        assert!(measure(&schema).unwrap() < 10);
    }
}
