//! What is printed when a run has ended or parked.

use std::fmt::Write;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::Result;
use serde_json::{Map, Value};
use stepwell::{Failure, Limit, Progress, Report, Request, Status, Timestamp, Usage, Verdict};

use super::ask::{answer_schema, question};
use super::{Format, Watched, print_json, say};
use crate::Exit;
use crate::context::{Context, Keep};

const REQUESTS_SHOWN: usize = 20;
const VALUE_BYTES: usize = 20_000;
const INPUTS_SHOWN: usize = 3;
const INPUT_BYTES: usize = 600;
const LOG_LINES: usize = 20;
const LOG_LINE_BYTES: usize = 400;

pub fn conclude(run: &impl Watched, report: &Report, context: &Context, keep: Keep) -> Result<Exit> {
    match (context.format, &report.result) {
        (Format::Json, _) => print_json(report)?,
        (Format::Text, Some(result)) => print_json(result)?,
        (Format::Text, None) => {}
    }
    let resume = context.command(["resume", run.id()]);
    match (report.status, &report.failure) {
        (Status::Completed, _) => return Ok(Exit::Success),
        (_, Some(failure)) => say(explain(failure)?),
        (Status::Waiting, _) => {
            requests(run, report, context, keep).into_iter().for_each(say);
            match (keep, report.requests.is_empty()) {
                (Keep::Nothing, _) => say("the run is waiting for an answer, and is not stored. Run it on a terminal"),
                (Keep::Runs, true) if context.temporal.is_some() => {
                    say(format_args!("the run is waiting for a timer, and then goes on. To follow it: {resume}"));
                }
                (Keep::Runs, true) => say(format_args!("the run is waiting for a timer. When that is due: {resume}")),
                (Keep::Runs, false) => {}
            }
            return Ok(Exit::Waiting);
        }
        (Status::Running, _) => {
            let cancel = context.command(["cancel", run.id()]);
            say(format_args!("the run goes on without this command. To follow it: {resume}\nto end it: {cancel}"));
            return Ok(Exit::Waiting);
        }
        _ => say("the run was cancelled"),
    }
    if keep == Keep::Runs {
        say(format_args!("to go on from there: {resume}"));
    }
    Ok(Exit::Failed)
}

/// What `stepwell cancel` prints.
pub fn cancelled(report: &Report, context: &Context) -> Result<Exit> {
    match (context.format, report.status) {
        (Format::Json, _) => print_json(report)?,
        (Format::Text, Status::Cancelled) => say(format_args!("run `{}` is cancelled", report.run)),
        (Format::Text, status) => say(format_args!("run `{}` had {status} already", report.run)),
    }
    Ok(Exit::Success)
}

pub fn time(at: Timestamp) -> String {
    // The formatter knows no year after 9999.
    humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_secs((at.0 / 1000).min(253_402_300_799))).to_string()
}

/// Each open request, with the command that answers it.
fn requests(run: &impl Watched, report: &Report, context: &Context, keep: Keep) -> Vec<String> {
    let describe = |request: &Request| {
        let asked = format!("[{}] {}", request.id, question(request));
        let Some(kind) = request.answers.first().filter(|_| keep == Keep::Runs) else { return asked };
        let mut fields: Map<String, Value> =
            request.matching.as_ref().and_then(|json| json.parse().ok()).unwrap_or_default();
        for field in
            answer_schema(run, request, kind)["required"].as_array().into_iter().flatten().filter_map(Value::as_str)
        {
            fields.entry(field).or_insert("…".into());
        }
        let send =
            context.command(["send", run.id(), kind, &Value::from(fields).to_string(), "--request", &request.id]);
        format!("{asked}\nto answer: {send}")
    };
    let more =
        report.requests.len().checked_sub(REQUESTS_SHOWN + 1).map(|more| format!("and {} more requests", more + 1));
    report.requests.iter().take(REQUESTS_SHOWN).map(describe).chain(more).collect()
}

/// What `stepwell show` prints of a run, after its heading.
pub fn show(run: &impl Watched, report: &Report, state: &Value, context: &Context) -> Result<String> {
    let Usage { calls, fuel, peak_memory, .. } = report.usage;
    let mut parts = vec![format!("used {calls} calls, {fuel} fuel and at most {}", Limit::Memory.show(peak_memory))];
    let tokens = report.usage.tokens;
    parts.extend(
        (!tokens.is_zero()).then(|| format!("its models read {} tokens and wrote {}", tokens.input, tokens.output)),
    );
    parts.extend(report.result.iter().map(|result| format!("result {}", cut(result.as_str(), VALUE_BYTES))));
    parts.extend(report.failure.as_deref().map(explain).transpose()?);
    parts.extend(requests(run, report, context, Keep::Runs));
    parts.push(format!("state {}", cut(&format!("{state:#}"), VALUE_BYTES)));
    Ok(parts.iter().map(|part| part.replace('\n', "\n  ")).collect::<Vec<_>>().join("\n"))
}

/// What came of a call, and what it used.
pub fn outcome(verdict: Verdict, usage: Usage) -> String {
    let verdict = match verdict {
        Verdict::Committed => "done".into(),
        Verdict::Waiting => "waits".into(),
        Verdict::Conflicted => "met a conflict, and runs again".into(),
        Verdict::Retrying(cause) => format!("failed ({cause}), and will be retried"),
        Verdict::Failed(cause) => format!("failed ({cause})"),
        _ => return "cancelled".into(),
    };
    let (time, memory) = (Duration::from_micros(usage.micros), Limit::Memory.show(usage.peak_memory));
    format!("{verdict}: {time:.1?}, {} fuel, {memory}", usage.fuel)
}

fn explain(failure: &Failure) -> Result<String> {
    let mut text = format!("error ({}): {}", failure.cause, failure.message);
    let mut section = |title: &str, lines: Vec<String>| {
        let titles = [title].into_iter().chain(std::iter::repeat(""));
        titles.zip(lines).try_for_each(|(title, line)| write!(text, "\n  {title:<10} {line}"))
    };
    section("kind", failure.kind.iter().filter(|kind| *kind != "error").cloned().collect())?;
    section("details", failure.details.iter().map(|details| cut(details.as_str(), INPUT_BYTES)).collect())?;
    let inputs =
        failure.input.iter().map(|event| format!("{} {}", event.kind, cut(event.payload.as_str(), INPUT_BYTES)));
    let more = failure.input.len().checked_sub(INPUTS_SHOWN + 1).map(|more| format!("and {} more", more + 1));
    section("input", inputs.take(INPUTS_SHOWN).chain(more).collect())?;
    section("attempts", (failure.attempts > 1).then(|| failure.attempts.to_string()).into_iter().collect())?;
    section("backtrace", failure.backtrace.clone())?;
    let logs: Vec<_> = failure.logs.lines().filter(|line| !line.trim().is_empty()).collect();
    section(
        "logs",
        logs[logs.len().saturating_sub(LOG_LINES)..].iter().map(|line| cut(line, LOG_LINE_BYTES)).collect(),
    )?;
    if let Some(allowed) = failure.allowed {
        let (used, size) = (failure.usage, |bytes| Limit::Memory.show(bytes));
        let time = |micros| format!("{:.1?}", Duration::from_micros(micros));
        let fuel = format!("{} of {} fuel", used.fuel, allowed.fuel);
        let memory = format!("{} of {} memory", size(used.peak_memory), size(allowed.memory));
        section(
            "used",
            vec![format!("{fuel}, {memory}, {} of {}", time(used.micros), Limit::Timeout.show(allowed.timeout_ms))],
        )?;
    }
    Ok(text)
}

pub fn cut(text: &str, bytes: usize) -> String {
    let shown = &text[..text.floor_char_boundary(bytes)];
    format!("{shown}{}", if shown.len() < text.len() { "…" } else { "" })
}

/// Fuel, memory and time by step.
pub fn usage(progress: &Progress) {
    let used: Vec<_> = progress.steps.iter().filter(|step| step.usage.calls > 0).collect();
    let width = used.iter().map(|step| step.step.chars().count()).max().unwrap_or(0).max(4);
    say(format_args!("{:width$} {:>8} {:>14} {:>11} {:>10}", "step", "calls", "fuel", "memory", "time"));
    for step in used {
        let (usage, name) = (step.usage, &step.step);
        let (memory, time) = (Limit::Memory.show(usage.peak_memory), Duration::from_micros(usage.micros));
        say(format_args!("{name:width$} {:>8} {:>14} {memory:>11} {time:>10.1?}", usage.calls, usage.fuel));
    }
}
