//! JSON Schemas that guests supply, checked in bounded time and with no contact with the outside.

mod width;

use std::fmt;

use jsonschema::json::JsonText;
use jsonschema::{PatternOptions, ValidationError, Validator};
use serde_json::Value;

use crate::Json;
use crate::text::{excerpt, list};

/// The most subschema visits that one check may cost: well under a second.
const MOST_WORK: u64 = 200_000_000;

pub(crate) struct Schema {
    pub source: Value,
    width: u64,
    validator: Validator<JsonText>,
}

impl Schema {
    pub fn new(source: Value) -> Result<Self, String> {
        let width = width::measure(&source)?;
        let validator = jsonschema::options_for::<JsonText>()
            .offline()
            // This engine never backtracks, so a pattern's time is linear in the text.
            .with_pattern_options(PatternOptions::regex().size_limit(1 << 20))
            .build(&source)
            .map_err(|error| excerpt(&error.to_string(), 300))?;
        Ok(Self { source, width, validator })
    }

    /// Says which field does not fit, and how.
    pub fn check(&self, json: &Json) -> Result<(), String> {
        if self.width * json.size() > MOST_WORK && self.width * json.shape().values > MOST_WORK {
            return Err("it has too many values to check against a schema with this many alternatives".into());
        }
        let document = JsonText::parse(json.as_str().as_bytes()).map_err(|error| error.to_string())?;
        self.validator.validate(document.root()).map_err(|error| self.explain(&error))
    }

    fn explain(&self, error: &ValidationError) -> String {
        let reason = error.masked_with(excerpt(&error.instance().to_string(), 80)).to_string();
        let reason = excerpt(&reason, 400);
        match (error.instance_path().as_str().strip_prefix('/'), self.source.get("properties")) {
            (Some(field), _) => format!("field `{}`: {reason}", excerpt(field, 200)),
            (None, Some(Value::Object(fields))) => format!("{reason}; its fields are {}", list(fields.keys())),
            (None, _) => reason,
        }
    }
}

impl fmt::Debug for Schema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.source.fmt(f)
    }
}
