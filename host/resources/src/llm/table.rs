//! The table of an `llm`, and every default.

use std::collections::BTreeMap;
use std::num::{NonZeroU16, NonZeroU64};
use std::time::Duration;

use reqwest::header::AUTHORIZATION;
use serde::Deserialize;
use serde_json::Value;
use stepwell::{Limit, OpenError, Setting, Site};

use super::Llm;
use super::chat::Chat;
use super::embed::Embedder;
use super::endpoint::Endpoint;
use crate::client::{headers, url};
use crate::quantity::quantity;

const CONCURRENCY: u16 = 4;
const RETRIES: u8 = 4;
/// In milliseconds. A model that reasons, or reads a long prompt on a CPU, is silent for minutes.
const STALL_TIMEOUT: u64 = 300_000;
const EMBEDDING_BATCH: u16 = 64;

/// The fields of a request that the reading of its reply depends on.
const OWN_FIELDS: [&str; 11] = [
    "model",
    "messages",
    "input",
    "stream",
    "n",
    "tools",
    "tool_choice",
    "response_format",
    "encoding_format",
    "max_tokens",
    "max_completion_tokens",
];
const OMISSIBLE: [&str; 5] = ["temperature", "stop", "seed", "stream_options", "response_format"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Table {
    url: Setting,
    key: Option<Setting>,
    #[serde(default)]
    headers: BTreeMap<String, Setting>,
    model: Option<Setting>,
    embedding_model: Option<Setting>,
    concurrency: Option<NonZeroU16>,
    retries: Option<u8>,
    stall_timeout: Option<Value>,
    max_tokens: Option<NonZeroU64>,
    #[serde(default)]
    strict: bool,
    #[serde(default)]
    options: BTreeMap<String, Value>,
    #[serde(default)]
    omit: Vec<String>,
    #[serde(default)]
    embedding_options: BTreeMap<String, Value>,
    embedding_batch: Option<NonZeroU16>,
}

pub fn open(table: Table, site: &mut Site) -> Result<Llm, OpenError> {
    let Table { max_tokens, strict, options, omit, embedding_options, .. } = table;
    if let Some(field) = options.keys().chain(embedding_options.keys()).find(|key| OWN_FIELDS.contains(&key.as_str())) {
        return Err(format!("`{field}` cannot be an option, because the resource sets it").into());
    }
    if let Some(field) = omit.iter().find(|field| !OMISSIBLE.contains(&field.as_str())) {
        return Err(format!("`omit` has `{field}`; it takes {}", stepwell::text::list(OMISSIBLE)).into());
    }
    let stall_timeout = quantity("stall_timeout", table.stall_timeout, Limit::Timeout, STALL_TIMEOUT)?;
    let base = url::parse("`url`", &site.text(&table.url)?)?;
    if base.query().is_some() {
        // Some services take their key there.
        site.secret(&table.url)?;
    }

    let mut headers = headers::read(&table.headers, site)?;
    if let Some(key) = table.key.map(|key| site.secret(&key)).transpose()?.filter(|key| !key.is_empty()) {
        headers.extend(headers::secret(&AUTHORIZATION, &format!("Bearer {key}"))?.map(|value| (AUTHORIZATION, value)));
    }

    let name = |model: Option<Setting>| -> Result<_, OpenError> {
        Ok(model.map(|model| site.text(&model)).transpose()?.filter(|model| !model.is_empty()))
    };
    let batch = table.embedding_batch.map_or(EMBEDDING_BATCH, NonZeroU16::get).into();
    let chat = name(table.model)?.map(|model| Chat { model, max_tokens, strict, options, omit, ..Chat::default() });
    let embedder = name(table.embedding_model)?.map(|model| Embedder { model, batch, options: embedding_options });
    if chat.is_none() && embedder.is_none() {
        return Err("it needs a `model`, an `embedding_model` or both".into());
    }

    let concurrency = table.concurrency.map_or(CONCURRENCY, NonZeroU16::get).into();
    let retries = table.retries.unwrap_or(RETRIES);
    let endpoint =
        Endpoint::new(base, headers, site.secrets(), concurrency, retries, Duration::from_millis(stall_timeout))?;
    Ok(Llm { endpoint, chat, embedder })
}
