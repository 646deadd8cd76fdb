//! The kind `llm`: chat and embeddings from an OpenAI-compatible endpoint.

mod attributes;
mod backoff;
mod chat;
mod dialect;
mod embed;
mod endpoint;
mod failure;
mod reply;
mod request;
mod table;
mod tool_calls;
mod tool_names;

use std::time::Duration;

use serde::Deserialize;
use stepwell::text::did_you_mean;
use stepwell::{Json, Resource, ResourceCall, StepError};

pub use table::open;

pub struct Llm {
    endpoint: endpoint::Endpoint,
    chat: Option<chat::Chat>,
    embedder: Option<embed::Embedder>,
}

impl Resource for Llm {
    async fn call(&self, call: ResourceCall) -> Result<Json, StepError> {
        let lacks = |key| {
            StepError::permanent("not-configured", format!("`{}` needs `{key}` in the resource's table", call.method))
        };
        match &*call.method {
            "chat" => self.chat.as_ref().ok_or_else(|| lacks("model"))?.call(&self.endpoint, &call).await,
            "embed" => {
                self.embedder.as_ref().ok_or_else(|| lacks("embedding_model"))?.call(&self.endpoint, &call).await
            }
            _ => Err(call.unknown_method(["chat", "embed"])),
        }
    }

    /// It includes the wait for a turn, and a model on a CPU is slow. `stall_timeout` is what finds a dead server.
    fn timeout(&self) -> Duration {
        Duration::from_secs(30 * 60)
    }

    fn max_calls(&self, method: &str) -> u64 {
        if method == "embed" { 100_000 } else { 500 }
    }

    async fn probe(&self) -> Result<String, StepError> {
        #[derive(Deserialize)]
        struct Models {
            data: Vec<Model>,
        }
        #[derive(Deserialize)]
        struct Model {
            id: String,
        }
        let Models { data } = self.endpoint.get("models").await?;
        let listed = || data.iter().map(|model| &model.id);
        let models =
            [self.chat.as_ref().map(|chat| &chat.model), self.embedder.as_ref().map(|embedder| &embedder.model)];
        // Not an error: some servers take any name, and some have aliases that they do not list.
        let found = models.into_iter().flatten().map(|model| match listed().any(|id| id == model) {
            true => format!("has `{model}`"),
            false => format!("does not list `{model}`{}", did_you_mean(model, listed())),
        });
        Ok(format!("{} {}", self.endpoint.origin(), found.collect::<Vec<_>>().join(" and ")))
    }
}
