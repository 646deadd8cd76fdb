//! What a check is given.

use std::sync::OnceLock;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use crate::context::from_json;
use crate::private::Result;

/// A file, or one document of a YAML stream.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Document {
    /// The file's path, as the report shows it.
    pub path: String,
    /// Its place in its file's YAML stream, from 0.
    pub index: usize,
    /// What it was parsed as, such as `yaml`.
    pub format: String,
    /// Its source.
    pub text: String,
    /// Kept as text, so that a check pays only for the form that it asks for.
    data: Box<RawValue>,
    #[serde(skip)]
    value: OnceLock<Value>,
    /// Given by a test, in place of the host's.
    #[serde(skip)]
    params: Option<String>,
}

impl Document {
    /// A JSON document with no parameters, for a test.
    pub fn new(path: impl Into<String>, data: Value) -> Self {
        let data = to_raw_value(&data).expect("a `Value` is JSON");
        Self { path: path.into(), format: "json".into(), text: data.get().into(), data, ..Self::default() }
    }

    /// Replaces the text, for a test. The data stays as it is.
    #[must_use]
    pub fn with_text(self, text: impl Into<String>) -> Self {
        Self { text: text.into(), ..self }
    }

    /// Sets the parameters, for a test.
    #[must_use]
    pub fn with_params(self, params: Value) -> Self {
        Self { params: Some(params.to_string()), ..self }
    }

    /// The data; `Null` for plain text. Keys are sorted, and a whole number beyond 64 bits is rounded.
    ///
    /// # Panics
    ///
    /// If a `Value` cannot hold it, as when it is nested 128 deep. [`parse`](Self::parse) gives an error instead.
    pub fn data(&self) -> &Value {
        self.value.get_or_init(|| self.parse().unwrap_or_else(|failure| panic!("{failure}")))
    }

    /// The data as a type of your own. Keys come in source order, and an `i128` or a `u128` is exact.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        from_json(format_args!("the data of `{}`", self.path), self.data.get())
    }

    /// The parameters from `--data`: an object, empty if there are none. Each use parses them anew.
    pub fn params<T: DeserializeOwned>(&self) -> Result<T> {
        from_json("the check's parameters", &self.params.clone().unwrap_or_else(settings))
    }
}

fn settings() -> String {
    if cfg!(target_arch = "wasm32") { crate::private::settings() } else { "{}".into() }
}
