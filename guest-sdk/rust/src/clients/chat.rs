//! What is said to a model, and what it says.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// A conversation, and how to answer it. A string converts into one message from the user.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[must_use]
pub struct Chat {
    messages: Vec<Message>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool>,
    #[serde(flatten)]
    options: Map<String, Value>,
}

impl Chat {
    /// One with no messages.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds instructions.
    pub fn system(self, text: impl Into<String>) -> Self {
        self.messages([Message::new(Speaker::System, text)])
    }

    /// Adds the user's turn.
    pub fn user(self, text: impl Into<String>) -> Self {
        self.messages([Message::new(Speaker::User, text)])
    }

    /// Adds the model's turn, such as the answer to an example.
    pub fn assistant(self, text: impl Into<String>) -> Self {
        self.messages([Message::new(Speaker::Assistant, text)])
    }

    /// Adds turns, such as those of a stored conversation.
    pub fn messages(mut self, messages: impl IntoIterator<Item = Message>) -> Self {
        self.messages.extend(messages);
        self
    }

    /// Adds tools that the model may ask for.
    pub fn tools(mut self, tools: impl IntoIterator<Item = Tool>) -> Self {
        self.tools.extend(tools);
        self
    }

    /// Whether the model must ask for a tool: `"auto"` (the default), `"required"` or `"none"`.
    pub fn tool_choice(self, choice: impl Into<Value>) -> Self {
        self.with("tool_choice", choice)
    }

    /// Holds the reply to a JSON Schema. [`Llm::extract`](super::Llm::extract) makes one from a type.
    pub fn schema(self, schema: Value) -> Self {
        self.with("schema", schema)
    }

    /// Defaults to the server's.
    pub fn temperature(self, temperature: f64) -> Self {
        self.with("temperature", temperature)
    }

    /// Defaults to the resource's. A reply that needs more is the error `cut-off`.
    pub fn max_tokens(self, tokens: u32) -> Self {
        self.with("max_tokens", tokens)
    }

    /// Texts at which the reply ends.
    pub fn stop(self, texts: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.with("stop", texts.into_iter().map(Into::into).collect::<Vec<String>>())
    }

    /// Asks the server to sample repeatably.
    pub fn seed(self, seed: i64) -> Self {
        self.with("seed", seed)
    }

    /// Keeps the reply out of the run's previews.
    pub fn quiet(self) -> Self {
        self.with("stream", false)
    }

    fn with(mut self, option: &str, value: impl Into<Value>) -> Self {
        self.options.insert(option.into(), value.into());
        self
    }
}

impl From<&str> for Chat {
    fn from(prompt: &str) -> Self {
        Self::new().user(prompt)
    }
}

impl From<String> for Chat {
    fn from(prompt: String) -> Self {
        Self::new().user(prompt)
    }
}

/// Whose turn a message is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Speaker {
    /// Instructions.
    System,
    /// The one who asks.
    User,
    /// The model.
    Assistant,
    /// The result of a tool.
    Tool,
}

/// One turn. It can be kept in an event or in the state.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Message {
    /// Whose it is.
    pub role: Speaker,
    /// Its text.
    #[serde(default)]
    pub content: String,
    /// The tools that the model asked for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tool_calls: Vec<ToolCall>,
    /// The call that a tool's result answers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool_call_id: Option<String>,
}

impl Message {
    /// A turn that is only text.
    pub fn new(role: Speaker, text: impl Into<String>) -> Self {
        Self { role, content: text.into(), tool_calls: vec![], tool_call_id: None }
    }

    /// The result of one of the model's calls.
    pub fn tool_result(call: &ToolCall, text: impl Into<String>) -> Self {
        Self { tool_call_id: Some(call.id.clone()), ..Self::new(Speaker::Tool, text) }
    }
}

/// A tool that a model may ask for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Tool {
    /// What the model calls it.
    pub name: String,
    /// What it is for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// The JSON Schema of its arguments.
    pub parameters: Value,
}

impl Tool {
    /// A tool whose arguments fit a JSON Schema.
    pub fn from_schema(name: impl Into<String>, description: impl Into<String>, parameters: Value) -> Self {
        Self { name: name.into(), description: Some(description.into()), parameters }
    }

    /// A tool whose arguments are a `T`.
    pub fn new<T: JsonSchema>(name: impl Into<String>, description: impl Into<String>) -> Self {
        Self::from_schema(name, description, schema_of::<T>())
    }
}

/// A model's request for a tool.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ToolCall {
    /// What the result must name.
    pub id: String,
    /// The tool, which need not be one that was offered.
    pub name: String,
    /// They need not fit the tool's schema.
    pub arguments: Value,
    /// Set if the model's arguments were not JSON.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// A whole reply. One that was cut off is an error instead.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Reply {
    /// Empty if the model only asks for tools.
    pub text: String,
    /// The tools that it asks for.
    pub tool_calls: Vec<ToolCall>,
    /// The parsed text, if the chat has a schema.
    pub value: Value,
    /// What it cost.
    pub usage: Usage,
}

impl Reply {
    /// The reply as a turn of the next chat.
    pub fn message(&self) -> Message {
        let tool_calls = self.tool_calls.iter().map(|call| ToolCall { error: None, ..call.clone() }).collect();
        Message { tool_calls, ..Message::new(Speaker::Assistant, &self.text) }
    }
}

/// Tokens, as the server counts them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Usage {
    /// Read.
    pub input: u64,
    /// Written.
    pub output: u64,
}

/// Without references where it can be, since not every server follows them.
pub(super) fn schema_of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::default().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    settings.into_generator().into_root_schema_for::<T>().into()
}
