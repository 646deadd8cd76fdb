//! Passwords and keys written into the configuration. A finding never repeats the value.

use stepwell_hcl::{Body, Expr, Kind, Pos};

use crate::findings::Findings;
use crate::module::Module;

/// How the name of a secret ends. A bare `secret` or `token` is too often the name of one, not its value.
const NAMES: &[&str] = &[
    "password",
    "passphrase",
    "access_key",
    "access_token",
    "api_key",
    "api_token",
    "auth_token",
    "client_secret",
    "private_key",
    "secret_data",
    "secret_key",
    "secret_string",
    "shared_key",
    "shared_secret",
];

pub(super) fn check(module: &Module, findings: &mut Findings) {
    for block in &module.body.blocks {
        match (block.kind.as_str(), block.body.attribute("default")) {
            ("variable", Some(default)) => value(block.label(0), default.pos, &default.value, findings),
            ("variable" | "output", _) => {}
            _ => body(&block.body, findings),
        }
    }
}

fn body(Body { attributes, blocks }: &Body, findings: &mut Findings) {
    attributes.iter().for_each(|attribute| value(&attribute.name, attribute.pos, &attribute.value, findings));
    blocks.iter().for_each(|block| body(&block.body, findings));
}

fn value(name: &str, pos: Pos, expr: &Expr, findings: &mut Findings) {
    match &expr.kind {
        Kind::Text(text) if (names_a_secret(name) && could_be_secret(text)) || holds_a_key(text) => {
            let message = "a secret is written here in plain text; take it from a sensitive variable or a secret store";
            findings.warn(pos, "literal-secret", message);
        }
        Kind::Object(items) => {
            items.iter().for_each(|(key, inner)| value(key.text().unwrap_or_default(), key.pos, inner, findings));
        }
        _ => expr.for_each_child(|inner| value("", inner.pos, inner, findings)),
    }
}

fn names_a_secret(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    NAMES.iter().any(|ending| name.ends_with(ending))
}

/// Leaves out flags, placeholders, and paths or ARNs that say where a secret is.
fn could_be_secret(text: &str) -> bool {
    let points_elsewhere = ["<", "/", "./", "~/", "arn:", "projects/"].iter().any(|start| text.starts_with(start));
    !matches!(text, "" | "true" | "false") && !points_elsewhere
}

/// Whether `text` has a PEM private key or an AWS access key id in it.
fn holds_a_key(text: &str) -> bool {
    let is_key_id = |(start, _)| {
        let id: Option<&[u8]> = text.as_bytes().get(start..start + 20);
        id.is_some_and(|id| id.iter().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit()))
    };
    text.len() >= 20 && (text.contains("PRIVATE KEY-----") || text.match_indices("AKIA").any(is_key_id))
}
