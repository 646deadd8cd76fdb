//! What checking a value against a schema can cost.
//!
//! A few lines of `$ref` can describe billions of visits or endless recursion, and the check runs on the host, where
//! there is no fuel.

use std::collections::BTreeMap;

use serde_json::Value;

const MOST_WIDTH: u64 = 5_000;
const MOST_NESTING: u64 = 200;
const MOST_IN_PLACE: u64 = 16;
const MOST_RECURSIVE_PARTS: usize = 2_000;
const LONGEST_PATTERN: usize = 4_096;

pub type Places = BTreeMap<*const Value, usize>;

#[derive(Debug, PartialEq)]
pub struct Cost {
    /// The most subschemas that can apply to one value.
    pub width: u64,
    /// The most subschemas on a path that meets none twice.
    pub nesting: u64,
    /// For a recursive schema, the most subschemas on a path that stays on one value.
    pub in_place: Option<u64>,
    /// The regular expressions in it.
    pub patterns: usize,
}

/// A subschema, and the places of those that it applies.
#[derive(Default)]
struct Part<'a> {
    /// What it costs by itself.
    weight: u64,
    /// What it costs by itself for each byte of a value, apart from its patterns.
    reading: u64,
    patterns: Vec<&'a str>,
    /// How often it goes over the others.
    passes: u64,
    /// Those that apply to the same value.
    in_place: Vec<usize>,
    /// Those that apply to values inside it. Of each group, only one applies to any one value.
    inside: Vec<Vec<usize>>,
}

pub fn measure(schema: &Value) -> Result<Cost, String> {
    let (parts, _) = parts(schema)?;
    let patterns = parts.iter().map(|part| part.patterns.len()).sum();
    if parts.iter().flat_map(|part| &part.patterns).any(|pattern| pattern.len() > LONGEST_PATTERN) {
        return Err(format!("it has a pattern of more than {LONGEST_PATTERN} bytes"));
    }
    let mut whole = Walk::new(&parts, true);
    let (width, nesting) = whole.visit(0, 0)?;
    if !whole.met_cycle {
        return Ok(Cost { width, nesting, in_place: None, patterns });
    }
    if parts.len() > MOST_RECURSIVE_PARTS {
        return Err(format!("it is recursive, and has more than {MOST_RECURSIVE_PARTS} subschemas"));
    }
    if parts.iter().any(|part| part.passes > 1) {
        return Err("it is recursive, and has `unevaluatedProperties` or `unevaluatedItems`".into());
    }
    let mut flat = Walk::new(&parts, false);
    let longest = (0..parts.len()).try_fold(0, |longest, part| flat.visit(part, 0).map(|size| size.1.max(longest)))?;
    if flat.met_cycle || longest > MOST_IN_PLACE {
        return Err(format!("it applies a chain of more than {MOST_IN_PLACE} subschemas to one value"));
    }
    // The validator remembers what each reference gave for each value, so no subschema is applied to one twice.
    Ok(Cost { width: width.max(parts.len() as u64), nesting: parts.len() as u64, in_place: Some(longest), patterns })
}

/// The most that one byte of a value can cost, in readings of a byte. The schema must have passed [`measure`].
pub fn per_byte(schema: &Value, pattern_cost: fn(&str) -> u64) -> u64 {
    let Ok((mut parts, _)) = parts(schema) else { return u64::MAX };
    for part in &mut parts {
        part.weight = part.reading + part.patterns.iter().copied().map(pattern_cost).sum::<u64>();
    }
    let mut walk = Walk { most_width: u64::MAX, ..Walk::new(&parts, true) };
    let widest = walk.visit(0, 0).map_or(u64::MAX, |(width, _)| width);
    if walk.met_cycle { widest.max(parts.iter().map(|part| part.weight).sum()) } else { widest }
}

/// What a keyword costs for each byte of the value that it is applied to.
fn reading(keyword: &str, value: &Value) -> u64 {
    let is_for_numbers = |format: &str| ["int", "uint", "float", "double"].iter().any(|name| format.starts_with(name));
    match keyword {
        "minLength" | "maxLength" | "const" | "enum" => 1,
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf" => 1,
        "format" if value.as_str().is_some_and(is_for_numbers) => 0,
        "format" | "contentEncoding" | "contentMediaType" | "uniqueItems" => 8,
        _ => 0,
    }
}

/// The address of every subschema that can be applied.
pub fn subschemas(schema: &Value) -> Places {
    parts(schema).map(|(_, places)| places).unwrap_or_default()
}

fn parts(root: &Value) -> Result<(Vec<Part<'_>>, Places), String> {
    let (mut found, mut places) = (vec![root], BTreeMap::from([(std::ptr::from_ref(root), 0)]));
    let mut parts = Vec::new();
    while let Some(&schema) = found.get(parts.len()) {
        let mut part = Part { weight: 1, passes: 1, ..Part::default() };
        for (keyword, value) in schema.as_object().into_iter().flatten() {
            let keyword = keyword.as_str();
            let applied: Vec<&Value> = match (keyword, value) {
                ("$ref", Value::String(reference)) => vec![follow(root, reference)?],
                ("$dynamicRef" | "$recursiveRef", _) => return Err(format!("`{keyword}` is not supported")),
                ("$id" | "id", Value::String(_)) if !parts.is_empty() => {
                    return Err("only its root may have an `$id`".into());
                }
                ("allOf" | "anyOf" | "oneOf" | "prefixItems" | "items", Value::Array(list)) => list.iter().collect(),
                ("properties" | "patternProperties" | "dependentSchemas" | "dependencies", Value::Object(map)) => {
                    map.values().collect()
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
                    _,
                ) => vec![value],
                _ => Vec::new(),
            };
            match (keyword, value) {
                ("pattern", Value::String(pattern)) => part.patterns.push(pattern),
                ("patternProperties", Value::Object(map)) => part.patterns.extend(map.keys().map(String::as_str)),
                _ => part.reading += reading(keyword, value),
            }
            part.weight += value.as_array().map_or(0, |list| list.len() as u64 / 16);
            // These go over their neighbours again, to learn what those have looked at.
            part.passes += u64::from(keyword.starts_with("unevaluated"));
            let applied = applied.into_iter().map(|schema| {
                *places.entry(std::ptr::from_ref(schema)).or_insert_with(|| {
                    found.push(schema);
                    found.len() - 1
                })
            });
            match keyword {
                "properties" | "prefixItems" | "items" => part.inside.push(applied.collect()),
                "$ref" | "allOf" | "anyOf" | "oneOf" | "not" | "if" | "then" | "else" | "dependentSchemas"
                | "dependencies" => part.in_place.extend(applied),
                _ => part.inside.extend(applied.map(|one| vec![one])),
            }
        }
        parts.push(part);
    }
    Ok((parts, places))
}

pub fn follow<'a>(root: &'a Value, reference: &str) -> Result<&'a Value, String> {
    let pointer = reference.strip_prefix('#').filter(|pointer| !pointer.contains('%'));
    pointer.and_then(|pointer| root.pointer(pointer)).ok_or_else(|| {
        let reference = crate::text::excerpt(reference, 200);
        format!("`$ref` names `{reference}`, but may only point into the schema, as `#/$defs/Name` does")
    })
}

#[derive(Clone, Copy)]
enum Mark {
    New,
    Open,
    /// Its width and its nesting.
    Done(u64, u64),
}

struct Walk<'a> {
    parts: &'a [Part<'a>],
    most_width: u64,
    goes_inside: bool,
    marks: Vec<Mark>,
    met_cycle: bool,
}

impl<'a> Walk<'a> {
    fn new(parts: &'a [Part<'a>], goes_inside: bool) -> Self {
        Self { parts, most_width: MOST_WIDTH, goes_inside, marks: vec![Mark::New; parts.len()], met_cycle: false }
    }

    fn visit(&mut self, place: usize, level: u64) -> Result<(u64, u64), String> {
        let too_deep = || format!("it nests more than {MOST_NESTING} subschemas deep");
        match self.marks[place] {
            Mark::Done(width, nesting) => return Ok((width, nesting)),
            Mark::Open => {
                self.met_cycle = true;
                return Ok((0, 0));
            }
            Mark::New if level > MOST_NESTING => return Err(too_deep()),
            Mark::New => self.marks[place] = Mark::Open,
        }
        let part = &self.parts[place];
        let inside = if self.goes_inside { &part.inside[..] } else { &[] };
        let (mut width, mut nesting) = (part.weight, 1);
        for group in part.in_place.chunks(1).chain(inside.iter().map(Vec::as_slice)) {
            let mut widest = 0;
            for &other in group {
                let size = self.visit(other, level + 1)?;
                (widest, nesting) = (size.0.max(widest), (size.1 + 1).max(nesting));
            }
            width += widest;
        }
        width *= part.passes;
        self.marks[place] = Mark::Done(width, nesting);
        match () {
            () if nesting > MOST_NESTING => Err(too_deep()),
            () if width > self.most_width => Err(format!("it applies more than {MOST_WIDTH} subschemas to one value")),
            () => Ok((width, nesting)),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn many_fields_are_narrow_unless_the_schema_is_recursive() {
        let mut schema = json!({ "properties": { "children": { "items": { "$ref": "#" } } } });
        for n in 0..1_000 {
            schema["properties"][n.to_string()] = json!({ "type": "string" });
        }
        assert_eq!(measure(&schema), Ok(Cost { width: 1_003, nesting: 1_003, in_place: Some(2), patterns: 0 }));
        schema["properties"]["children"] = true.into();
        assert_eq!(measure(&schema), Ok(Cost { width: 2, nesting: 2, in_place: None, patterns: 0 }));
    }

    #[test]
    fn a_schema_that_applies_itself_to_the_same_value_is_refused() {
        let refusal = "it applies a chain of more than 16 subschemas to one value";
        assert_eq!(measure(&json!({ "anyOf": [{ "$ref": "#" }] })), Err(refusal.into()));
    }
}
