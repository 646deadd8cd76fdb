//! What a check gives.

use std::fmt::Display;

use serde::Serialize;
use serde_json::Value;

use super::Document;

/// How much a finding matters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Severity {
    /// It is wrong.
    #[default]
    Error,
    /// It is likely to be wrong.
    Warning,
    /// It is worth knowing.
    Note,
}

/// Something to say of a document. The method of a field's name sets it.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// What is wrong, for a person.
    pub message: String,
    /// A short name, such as `privileged-port`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    /// Defaults to an error.
    pub severity: Severity,
    /// An array of keys and indices into the data.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<Value>,
    /// From 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    /// From 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub column: Option<usize>,
    /// The file that it is about, as [`document`](Self::document) sets it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// The document of that file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub index: Option<usize>,
}

impl Finding {
    /// An error, about the whole document.
    pub fn new(message: impl Display) -> Self {
        Self { message: message.to_string(), ..Self::default() }
    }

    /// Names the rule that it breaks.
    #[must_use]
    pub fn rule(self, rule: impl Into<String>) -> Self {
        Self { rule: Some(rule.into()), ..self }
    }

    /// Makes it a warning or a note.
    #[must_use]
    pub fn severity(self, severity: Severity) -> Self {
        Self { severity, ..self }
    }

    /// Places it by a path into the data: `["spec", "port"]`, or with indices `json!(["ports", 0])`.
    #[must_use]
    pub fn at(self, path: impl Into<Value>) -> Self {
        Self { at: Some(path.into()), ..self }
    }

    /// Places it on a line.
    #[must_use]
    pub fn line(self, line: usize) -> Self {
        Self { line: Some(line), ..self }
    }

    /// Places it within its line.
    #[must_use]
    pub fn column(self, column: usize) -> Self {
        Self { column: Some(column), ..self }
    }

    /// Says which document it is about, when the check was given them all.
    #[must_use]
    pub fn document(self, document: &Document) -> Self {
        Self { path: Some(document.path.clone()), index: Some(document.index), ..self }
    }
}

impl From<String> for Finding {
    fn from(message: String) -> Self {
        Self { message, ..Self::default() }
    }
}

impl From<&str> for Finding {
    fn from(message: &str) -> Self {
        Self::new(message)
    }
}
