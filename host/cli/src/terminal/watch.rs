//! Follows a run until it ends or parks: its stream, its questions, and Ctrl-C.

use std::io::IsTerminal;
use std::time::Duration;

use anyhow::Result;
use stepwell::{Entry, Item, Limit, Outline, Report, Run, Trace, Verdict};
use tokio::time::{Instant, interval_at};

use super::ask::{Asked, ask};
use super::live::Live;
use super::{Format, report};
use crate::Exit;

/// A run that ends sooner than this shows no live display.
const FRAME: Duration = Duration::from_millis(100);

pub struct Watcher {
    outline: Outline,
    format: Format,
    verbose: bool,
}

impl Watcher {
    pub fn new(outline: Outline, format: Format, verbose: bool) -> Self {
        Self { outline, format, verbose }
    }

    pub async fn follow(self, run: &Run) -> Result<Exit> {
        let mut live = Live::new();
        let report = tokio::select! {
            report = self.until_parked(run, &mut live) => report?,
            () = interrupted() => {
                run.cancel().await?;
                run.finish().await?
            }
        };
        while let Some(entry) = run.events().try_next() {
            show(&live, &entry);
        }
        live.clear();
        if self.verbose {
            report::usage(&run.progress());
        }
        report::conclude(&report, self.format)
    }

    async fn until_parked(&self, run: &Run, live: &mut Live) -> Result<Report> {
        let can_ask = std::io::stdin().is_terminal() && std::io::stderr().is_terminal();
        let (mut events, mut frames) = (run.events(), interval_at(Instant::now() + FRAME, FRAME));
        frames.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        loop {
            let has_question = tokio::select! {
                biased;
                _ = frames.tick(), if live.is_shown() => {
                    live.draw(&run.progress());
                    true
                }
                Some(entry) = events.next() => {
                    show(live, &entry);
                    false
                }
                report = run.idle() => match report? {
                    report if report.requests.is_empty() || !can_ask => return Ok(report),
                    _ => true,
                },
            };
            if let Some(request) = (has_question && can_ask).then(|| run.requests().into_iter().next()).flatten() {
                while let Some(entry) = events.try_next() {
                    show(live, &entry);
                }
                live.clear();
                tokio::select! {
                    asked = ask(run, &self.outline, &request) => if let Asked::NobodyThere = asked? {
                        return Ok(run.idle().await?);
                    },
                    report = run.finish() => return Ok(report?),
                }
            }
        }
    }
}

/// Ctrl-C, or on Unix a request to terminate.
async fn interrupted() {
    #[cfg(unix)]
    let terminated =
        async { tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate()).ok()?.recv().await };
    #[cfg(not(unix))]
    let terminated = async { None::<()> };
    tokio::select! {
        Ok(()) = tokio::signal::ctrl_c() => {}
        Some(()) = terminated => {}
        else => std::future::pending().await,
    }
}

fn show(live: &Live, entry: &Entry) {
    let name = |Trace { step, call, attempt }: &Trace| match attempt {
        1 => format!("{step} #{call}"),
        _ => format!("{step} #{call}, attempt {attempt}"),
    };
    match &entry.item {
        Item::Published { step, event, .. } => live.say(format_args!("{step}: {} {}", event.kind, event.payload)),
        Item::Warning(warning) => live.say(format_args!("warning: {warning}")),
        Item::Began(call) => live.say(format_args!("> {}", name(call))),
        Item::Settled(call, verdict, usage) => {
            let verdict = match verdict {
                Verdict::Committed => "done".into(),
                Verdict::Waiting => "waits".into(),
                Verdict::Conflicted => "met a conflict, and runs again".into(),
                Verdict::Retrying(cause) => format!("failed ({cause}), and will be retried"),
                Verdict::Failed(cause) => format!("failed ({cause})"),
                _ => return live.say(format_args!("< {} cancelled", name(call))),
            };
            let (time, memory) = (Duration::from_micros(usage.micros), Limit::Memory.show(usage.peak_memory));
            live.say(format_args!("< {} {verdict}: {time:.1?}, {} fuel, {memory}", name(call), usage.fuel));
        }
        _ => {}
    }
}
