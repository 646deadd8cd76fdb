//! The kind `mcp`: the tools of an MCP server.

mod connection;
mod endpoint;
mod listing;
mod process;
mod table;
mod trouble;

use std::time::Duration;

use rmcp::model::{CallToolRequestParams, CallToolResponse, CallToolResult};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use stepwell::text::{did_you_mean, excerpt, list};
use stepwell::{Json, Limit, Resource, ResourceCall, StepError};

use self::connection::{Connection, START_TIMEOUT};
use self::table::Names;
pub use self::table::open;
use self::trouble::Trouble;

/// The method for a tool has its name, because that is all that says whether a call is safe to repeat.
const CALL: &str = "call:";

pub struct Mcp {
    connection: Connection,
    allow: Names,
    safe_to_repeat: Names,
    tool_timeout: Duration,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NoArguments {}

impl Mcp {
    async fn call_tool(&self, name: &str, call: &ResourceCall) -> Result<Value, Trouble> {
        call.attribute("mcp.method.name", "tools/call");
        call.attribute("gen_ai.operation.name", "execute_tool");
        if !self.allow.has(name) {
            let (all, hint) = (list(self.allow.named()), did_you_mean(name, self.allow.named()));
            let message =
                format!("the tool `{}` is not in the resource's `allow`, which has {all}{hint}", excerpt(name, 200));
            return Err(StepError::permanent("denied", message).into());
        }
        call.attribute("gen_ai.tool.name", name);
        call.content("gen_ai.tool.call.arguments", || &call.arguments);
        let arguments = call.parse::<Option<Map<String, Value>>>()?.unwrap_or_default();
        let params = CallToolRequestParams::new(name.to_owned()).with_arguments(arguments);
        // If this is dropped, rmcp sends the server the cancellation.
        match self.connection.ask(self.tool_timeout, |peer| async move { peer.call_tool_once(params).await }).await? {
            CallToolResponse::Complete(result) => {
                let result = result_of(result);
                call.attribute("error.type", (result["is_error"] == true).then_some("tool_error"));
                call.content("gen_ai.tool.call.result", || result["text"].as_str().unwrap_or_default());
                Ok(result)
            }
            _ => Err(StepError::permanent(
                "rejected",
                "the tool wants more input or a task, which this host does not offer",
            )
            .into()),
        }
    }
}

fn result_of(result: CallToolResult) -> Value {
    let (content, structured) = (json!(result.content), result.structured_content);
    let blocks = content.as_array().into_iter().flatten();
    let texts: Vec<_> =
        blocks.filter_map(|block| block["text"].as_str().or(block["resource"]["text"].as_str())).collect();
    let text = match &structured {
        Some(structured) if texts.is_empty() => structured.to_string(),
        _ => texts.join("\n"),
    };
    json!({ "text": text, "content": content, "structured": structured, "is_error": result.is_error.unwrap_or(false) })
}

impl Resource for Mcp {
    async fn call(&self, call: ResourceCall) -> Result<Json, StepError> {
        let most = call.result_size;
        let result = match call.method.strip_prefix(CALL) {
            Some(name) => self.call_tool(name, &call).await,
            None if call.method == "tools" => {
                call.attribute("mcp.method.name", "tools/list");
                call.parse::<Option<NoArguments>>()?;
                self.tools(most).await.map(|tools| json!({ "tools": tools }))
            }
            None => return Err(call.unknown_method(["tools", "call:NAME"])),
        };
        let fit = |json: Json| if json.as_str().len() as u64 > most { Err(Trouble::too_large(most)) } else { Ok(json) };
        result.map(Json::from).and_then(fit).map_err(|trouble| match self.is_safe_to_repeat(&call.method) {
            true => trouble.if_safe_to_repeat(),
            false => trouble.if_unsafe_to_repeat(),
        })
    }

    fn timeout(&self) -> Duration {
        START_TIMEOUT + self.tool_timeout + Duration::from_secs(10)
    }

    fn is_safe_to_repeat(&self, method: &str) -> bool {
        method.strip_prefix(CALL).is_none_or(|name| self.safe_to_repeat.has(name))
    }

    async fn probe(&self) -> Result<String, StepError> {
        let tools = self.tools(Limit::EventSize.default_value()).await.map_err(Trouble::if_safe_to_repeat)?;
        let names: Vec<_> = tools.iter().filter_map(|tool| tool["name"].as_str()).collect();
        match self.allow.named().chain(self.safe_to_repeat.named()).find(|name| !names.contains(name)) {
            Some(name) => Err(StepError::permanent("not-found", format!("the server has no tool `{name}`"))),
            None => Ok(format!("its tools are {}", list(names))),
        }
    }
}
