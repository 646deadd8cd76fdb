//! What is printed when a run has ended or parked.

use std::fmt::Write;
use std::time::Duration;

use anyhow::Result;
use stepwell::{Failure, Limit, Progress, Report, Status};

use super::ask::question;
use super::{Format, print_json, say};
use crate::Exit;

const INPUTS_SHOWN: usize = 3;
const INPUT_BYTES: usize = 600;
const LOG_LINES: usize = 20;
const LOG_LINE_BYTES: usize = 400;

pub fn conclude(report: &Report, format: Format) -> Result<Exit> {
    match (format, &report.result) {
        (Format::Json, _) => print_json(report)?,
        (Format::Text, Some(result)) => print_json(result)?,
        (Format::Text, None) => {}
    }
    Ok(match (report.status, &report.failure) {
        (Status::Completed, _) => Exit::Success,
        (_, Some(failure)) => {
            say(explain(failure)?);
            Exit::Failed
        }
        (Status::Waiting, _) => {
            report
                .requests
                .iter()
                .take(20)
                .for_each(|request| say(format_args!("[{}] {}", request.id, question(request))));
            say("the run is waiting for an answer. Run it on a terminal to give one");
            Exit::Waiting
        }
        _ => {
            say("the run was cancelled");
            Exit::Failed
        }
    })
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

fn cut(text: &str, bytes: usize) -> String {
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
