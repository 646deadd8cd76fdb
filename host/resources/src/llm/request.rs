//! The arguments of `chat`, and their form in OpenAI's API.

use std::collections::BTreeMap;
use std::num::NonZeroU64;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Number, Value, json};
use stepwell::text::{excerpt, list};
use stepwell::{Json, StepError};

use super::chat::Chat;
use super::tool_calls::ToolCall;
use super::tool_names;

/// Schemas stay text, because a model writes fields in the order that its schema has them.
pub type Body = BTreeMap<String, Json>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Request {
    messages: Vec<Message>,
    tools: Option<Vec<Tool>>,
    tool_choice: Option<String>,
    pub schema: Option<Json>,
    temperature: Option<Number>,
    max_tokens: Option<NonZeroU64>,
    stop: Option<Stop>,
    seed: Option<Number>,
    pub stream: Option<bool>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Message {
    role: Role,
    /// Only text: a part with a URL would have the server fetch it, for a step that has no network.
    content: Option<String>,
    tool_calls: Option<Vec<PastCall>>,
    tool_call_id: Option<String>,
}

#[derive(Deserialize, Serialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Role {
    System,
    Developer,
    User,
    Assistant,
    Tool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PastCall {
    id: String,
    name: String,
    #[serde(default)]
    arguments: Value,
    #[serde(rename = "error")]
    _error: Option<IgnoredAny>,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct Tool {
    #[serde(serialize_with = "name_in_api")]
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Option<String>,
    parameters: Json,
}

#[derive(Deserialize, Serialize)]
#[serde(untagged, expecting = "`stop` is a string or a list of them")]
enum Stop {
    One(String),
    Several(Vec<String>),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Typed<'a> {
    Function { function: &'a Tool },
    JsonSchema { json_schema: Format<'a> },
}

#[derive(Serialize)]
struct Format<'a> {
    name: &'a str,
    schema: &'a Json,
    strict: bool,
}

fn name_in_api<S: Serializer>(name: &str, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&tool_names::in_api(name))
}

pub fn misfit(reason: impl std::fmt::Display) -> StepError {
    StepError::permanent("bad-arguments", format!("the arguments of `chat`: {reason}"))
}

impl Request {
    pub fn needs_tool_call(&self) -> bool {
        !matches!(self.tool_choice.as_deref(), None | Some("auto" | "none"))
    }

    /// Gives each call the name that the step has for its tool.
    pub fn restore_names(&self, calls: &mut [ToolCall]) {
        let tools = self.tools.iter().flatten();
        let names: BTreeMap<_, _> = tools.map(|tool| (tool_names::in_api(&tool.name), &tool.name)).collect();
        for call in calls {
            if let Some(name) = names.get(&*call.name) {
                call.name.clone_from(name);
            }
        }
    }

    pub fn body(&self, chat: &Chat) -> Result<Body, StepError> {
        if self.messages.is_empty() {
            return Err(misfit("`messages` is empty"));
        }
        let messages = self.messages.iter().map(Message::to_api).collect::<Result<Vec<_>, _>>()?;
        let (tools, tool_choice) = self.tools()?;
        let format = |schema| Typed::JsonSchema { json_schema: Format { name: "reply", schema, strict: chat.strict } };
        let fields = [
            ("model", field(Some(&chat.model))),
            ("messages", field(Some(messages))),
            ("stream", field(Some(true))),
            ("stream_options", field(Some(json!({ "include_usage": true })))),
            ("tools", field((!tools.is_empty()).then_some(tools))),
            ("tool_choice", field(tool_choice)),
            ("response_format", field(self.schema.as_ref().map(format))),
            ("temperature", field(self.temperature.as_ref())),
            ("max_tokens", field(self.max_tokens.into_iter().chain(chat.max_tokens).min())),
            ("stop", field(self.stop.as_ref().filter(|stop| !matches!(stop, Stop::Several(all) if all.is_empty())))),
            ("seed", field(self.seed.as_ref())),
        ];
        let mut body: Body = fields.into_iter().filter_map(|(name, value)| Some((name.into(), value?))).collect();
        body.retain(|name, _| !chat.omit.contains(name));
        body.extend(chat.options.iter().map(|(name, value)| (name.clone(), value.into())));
        Ok(body)
    }

    fn tools(&self) -> Result<(Vec<Typed<'_>>, Option<&str>), StepError> {
        let (mut tools, mut choice) = (self.tools.iter().flatten().collect::<Vec<_>>(), self.tool_choice.as_deref());
        if let Some(tool) = tools.iter().find(|tool| !tool.parameters.is_object()) {
            return Err(misfit(format!("the `parameters` of `{}` must be an object", excerpt(&tool.name, 100))));
        }
        if let Some(name) = choice.filter(|choice| !["auto", "none", "required"].contains(choice)) {
            let Some(&tool) = tools.iter().find(|tool| tool.name == name) else {
                let names = list(tools.iter().map(|tool| excerpt(&tool.name, 100)));
                return Err(misfit(format!("`tool_choice` is `auto`, `none`, `required` or a tool's name: {names}")));
            };
            // llama.cpp ignores a choice by name.
            (tools, choice) = (vec![tool], Some("required"));
        }
        if tools.is_empty() {
            return if self.needs_tool_call() {
                Err(misfit("`tool_choice` needs `tools`"))
            } else {
                Ok((vec![], None))
            };
        }
        Ok((tools.into_iter().map(|function| Typed::Function { function }).collect(), choice))
    }
}

fn field(value: Option<impl Serialize>) -> Option<Json> {
    value.map(|value| Json::new(&value).expect("it has only string keys"))
}

impl Message {
    fn to_api(&self) -> Result<Value, StepError> {
        let mut message = json!({ "role": self.role, "content": self.content.as_deref().unwrap_or_default() });
        match (&self.tool_call_id, self.role == Role::Tool) {
            (Some(id), true) => message["tool_call_id"] = json!(id),
            (None, false) => {}
            _ => return Err(misfit("a message has a `tool_call_id` if its role is `tool`, and only then")),
        }
        if let Some(calls) = self.tool_calls.as_ref().filter(|calls| !calls.is_empty()) {
            if self.role != Role::Assistant {
                return Err(misfit("only a message whose role is `assistant` has `tool_calls`"));
            }
            message["tool_calls"] = calls.iter().map(PastCall::to_api).collect();
            message["content"] = json!(self.content.as_ref().filter(|text| !text.is_empty()));
        }
        Ok(message)
    }
}

impl PastCall {
    fn to_api(&self) -> Value {
        // Servers refuse a conversation that has the broken arguments which their own model wrote.
        let arguments = if self.arguments.is_object() { self.arguments.to_string() } else { "{}".into() };
        let name = tool_names::in_api(&self.name);
        json!({ "id": self.id, "type": "function", "function": { "name": name, "arguments": arguments } })
    }
}
