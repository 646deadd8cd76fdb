//! The kinds that every workflow may use without defining them.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::{AnyEvent, Failure, event};

/// Starts a run, with whatever fields its caller gave.
#[event]
#[derive(Default, PartialEq)]
pub struct StartEvent {
    /// The run's input.
    #[serde(flatten)]
    pub fields: Map<String, Value>,
}

impl StartEvent {
    /// One field. Ask for an `Option` if it may be missing.
    pub fn get<T: DeserializeOwned>(&self, name: &str) -> Result<T, Failure> {
        T::deserialize(self.fields.get(name).unwrap_or(&Value::Null))
            .map_err(|error| Failure::misfit(format_args!("field `{name}` of the input"), &error))
    }
}

/// Ends a run.
#[event]
#[derive(Default, PartialEq)]
pub struct StopEvent {
    /// What the run's caller gets.
    #[serde(default)]
    pub result: Value,
}

impl StopEvent {
    /// One that gives `result` to the run's caller.
    ///
    /// # Panics
    ///
    /// If `result` has no JSON form, as NaN and a map whose keys are structs have none.
    pub fn new(result: impl Serialize) -> Self {
        let value = serde_json::json!(result);
        // serde_json makes `null` of NaN without a word.
        if has_null(&value) {
            crate::encode::to_string(&result).expect("the result has a JSON form");
        }
        Self { result: value }
    }
}

fn has_null(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(has_null),
        Value::Object(fields) => fields.values().any(has_null),
        _ => value.is_null(),
    }
}

/// Asks a person a question.
#[event]
#[derive(Default, PartialEq)]
pub struct InputRequiredEvent {
    /// The question.
    #[serde(default)]
    pub prefix: String,
}

impl InputRequiredEvent {
    /// A request that shows `question`.
    pub fn new(question: impl Into<String>) -> Self {
        Self { prefix: question.into() }
    }
}

/// A person's answer.
#[event]
#[derive(Default, PartialEq)]
pub struct HumanResponseEvent {
    /// What they said.
    pub response: String,
}

/// Goes to an error handler once a step's retries are spent.
#[event]
#[derive(PartialEq)]
pub struct StepFailedEvent {
    /// The step that failed.
    pub step: String,
    /// The events that it was called with: one, unless it is a join.
    pub input: Vec<AnyEvent>,
    /// Such as `step-error`, `panic` or `out-of-fuel`.
    pub cause: String,
    /// The kind of a step's own error.
    #[serde(default)]
    pub kind: Option<String>,
    /// What went wrong.
    pub message: String,
    /// What the step attached to its error.
    #[serde(default)]
    pub details: Option<Value>,
    /// How often it was tried.
    pub attempts: u32,
}
