//! SARIF 2.1.0.

use std::collections::BTreeMap;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use stepwell::Json;

use crate::{Failure, Finding, Report};

const SCHEMA: &str = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
const ENCODED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

#[derive(serde::Serialize)]
#[serde(rename_all = "camelCase")]
struct Run {
    tool: Value,
    column_kind: &'static str,
    invocations: Value,
    /// As text, which is a tenth of the size of a tree.
    results: Vec<Json>,
}

#[derive(serde::Serialize)]
struct Log {
    #[serde(rename = "$schema")]
    schema: &'static str,
    version: &'static str,
    runs: [Run; 1],
}

impl Report {
    /// The report as a SARIF 2.1.0 log. A failure is a notification, and makes the invocation unsuccessful.
    pub fn sarif(&self) -> impl serde::Serialize {
        let rules: BTreeMap<_, _> = self.findings.iter().map(|finding| (&finding.rule, &finding.check)).collect();
        let rules: Vec<_> = rules.iter().map(|(id, check)| rule(id, check)).collect();
        let notifications: Vec<_> = self.failures.iter().map(notification).collect();
        let run = Run {
            tool: json!({ "driver": { "name": "stepwell", "version": env!("CARGO_PKG_VERSION"), "rules": rules } }),
            column_kind: "unicodeCodePoints",
            invocations: json!([{ "executionSuccessful": self.failures.is_empty(), "toolExecutionNotifications": notifications }]),
            results: self.findings.iter().map(|finding| result(finding).into()).collect(),
        };
        Log { schema: SCHEMA, version: "2.1.0", runs: [run] }
    }
}

/// GitHub requires all three texts, and a check gives a rule only a name.
fn rule(id: &str, check: &str) -> Value {
    let about = message(&format!("The rule `{id}` of the check `{check}`."));
    json!({ "id": id, "shortDescription": message(id), "fullDescription": about, "help": about, "properties": { "check": check } })
}

fn result(finding: &Finding) -> Value {
    let mut location = location(&finding.path);
    // GitHub requires a line and a message. Without a line its upload action gives the result no fingerprint either.
    let text = if finding.message.trim().is_empty() { &finding.rule } else { &finding.message };
    for (key, value) in [("startLine", finding.line.or(Some(1))), ("startColumn", finding.column)] {
        value.inspect(|&value| location["physicalLocation"]["region"][key] = value.into());
    }
    json!({
        "ruleId": finding.rule,
        "level": finding.severity,
        "message": message(text),
        "locations": [location],
        "partialFingerprints": { "stepwell/v1": finding.fingerprint },
    })
}

fn notification(Failure { path, check, cause, message: text, .. }: &Failure) -> Value {
    json!({ "level": "error", "message": message(&format!("{check} ({cause}): {text}")), "locations": [location(path)] })
}

fn location(path: &str) -> Value {
    let scheme = if path.starts_with('/') { "file://" } else { "" };
    json!({ "physicalLocation": { "artifactLocation": { "uri": format!("{scheme}{}", utf8_percent_encode(path, ENCODED)) } } })
}

/// In SARIF a brace begins a placeholder, and `[text](target)` is a link.
fn message(text: &str) -> Value {
    json!({ "text": text.replace('{', "{{").replace('}', "}}").replace("](", "] (") })
}
