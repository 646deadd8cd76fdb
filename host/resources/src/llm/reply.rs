//! Putting a reply together from its chunks, and judging whether it is whole.

use reqwest::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use stepwell::{Json, ResourceCall, Schema, StepError, Tokens};

use super::attributes;
use super::backoff::Advice;
use super::endpoint::Endpoint;
use super::failure::{Again, Failure, ServerError, bad_reply, quote, too_large};
use super::tool_calls::{Fragment, Fragments, ToolCall};

#[derive(Deserialize)]
struct Chunk {
    id: Option<Value>,
    model: Option<Value>,
    choices: Option<Vec<Choice>>,
    usage: Option<Usage>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Choice {
    delta: Option<Delta>,
    message: Option<Delta>,
    finish_reason: Option<String>,
}

#[derive(Default, Deserialize)]
struct Delta {
    content: Option<String>,
    refusal: Option<String>,
    tool_calls: Option<Vec<Fragment>>,
}

#[derive(Default, Deserialize)]
pub struct Usage {
    pub prompt_tokens: Option<u64>,
    completion_tokens: Option<u64>,
}

/// The result of `chat`.
#[derive(Default, Serialize)]
pub struct Reply {
    text: String,
    pub tool_calls: Vec<ToolCall>,
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<Json>,
    usage: Tokens,
}

/// A reply so far.
pub struct Draft<'a> {
    call: &'a ResourceCall,
    endpoint: &'a Endpoint,
    reply: Reply,
    fragments: Fragments,
    refusal: String,
    finish_reason: Option<String>,
    /// Text that the run's readers are yet to see, if they are to see any.
    unshown: Option<String>,
}

impl<'a> Draft<'a> {
    pub fn new(call: &'a ResourceCall, endpoint: &'a Endpoint, is_shown: bool) -> Self {
        let (reply, fragments, refusal, finish_reason) = Default::default();
        Self { call, endpoint, reply, fragments, refusal, finish_reason, unshown: is_shown.then(String::new) }
    }

    pub fn most(&self) -> u64 {
        self.call.result_size
    }

    pub fn has_ended(&self) -> bool {
        self.finish_reason.is_some()
    }

    fn size(&self) -> u64 {
        (self.reply.text.len() + self.refusal.len() + self.fragments.size()) as u64
    }

    pub fn add(&mut self, chunk: &[u8]) -> Result<(), Failure> {
        let Chunk { id, model, choices, usage, error } = self.endpoint.parse(chunk)?;
        if self.size() == 0 {
            attributes::response(self.call, id, model);
        }
        self.count(usage.unwrap_or_default());
        if let Some(Choice { delta, message, finish_reason }) = choices.into_iter().flatten().next() {
            let Delta { content, refusal, tool_calls } = delta.or(message).unwrap_or_default();
            let content = content.unwrap_or_default();
            self.reply.text += &content;
            self.refusal += &refusal.unwrap_or_default();
            tool_calls.into_iter().flatten().for_each(|fragment| self.fragments.add(fragment));
            self.finish_reason = self.finish_reason.take().or(finish_reason.filter(|reason| !reason.is_empty()));
            if self.size() > self.most() {
                return Err(too_large(self.most()).into());
            }
            self.show(&content);
        }
        let Some(error) = error else { return Ok(()) };
        let error = ServerError::new(&error, &self.endpoint.secrets);
        let status = error.status.unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        Err(error.failure(&self.endpoint.origin(), status, Advice::default()))
    }

    /// Some servers give a running total in every chunk. It is counted at once, since the call may be dropped.
    fn count(&mut self, Usage { prompt_tokens, completion_tokens }: Usage) {
        let more = |total: Option<u64>, counted| total.unwrap_or(0).saturating_sub(counted);
        let counted = self.reply.usage;
        let tokens = Tokens::new(more(prompt_tokens, counted.input), more(completion_tokens, counted.output));
        self.reply.usage += tokens;
        self.call.count(tokens);
    }

    fn show(&mut self, text: &str) {
        let Some(unshown) = &mut self.unshown else { return };
        *unshown += text;
        let text = self.endpoint.secrets.release(unshown);
        if !text.is_empty() {
            self.call.preview(&text);
        }
    }

    /// `outcome` is how the reading ended. Once the model has written anything, no failure is tried again.
    pub fn finish(mut self, outcome: Result<(), Failure>) -> Result<Reply, Failure> {
        let (has_begun, secrets) = (self.size() > 0, &self.endpoint.secrets);
        let reason = self.finish_reason.as_deref();
        self.call.attribute("gen_ai.response.finish_reasons", reason.map(|reason| vec![reason]));
        let cut_off = |reason: &str| StepError::retryable("cut-off", format!("the reply was cut off: {reason}"));
        let refused = |reason: &str| StepError::permanent("refused", reason);
        let error = match (outcome, self.finish_reason.as_deref()) {
            (Err(failure), _) if !has_begun || failure.error.kind == "too-large" => return Err(failure),
            (Err(Failure { error, .. }), _) if ["timeout", "bad-reply", "refused"].contains(&&*error.kind) => error,
            (Err(Failure { error, .. }), _) => cut_off(&error.message),
            (_, None) => cut_off("the stream ended with no finish reason"),
            _ if !self.refusal.is_empty() => refused(&format!("the model refused: {}", quote(&self.refusal, secrets))),
            (_, Some("content_filter")) => refused("the server's content filter stopped the reply"),
            (_, Some("length" | "max_tokens" | "model_length")) => {
                StepError::permanent("cut-off", "the reply reached `max_tokens`, or the end of the model's context")
            }
            (_, Some("stop" | "tool_calls" | "eos" | "eos_token" | "end_turn" | "stop_sequence" | "tool_use")) => {
                if let Some(rest) = self.unshown.filter(|rest| !rest.is_empty()) {
                    self.call.preview(&rest);
                }
                self.reply.tool_calls = self.fragments.finish().map_err(|error| self.reply.fail(error))?;
                attributes::reply(self.call, &self.reply, reason);
                return Ok(self.reply);
            }
            (_, Some(reason)) => cut_off(&format!("its finish reason is `{}`", quote(reason, secrets))),
        };
        attributes::reply(self.call, &self.reply, reason);
        let again = if has_begun || self.has_ended() { Again::Never } else { Again::Soon };
        Err(Failure { error: self.reply.fail(error), again })
    }
}

impl Reply {
    /// Gives `error` the text so far.
    pub fn fail(&self, mut error: StepError) -> StepError {
        error.details = Some(json!({ "text": self.text, "usage": self.usage }).into());
        error
    }

    pub fn fit(self, schema: &Schema) -> Result<Self, StepError> {
        // Where a server does not hold its model to the schema, the JSON often comes as Markdown.
        let text = self.text.trim();
        let fenced = text.strip_prefix("```").and_then(|text| text.strip_suffix("```"));
        let text = fenced.map_or(text, |text| text.strip_prefix("json").unwrap_or(text));
        // By way of a `Value`, so that a repeated key cannot be checked with one value and read with another.
        let value = serde_json::from_str::<Value>(text).map_err(|error| format!("the reply is not JSON: {error}"));
        let value = value.map(Json::from).and_then(|value| {
            schema.check(&value).map_err(|reason| format!("the reply does not fit `schema`: {reason}"))?;
            Ok(value)
        });
        match value {
            Ok(value) => Ok(Self { value: Some(value), ..self }),
            Err(reason) => Err(self.fail(bad_reply(reason))),
        }
    }
}
