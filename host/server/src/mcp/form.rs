//! An answer's schema as a form. Elicitation allows only a flat object of texts, numbers, booleans and choices.

use std::collections::BTreeMap;

use rmcp::model::{ElicitationSchema, JsonObject, PrimitiveSchemaDefinition};
use serde_json::{Value, json};
use stepwell::text::excerpt;
use stepwell::{Name, Outline, Request};

use super::question::printable;

pub const CHOICE: &str = "answer_with";
/// Some clients accept a form with no fields by themselves, so such a form gets this one.
const CONFIRM: &str = "confirm";
/// References may go round.
const MOST_SHAPES: usize = 100;
const LABEL_BYTES: usize = 1000;

pub struct Form {
    fields: BTreeMap<String, Field>,
    /// What the request says that the answer has.
    fixed: JsonObject,
}

struct Field {
    shown: PrimitiveSchemaDefinition,
    /// A form has no such field, so the person types JSON.
    is_json: bool,
    is_required: bool,
    takes_null: bool,
}

/// A child's request has the schemas of its answers. This gives the run's own requests theirs.
pub fn add_schemas(request: &mut Request, outline: &Outline) {
    if request.schemas.is_empty() {
        let schema = |kind: &Name| Some((kind.clone(), outline.kinds.get(kind)?.schema.clone()?));
        request.schemas = request.answers.iter().filter_map(schema).collect();
    }
}

pub fn matching(request: &Request) -> JsonObject {
    request.matching.as_ref().and_then(|json| json.parse().ok()).unwrap_or_default()
}

/// The form that picks one of several kinds.
pub fn choice<'a>(kinds: impl Iterator<Item = &'a Name>) -> ElicitationSchema {
    let field = json!({ "type": "string", "title": "Answer with", "enum": Vec::from_iter(kinds) });
    ElicitationSchema::new([(CHOICE.into(), known(field))].into()).with_required(vec![CHOICE.into()])
}

impl Form {
    pub fn new(request: &Request, kind: &str) -> Self {
        let any_text = json!({ "properties": { "response": { "type": "string" } }, "required": ["response"] });
        let (root, mut fixed) = (request.schemas.get(kind).unwrap_or(&any_text), matching(request));
        let schema = shapes(root, root).into_iter().find(|shape| shape["properties"].is_object()).unwrap_or(root);
        if schema["properties"].get("request_id").is_some() {
            fixed.entry("request_id").or_insert(json!(request.id));
        }
        let is_required = |name: &str| schema["required"].as_array().is_some_and(|all| all.contains(&name.into()));
        let open =
            schema["properties"].as_object().into_iter().flatten().filter(|(name, _)| !fixed.contains_key(*name));
        let fields = open.map(|(name, field)| (name.clone(), Field::new(root, field, is_required(name)))).collect();
        Self { fields, fixed }
    }

    /// For a client before 2025-11-25, whose forms have no choice of several.
    pub fn without_lists(mut self) -> Self {
        for field in self.fields.values_mut() {
            let shown = json!(field.shown);
            if shown["type"] == "array" {
                let hint = format!("As a JSON list of any of {}", shown["items"]["enum"]);
                let description = shown["description"].as_str().into_iter().chain([&*hint]).collect::<Vec<_>>();
                let mut text = json!({ "type": "string", "description": description.join(" ") });
                shown.get("title").inspect(|&title| text["title"] = title.clone());
                (field.shown, field.is_json) = (known(text), true);
            }
        }
        self
    }

    pub fn schema(&self) -> ElicitationSchema {
        if self.fields.is_empty() {
            let field = known(json!({ "type": "boolean", "title": "Send this answer" }));
            return ElicitationSchema::new([(CONFIRM.into(), field)].into()).with_required(vec![CONFIRM.into()]);
        }
        let required = self.fields.iter().filter(|(_, field)| field.is_required && !field.takes_null);
        ElicitationSchema::new(self.fields.iter().map(|(name, field)| (name.clone(), field.shown.clone())).collect())
            .with_required(required.map(|(name, _)| name.clone()).collect())
    }

    /// The answer's fields, or `None` if the person did not confirm. The run checks them.
    pub fn read(&self, mut content: JsonObject) -> Option<JsonObject> {
        if self.fields.is_empty() && content.get(CONFIRM) != Some(&Value::Bool(true)) {
            return None;
        }
        let given =
            self.fields.iter().filter_map(|(name, field)| Some((name.clone(), field.read(content.remove(name))?)));
        Some(given.chain(self.fixed.clone()).collect())
    }

    /// An answer for a person to fill in.
    pub fn blank(&self) -> Value {
        let required = self.fields.iter().filter(|(_, field)| field.is_required);
        required.map(|(name, _)| (name.clone(), "...".into())).chain(self.fixed.clone()).collect()
    }
}

impl Field {
    fn new(root: &Value, schema: &Value, is_required: bool) -> Self {
        let all = shapes(root, schema);
        let label =
            |key: &str| Some(printable(&excerpt(all.iter().find_map(|shape| shape[key].as_str())?, LABEL_BYTES)));
        let labelled = |mut field: Value, description: Option<String>| {
            let labels = [("title", label("title")), ("description", description)];
            labels
                .into_iter()
                .filter_map(|(key, text)| Some((key, text?)))
                .for_each(|(key, text)| field[key] = text.into());
            field
        };
        let plain = plain(root, &all).map(|field| labelled(field, label("description")));
        let shown = plain.and_then(|field| serde_json::from_value(field).ok());
        let as_json = || {
            let schema = all.iter().find(|shape| !shape["type"].is_null()).unwrap_or(&schema).to_string();
            let hint = format!("As JSON that fits {}", printable(&excerpt(&schema, LABEL_BYTES)));
            let description = label("description").into_iter().chain([hint]).collect::<Vec<_>>().join(" ");
            known(labelled(json!({ "type": "string" }), Some(description)))
        };
        let takes_null = all.iter().flat_map(|shape| types(shape)).any(|name| name == "null");
        Self { is_json: shown.is_none(), shown: shown.unwrap_or_else(as_json), is_required, takes_null }
    }

    fn read(&self, given: Option<Value>) -> Option<Value> {
        let may_be_left = !self.is_required || self.takes_null;
        match given.filter(|given| !(given.is_null() || may_be_left && given == "")) {
            None => (self.is_required && self.takes_null).then_some(Value::Null),
            Some(Value::String(text)) if self.is_json => Some(serde_json::from_str(&text).unwrap_or(text.into())),
            given => given,
        }
    }
}

/// The field that a form has for these shapes, if it has one. The run checks what the field cannot say.
fn plain(root: &Value, all: &[&Value]) -> Option<Value> {
    let mut names: Vec<_> = all.iter().flat_map(|shape| types(shape)).filter(|name| *name != "null").collect();
    names.dedup();
    let (mut field, keys): (_, &[_]) = match (&names[..], words(all)) {
        ([] | ["string"], Some(words)) => (json!({ "type": "string", "enum": words }), &[]),
        (["string"], None) => (json!({ "type": "string" }), &["minLength", "maxLength", "format"]),
        ([name @ ("number" | "integer" | "boolean")], _) => (json!({ "type": name }), &["minimum", "maximum"]),
        (["array"], _) => {
            let words = words(&shapes(root, all.iter().find_map(|shape| shape.get("items"))?))?;
            (json!({ "type": "array", "items": { "type": "string", "enum": words } }), &["minItems", "maxItems"])
        }
        _ => return None,
    };
    for &key in keys.iter().chain(&["default"]) {
        let Some(value) = all.iter().find_map(|shape| shape.get(key).filter(|value| !value.is_null())) else {
            continue;
        };
        let mut with = field.clone();
        with[key] = value.clone();
        // Forms have only a few formats, for one.
        if serde_json::from_value::<PrimitiveSchemaDefinition>(with.clone()).is_ok() {
            field = with;
        }
    }
    Some(field)
}

/// The texts that these shapes allow, if they allow only some.
fn words<'a>(all: &[&'a Value]) -> Option<Vec<&'a str>> {
    let listed = |shape: &'a Value| shape["enum"].as_array().into_iter().flatten().chain(shape.get("const"));
    let is_open = |shape: &&'a Value| listed(shape).next().is_none() && types(shape).any(|name| name != "null");
    let words = all.iter().flat_map(|shape| listed(shape)).filter(|word| !word.is_null()).map(Value::as_str);
    words.collect::<Option<Vec<_>>>().filter(|words| !words.is_empty() && !all.iter().any(is_open))
}

fn types(shape: &Value) -> impl Iterator<Item = &str> {
    shape["type"].as_array().into_iter().flatten().chain([&shape["type"]]).filter_map(Value::as_str)
}

/// A schema and its alternatives, with references followed.
fn shapes<'a>(root: &'a Value, schema: &'a Value) -> Vec<&'a Value> {
    let mut all = vec![schema];
    for next in 0..MOST_SHAPES {
        let Some(&shape) = all.get(next) else { break };
        all.extend(shape["$ref"].as_str().and_then(|reference| root.pointer(reference.strip_prefix('#')?)));
        all.extend(
            ["anyOf", "oneOf", "allOf"].iter().filter_map(|key| shape[key].as_array()).flatten().take(MOST_SHAPES),
        );
    }
    all
}

fn known(field: Value) -> PrimitiveSchemaDefinition {
    serde_json::from_value(field).expect("a form has such a field")
}
