//! The API's OpenAPI 3.1 document. A test holds it to the routes.

mod operations;

use std::sync::LazyLock;

use axum::Json;
use axum::http::StatusCode;
use serde_json::{Value, json};

/// What a response holds.
#[derive(Clone, Copy)]
enum Content {
    /// JSON that fits this one of the components' schemas.
    Schema(&'static str),
    /// Any of these media types.
    Media(&'static [&'static str]),
    Nothing,
}

struct Operation {
    /// The method and the path.
    route: &'static str,
    id: &'static str,
    summary: &'static str,
    /// Of the components' parameters.
    parameters: &'static [&'static str],
    /// The schema of its body.
    takes: Option<&'static str>,
    gives: &'static [(u16, Content)],
    needs_token: bool,
}

pub async fn document() -> Json<&'static Value> {
    static DOCUMENT: LazyLock<Value> = LazyLock::new(|| {
        let components: Value = serde_json::from_str(include_str!("components.json")).expect("the file is JSON");
        let mut paths = json!({});
        for operation in operations::all() {
            let (method, path) = operation.route.split_once(' ').expect("a route has a method and a path");
            paths[path][method.to_lowercase()] = operation.describe();
        }
        json!({
            "openapi": "3.1.0",
            "info": { "title": "Stepwell", "version": env!("CARGO_PKG_VERSION") },
            "security": [{ "token": [] }],
            "paths": paths,
            "components": components,
        })
    });
    Json(&DOCUMENT)
}

fn reference(kind: &str, name: &str) -> Value {
    json!({ "$ref": format!("#/components/{kind}/{name}") })
}

impl Content {
    fn describe(self) -> Value {
        match self {
            Self::Schema(name) => json!({ "application/json": { "schema": reference("schemas", name) } }),
            Self::Media(types) => types.iter().map(|media| (*media, json!({}))).collect(),
            Self::Nothing => json!({}),
        }
    }
}

impl Operation {
    fn describe(&self) -> Value {
        let in_path = self.route.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0));
        let in_path = in_path.map(
            |name| json!({ "name": name, "in": "path", "required": true, "schema": { "type": "string", "minLength": 1 } }),
        );
        let others = self.parameters.iter().map(|name| reference("parameters", name));
        let mut described = json!({
            "operationId": self.id,
            "summary": self.summary,
            "parameters": in_path.chain(others).collect::<Value>(),
            "responses": { "default": reference("responses", "Refused") },
        });
        for &(status, content) in self.gives {
            let reason = StatusCode::from_u16(status).ok().and_then(|status| status.canonical_reason());
            described["responses"][status.to_string()] =
                json!({ "description": reason, "content": content.describe() });
        }
        if let Some(schema) = self.takes {
            described["requestBody"] = json!({ "required": true, "content": Content::Schema(schema).describe() });
        }
        if !self.needs_token {
            described["security"] = json!([]);
        }
        described
    }
}
