//! A server's tools, from all of its pages.

use std::collections::BTreeSet;

use rmcp::model::{PaginatedRequestParams, Tool};
use serde_json::{Value, json};
use stepwell::StepError;

use super::{Mcp, Trouble};

const MOST_PAGES: usize = 1000;

impl Mcp {
    /// Those that are allowed, each once.
    pub(super) async fn tools(&self, most: u64) -> Result<Vec<Value>, Trouble> {
        let (mut tools, mut seen, mut cursor, mut size) = (Vec::new(), BTreeSet::new(), None, 0);
        for _ in 0..MOST_PAGES {
            // An empty cursor is as good as another. But some servers mean the end by it, and refuse it or start again.
            let (may_have_ended, known) = (cursor.as_deref() == Some(""), seen.len());
            let params = cursor.map(|cursor| PaginatedRequestParams::default().with_cursor(Some(cursor)));
            let ask = self.connection.ask(self.tool_timeout, |peer| async move { peer.list_tools(params).await });
            let page = match ask.await {
                Err(Trouble::Known(error)) if may_have_ended && error.kind == "rejected" => return Ok(tools),
                page => page?,
            };
            for tool in page.tools.iter().filter(|tool| seen.insert(tool.name.clone()) && self.allow.has(&tool.name)) {
                let tool = for_chat(tool);
                size += tool.to_string().len() as u64;
                tools.push(tool);
            }
            if size > most {
                return Err(Trouble::too_large(most));
            }
            cursor = page.next_cursor;
            if cursor.is_none() || (may_have_ended && seen.len() == known) {
                return Ok(tools);
            }
        }
        let message = format!("the server's tools did not end within {MOST_PAGES} pages");
        Err(StepError::permanent("bad-reply", message).into())
    }
}

fn for_chat(tool: &Tool) -> Value {
    let mut parameters = (*tool.input_schema).clone();
    // A tool with no arguments need not have the key, but OpenAI refuses an object's schema without it.
    parameters.entry("properties").or_insert_with(|| json!({}));
    let description = tool.description.as_deref().unwrap_or_default();
    json!({ "name": tool.name, "description": description, "parameters": parameters })
}
