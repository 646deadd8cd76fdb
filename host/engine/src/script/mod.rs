//! Steps that are given as source. A script is data to its language's interpreter, which is a component like any other.

mod compiled;
mod toolchain;

use std::path::Path;

use serde::{Deserialize, Serialize};

pub(crate) use compiled::Compiled;

/// A language whose source runs in the sandbox as it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Language {
    /// CPython.
    Python,
    /// QuickJS.
    #[serde(rename = "js")]
    JavaScript,
}

impl Language {
    /// The language of a `.py`, `.js`, `.mjs` or `.cjs` file.
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "py" => Some(Self::Python),
            "js" | "mjs" | "cjs" => Some(Self::JavaScript),
            _ => None,
        }
    }
}

impl std::fmt::Display for Language {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Script {
    pub language: Language,
    /// What its tracebacks call it.
    pub name: String,
    pub text: String,
}

impl Script {
    /// Its name and its text, as the interpreter gets them.
    pub fn source(&self) -> (&str, &str) {
        (&self.name, self.text.trim_start_matches('\u{feff}'))
    }
}
