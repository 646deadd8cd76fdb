//! The client that runs source as a check.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Line;
use crate::private::Result;

/// Runs source that nobody trusts. See [`Context::sandbox`](crate::Context::sandbox).
#[derive(Debug)]
pub struct Sandbox<'a>(pub(super) Line<'a>);

impl Sandbox<'_> {
    /// What `stepwell validate` would report. A crash of the source is in the report, and is no error.
    pub fn check(&mut self, trial: Trial) -> Result<CheckReport> {
        self.0.call("check", trial)
    }
}

/// What a check is written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Language {
    /// Python.
    Python,
    /// JavaScript.
    Js,
}

/// The source of a check, and what to try it on.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[must_use]
pub struct Trial {
    language: Language,
    source: String,
    documents: Vec<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    params: Option<Value>,
}

impl Trial {
    /// One with no documents yet.
    pub fn new(language: Language, source: impl Into<String>) -> Self {
        Self { language, source: source.into(), documents: vec![], params: None }
    }

    /// Adds a file. Its extension says how it is parsed.
    pub fn document(mut self, path: impl AsRef<str>, text: impl AsRef<str>) -> Self {
        self.documents.push(json!({ "path": path.as_ref(), "text": text.as_ref() }));
        self
    }

    /// Sets the check's parameters.
    pub fn params(self, params: Value) -> Self {
        Self { params: Some(params), ..self }
    }
}

/// What came of a [`Trial`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct CheckReport {
    /// How many files the check was given.
    pub checked: u64,
    /// What it found.
    pub findings: Vec<CheckFinding>,
    /// Where it crashed, ran out or could not be loaded.
    pub failures: Vec<CheckFailure>,
}

/// Something that a check found.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct CheckFinding {
    /// The document's.
    pub path: String,
    /// From 1.
    pub line: Option<u64>,
    /// From 1.
    pub column: Option<u64>,
    /// `parse-error` for a document that does not parse.
    pub rule: String,
    /// `error`, `warning` or `note`.
    pub severity: String,
    /// The check's words.
    pub message: String,
}

/// A fault of the check itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct CheckFailure {
    /// The document that it was given, if it got so far.
    pub path: Option<String>,
    /// Such as `step-error` or `out-of-fuel`.
    pub cause: String,
    /// With the traceback, if there is one.
    pub message: String,
    /// The end of what the check printed.
    pub logs: String,
}
