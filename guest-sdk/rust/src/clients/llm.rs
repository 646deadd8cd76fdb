//! The client of a model.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::chat::schema_of;
use super::{Chat, Line, Reply};
use crate::Failure;
use crate::private::Result;

/// Chat and embeddings. See [`Context::llm`](crate::Context::llm).
#[derive(Debug)]
pub struct Llm<'a>(pub(super) Line<'a>);

impl Llm<'_> {
    /// The text of the reply to a prompt or a [`Chat`].
    pub fn ask(&mut self, chat: impl Into<Chat>) -> Result<String> {
        Ok(self.chat(chat)?.text)
    }

    /// The whole reply, with the tools that it asks for.
    pub fn chat(&mut self, chat: impl Into<Chat>) -> Result<Reply> {
        self.0.call("chat", chat.into())
    }

    /// The reply as a `T`, whose schema the model is held to. One that does not fit is the retryable error `bad-reply`.
    pub fn extract<T: DeserializeOwned + JsonSchema>(&mut self, chat: impl Into<Chat>) -> Result<T> {
        let Reply { text, value, .. } = self.chat(chat.into().schema(schema_of::<T>()))?;
        T::deserialize(value).map_err(|error| {
            let message = format!("the model's reply does not fit `{}`: {error}", T::schema_name());
            Failure::new("bad-reply", message).with_details(json!({ "text": text }))
        })
    }

    /// A vector for each text.
    pub fn embed(&mut self, texts: impl IntoIterator<Item = impl Into<String>>) -> Result<Vec<Vec<f32>>> {
        let texts: Vec<String> = texts.into_iter().map(Into::into).collect();
        self.0.field("embed", json!({ "texts": texts }), "vectors")
    }
}
