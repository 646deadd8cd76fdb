//! The client of an MCP server.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Line, Tool};
use crate::private::Result;

/// The tools of an MCP server. See [`Context::mcp`](crate::Context::mcp).
#[derive(Debug)]
pub struct Mcp<'a>(pub(super) Line<'a>);

impl Mcp<'_> {
    /// Those that the manifest allows, ready for [`Chat::tools`](super::Chat::tools).
    pub fn tools(&mut self) -> Result<Vec<Tool>> {
        self.0.field("tools", json!({}), "tools")
    }

    /// Calls a tool. In a test, script the method `call:TOOL`.
    pub fn call(&mut self, tool: &str, arguments: impl Serialize) -> Result<ToolResult> {
        self.0.call(&format!("call:{tool}"), arguments)
    }
}

/// What a tool gave, which may be an error of its own.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct ToolResult {
    /// All of its text.
    pub text: String,
    /// Its blocks, as the server sent them.
    pub content: Vec<Value>,
    /// Its structured content, or null.
    pub structured: Value,
    /// Whether the tool says that it failed.
    pub is_error: bool,
}
