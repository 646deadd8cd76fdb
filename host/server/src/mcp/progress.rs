//! Progress notifications. A run has no known length, so they count up with no total.

use std::convert::Infallible;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use rmcp::model::{ProgressNotificationParam, ProgressToken};
use rmcp::service::RequestContext;
use rmcp::{Peer, RoleServer};
use stepwell::text::{excerpt, list};
use stepwell::{Item, Run};
use tokio::time::{Instant, MissedTickBehavior, interval_at, sleep};

use super::question::printable;

/// Some clients keep a call alive only while they hear of it.
const BEAT: Duration = Duration::from_secs(1);
/// Of what a run publishes, the rest is left to its stream.
const MOST_IN_A_BEAT: u32 = 20;
const MESSAGE_BYTES: usize = 500;

pub struct Progress {
    peer: Peer<RoleServer>,
    /// `None` if the client wants none.
    token: Option<ProgressToken>,
    sent: AtomicU32,
}

impl Progress {
    pub fn new(context: &RequestContext<RoleServer>) -> Self {
        Self { peer: context.peer.clone(), token: context.meta.get_progress_token(), sent: AtomicU32::new(0) }
    }

    pub async fn say(&self, message: impl AsRef<str>) {
        let Some(token) = self.token.clone() else { return };
        let notice = ProgressNotificationParam::new(token, (self.sent.fetch_add(1, Ordering::Relaxed) + 1).into());
        let message = printable(&excerpt(message.as_ref(), MESSAGE_BYTES));
        self.peer.notify_progress(notice.with_message(message)).await.ok();
    }

    /// Says `message` at each beat that `work` takes.
    pub async fn during<T>(&self, message: &str, work: impl Future<Output = T>) -> T {
        let beat = async {
            loop {
                sleep(BEAT).await;
                self.say(message).await;
            }
        };
        tokio::select! { done = work => done, never = beat => never }
    }

    /// Tells of what the run publishes from the entry `from` on, and at each beat of what it is doing.
    pub async fn of(&self, run: &Run, from: u64) -> Infallible {
        if self.token.is_none() {
            return std::future::pending().await;
        }
        let (mut events, mut beats, mut room) =
            (run.events_from(from), interval_at(Instant::now() + BEAT, BEAT), MOST_IN_A_BEAT);
        beats.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let (mut records, mut doing) = (0, String::new());
        loop {
            tokio::select! {
                Some(entry) = events.next() => if let (Item::Published { step, event, .. }, 1..) = (entry.item, room) {
                    room -= 1;
                    self.say(format!("{step}: {} {}", event.kind, excerpt(event.payload.as_str(), MESSAGE_BYTES))).await;
                },
                _ = beats.tick() => {
                    // A waiting run is read back from the store, which is worth doing only if it has changed.
                    let now = run.info().await.map_or(records, |info| info.records);
                    if std::mem::replace(&mut records, now) != now {
                        doing = run.overview().await.map_or(doing, |(report, progress)| describe(&report, &progress));
                    }
                    room = MOST_IN_A_BEAT;
                    self.say(&doing).await;
                }
            }
        }
    }
}

fn describe(report: &stepwell::Report, progress: &stepwell::Progress) -> String {
    let working: Vec<_> = progress.steps.iter().filter(|step| step.working > 0).map(|step| &step.step).collect();
    let steps = if working.is_empty() { String::new() } else { format!(" {}", list(working)) };
    let batches = progress.batches.iter().map(|batch| format!("; `{}`: {} of {}", batch.step, batch.done, batch.size));
    format!("{}{steps}; calls: {}{}", report.status, report.usage.calls, batches.collect::<String>())
}
