//! Follows a run until it ends or parks: its stream, its questions, and Ctrl-C.

use std::io::IsTerminal;
use std::time::Duration;

use anyhow::Result;
use stepwell::{Entry, Item, Report, Trace};
use tokio::time::{Instant, interval_at};

use super::ask::{Asked, ask};
use super::live::Live;
use super::{Entries, Watched, report};
use crate::Exit;
use crate::context::{Context, Keep};

/// A run that ends sooner than this shows no live display.
const FRAME: Duration = Duration::from_millis(100);

pub struct Watcher<'a> {
    pub context: &'a Context,
    pub keep: Keep,
    pub verbose: bool,
    /// The first entry of the stream to show.
    pub from: u64,
}

impl Watcher<'_> {
    pub async fn follow(self, run: &impl Watched) -> Result<Exit> {
        let (mut live, mut events) = (Live::new(), run.events_from(self.from));
        let report = tokio::select! {
            report = self.until_parked(run, &mut events, &mut live) => report,
            () = interrupted() => run.interrupt().await.map_err(Into::into),
        };
        live.clear();
        let report = match (report, self.keep) {
            (Err(error), Keep::Runs) => {
                let what = if self.context.temporal.is_some() { "cannot be followed" } else { "has stopped" };
                return Err(error.context(format!("run `{}` {what}", run.id())));
            }
            (report, _) => report?,
        };
        self.catch_up(run, &mut events, &mut live).await?;
        if self.verbose {
            report::usage(&run.progress().await?);
        }
        report::conclude(run, &report, self.context, self.keep)
    }

    /// Shows all of the stream so far. Some of it may be only in the store.
    async fn catch_up(&self, run: &impl Watched, events: &mut impl Entries, live: &mut Live) -> Result<()> {
        let entries = if self.keep == Keep::Runs { run.entries().await? } else { 0 };
        while let Some(entry) =
            if events.position() < entries { events.next().await.transpose()? } else { events.try_next() }
        {
            show(live, &entry);
        }
        Ok(())
    }

    async fn until_parked(&self, run: &impl Watched, events: &mut impl Entries, live: &mut Live) -> Result<Report> {
        let can_ask = std::io::stdin().is_terminal() && std::io::stderr().is_terminal();
        let mut frames = interval_at(Instant::now() + FRAME, FRAME);
        frames.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        // A run that is not stored would lose its timers if the command ended.
        let idle = async || match run.idle().await {
            Ok(report) if report.requests.is_empty() && self.keep == Keep::Nothing => run.finish().await,
            report => report,
        };
        let mut parked = Box::pin(idle());
        loop {
            let has_question = tokio::select! {
                biased;
                _ = frames.tick(), if live.is_shown() => {
                    live.draw(&run.progress().await?);
                    true
                }
                Some(entry) = events.next() => {
                    show(live, &entry?);
                    false
                }
                report = &mut parked => match report? {
                    report if report.requests.is_empty() || !can_ask => return Ok(report),
                    _ => {
                        parked = Box::pin(idle());
                        true
                    }
                },
            };
            if !(has_question && can_ask) {
                continue;
            }
            let Some(request) = run.report().await?.requests.into_iter().next() else { continue };
            self.catch_up(run, events, live).await?;
            live.clear();
            tokio::select! {
                asked = ask(run, &request) => if let Asked::NobodyThere = asked? {
                    return Ok(run.idle().await?);
                },
                report = run.finish() => return Ok(report?),
            }
            parked = Box::pin(idle());
        }
    }
}

/// Ctrl-C, or on Unix a request to terminate. On Unix it counts from this call, not from the first poll.
pub fn interrupted() -> impl Future<Output = ()> {
    #[cfg(unix)]
    let signals = {
        use tokio::signal::unix::{SignalKind, signal};
        signal(SignalKind::interrupt()).and_then(|interrupt| Ok((interrupt, signal(SignalKind::terminate())?)))
    };
    async move {
        #[cfg(unix)]
        if let Ok((mut interrupt, mut terminate)) = signals {
            return tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} };
        }
        if tokio::signal::ctrl_c().await.is_err() {
            std::future::pending().await
        }
    }
}

fn show(live: &mut Live, entry: &Entry) {
    let name = |Trace { step, call, attempt, .. }: &Trace| match attempt {
        1 => format!("{step} #{call}"),
        _ => format!("{step} #{call}, attempt {attempt}"),
    };
    match &entry.item {
        Item::Published { step, event, .. } => live.say(format_args!("{step}: {} {}", event.kind, event.payload)),
        Item::Preview(call, text) if live.is_shown() => live.preview(call, text),
        Item::Warning(warning) => live.say(format_args!("warning: {warning}")),
        Item::Began(call) => live.say(format_args!("> {}", name(call))),
        Item::Settled(call, verdict, usage) => {
            live.say(format_args!("< {} {}", name(call), report::outcome(*verdict, *usage)));
        }
        _ => {}
    }
}
