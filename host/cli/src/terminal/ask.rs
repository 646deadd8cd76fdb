//! Puts a run's question to the person at the terminal.

use anyhow::Result;
use serde_json::{Map, Value};
use stepwell::{Answer, Error, Refusal, Request};

use super::{Watched, escape, say};
use crate::fields::typed;

pub enum Asked {
    /// The request was answered, or closed meanwhile.
    Settled,
    /// The input has ended.
    NobodyThere,
}

/// "`step` asks: …", with the prompt's `prefix` if that is all there is to it.
pub fn question(request: &Request) -> String {
    let fields = request.payload.as_ref().and_then(|payload| payload.parse::<Map<String, Value>>().ok());
    let line = |(name, value): (&String, &Value)| match (name.as_str(), value) {
        ("prefix", Value::String(text)) => format!(" {text}"),
        (_, Value::String(text)) => format!("\n{name}: {text}"),
        _ => format!("\n{name}: {value}"),
    };
    match (&request.kind, &fields) {
        (Some(kind), Some(fields)) => {
            let (prefix, others): (Vec<_>, Vec<_>) = fields.iter().partition(|(name, _)| *name == "prefix");
            let kind = if prefix.is_empty() { format!(" {kind}") } else { String::new() };
            format!("{} asks:{kind}{}", request.step, prefix.into_iter().chain(others).map(line).collect::<String>())
        }
        _ => format!("{} waits for {}", request.step, request.answers.join(" or ")),
    }
}

/// Null if it has none.
pub fn answer_schema(run: &impl Watched, request: &Request, kind: &str) -> Value {
    request.schemas.get(kind).cloned().or_else(|| run.schema(kind)).unwrap_or_default()
}

/// Every answer names `request`, so a line that comes too late is refused, and never answers the next question.
pub async fn ask(run: &impl Watched, request: &Request) -> Result<Asked> {
    // What was typed before the question was shown is no answer to it.
    #[cfg(unix)]
    rustix::termios::tcflush(std::io::stdin(), rustix::termios::QueueSelector::IFlush).ok();
    say(question(request));
    loop {
        let Some(answer) = read_answer(run, request).await? else { return Ok(Asked::NobodyThere) };
        match run.send(answer.to(&request.id)).await {
            Ok(()) => return Ok(Asked::Settled),
            Err(Error::Refused(refusal @ Refusal::Invalid(_))) => say(refusal),
            Err(Error::Refused(refusal)) => {
                say(refusal);
                return Ok(Asked::Settled);
            }
            Err(error) => return Err(error.into()),
        }
    }
}

async fn read_answer(run: &impl Watched, request: &Request) -> Result<Option<Answer>> {
    let kind = match &request.answers[..] {
        [only] => only.to_string(),
        several => match line(&format!("answer with ({})", several.join(", "))).await? {
            Some(kind) => kind.trim().into(),
            None => return Ok(None),
        },
    };
    let mut payload: Map<String, Value> =
        request.matching.as_ref().and_then(|json| json.parse().ok()).unwrap_or_default();
    let schema = &answer_schema(run, request, &kind);
    let any_text = Map::from_iter([("response".into(), serde_json::json!({ "type": "string" }))]);
    let fields = if schema.is_null() { Some(&any_text) } else { schema["properties"].as_object() };
    let is_required = |name: &str| schema["required"].as_array().is_none_or(|all| all.contains(&name.into()));
    let mut open: Vec<_> = fields.into_iter().flatten().filter(|(name, _)| !payload.contains_key(*name)).collect();
    open.retain(|(name, _)| *name != "request_id");
    open.sort_by_key(|(name, _)| !is_required(name));
    if open.is_empty() && line("press Enter to answer").await?.is_none() {
        return Ok(None);
    }
    for (name, field) in open {
        let label = if name == "response" { "" } else { name };
        let optional = if is_required(name) { "" } else { " (optional)" };
        let Some(text) = line(&format!("{label}{optional}")).await? else { return Ok(None) };
        if is_required(name) || !text.is_empty() {
            payload.insert(name.clone(), typed(&text, Some((schema, field))));
        }
    }
    Ok(Some(Answer::new(kind, payload)))
}

/// `None` at the end of the input.
async fn line(label: &str) -> Result<Option<String>> {
    eprint!("{}> ", escape(label).replace('\n', " "));
    let line = tokio::task::spawn_blocking(|| std::io::stdin().lines().next().transpose()).await??;
    Ok(line.or_else(|| {
        eprintln!();
        None
    }))
}
