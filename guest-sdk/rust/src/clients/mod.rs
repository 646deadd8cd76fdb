//! Typed clients for the kinds of resource that a manifest can declare.
//!
//! Each method is one [`Context::call`], so a test scripts it with `TestContext::with_resource`.
//!
//! ```
//! use stepwell_sdk::prelude::*;
//!
//! #[event(start)] struct Question { text: String }
//!
//! #[step(resources("index", "llm"))]
//! fn answer(ctx: &mut Context, question: Question) -> Result<StopEvent> {
//!     let hits = ctx.index("index").search(Search::new(&question.text).limit(3).filter("language", "en"))?;
//!     let notes: Vec<_> = hits.into_iter().map(|hit| hit.text).collect();
//!     let reply = ctx.llm("llm").chat(Chat::new().system(notes.join("\n")).user(question.text))?;
//!     Ok(StopEvent::new(reply.text))
//! }
//!
//! # fn main() {
//! let mut ctx = TestContext::new()
//!     .with_resource("index", "search", |_: Value| Ok(json!({ "hits": [] })))
//!     .with_resource("llm", "chat", |_: Value| Ok(json!({ "text": "No idea." })));
//! assert_eq!(answer(&mut ctx, Question { text: "Why?".into() }).unwrap().result, "No idea.");
//! # }
//! ```

mod chat;
mod files;
mod http;
mod index;
mod llm;
mod mcp;
mod sandbox;
mod workflow;

pub use chat::{Chat, Message, Reply, Speaker, Tool, ToolCall, Usage};
pub use files::{Entry, Files, Written};
pub use http::{Http, Request, Response};
pub use index::{Document, Filter, Hit, Index, Search};
pub use llm::Llm;
pub use mcp::{Mcp, ToolResult};
pub use sandbox::{CheckFailure, CheckFinding, CheckReport, Language, Sandbox, Trial};
use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Map, Value};
pub use workflow::Workflow;

use crate::private::Result;
use crate::{Context, Failure};

/// One resource of one call.
#[derive(Debug)]
struct Line<'a> {
    ctx: &'a mut Context,
    resource: &'a str,
}

impl Line<'_> {
    fn call<T: DeserializeOwned>(&mut self, method: &str, arguments: impl Serialize) -> Result<T> {
        self.ctx.call(self.resource, method, arguments)
    }

    /// For a result that says nothing.
    fn tell(&mut self, method: &str, arguments: impl Serialize) -> Result<()> {
        self.call::<IgnoredAny>(method, arguments).map(drop)
    }

    /// For a result of which one field is wanted.
    fn field<T: DeserializeOwned>(&mut self, method: &str, arguments: impl Serialize, field: &str) -> Result<T> {
        let value = self.call::<Map<String, Value>>(method, arguments)?.remove(field).unwrap_or_default();
        T::deserialize(value)
            .map_err(|error| Failure::misfit(format_args!("`{field}` of `{}.{method}`", self.resource), &error))
    }
}

macro_rules! clients {
    ($($kind:ident: $client:ident),+) => {
        impl Context {$(
            #[doc = concat!("A client for the resource of that name, whose kind is `", stringify!($kind), "`.")]
            pub fn $kind<'a>(&'a mut self, resource: &'a str) -> $client<'a> {
                $client(Line { ctx: self, resource })
            }
        )+}
    };
}

clients!(llm: Llm, index: Index, mcp: Mcp, http: Http, files: Files, sandbox: Sandbox, workflow: Workflow);
