//! The activities that follow a child run and that cancel one. A child is a Temporal workflow of its own.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use futures_util::future::try_join_all;
use stepwell::detached::{self, Detached, id_of, now, orders_for};
use stepwell::{CallId, Error, Item, Refusal, Status, StepError};
use stepwell_core::{ChildNews, Happening, Invocation, Order};

use super::Activities;
use crate::Run;
use crate::client::Place;
use crate::packing::{LARGEST, damaged, json};
use crate::wire::{News, ResourceCall, Seat};

/// How often a child at work tells its parent what it has shown and used. Children that work at once can together pass
/// the parent's budget by this much work.
const BEAT: Duration = Duration::from_secs(1);
/// A child that has done nothing is still given up after this, so that its parent can continue as new.
const LONGEST: Duration = Duration::from_secs(20);

/// Why a child is not followed.
enum Unfollowed {
    /// The step is told.
    Refused(StepError),
    /// The activity is tried again.
    Failed(Error),
}

impl From<StepError> for Unfollowed {
    fn from(error: StepError) -> Self {
        Self::Refused(error)
    }
}

impl From<Error> for Unfollowed {
    fn from(error: Error) -> Self {
        if let Error::Input(_) = error { Self::Refused(detached::failed(error)) } else { Self::Failed(error) }
    }
}

impl Activities {
    /// Follows until the child ends, can only wait or has news. In the last case the call is handed out again.
    pub(super) async fn follow_child(&self, seat: &Seat, job: ResourceCall) -> Result<News, Error> {
        let (parent, invocation, began) = (self.run(seat, &job.terms)?, &job.invocation, Instant::now());
        let (ticket, mut records) = (invocation.ticket, Vec::new());
        let micros = || job.followed + began.elapsed().as_micros() as u64;
        let follow = async {
            let (child, run, next) = self.reach(seat, &parent, invocation, &mut records).await?;
            let told = run.look(|machine, graph| machine.news(graph).tally).await?;
            let (mut news, ending) = loop {
                let paused = tokio::time::timeout(
                    BEAT,
                    run.until(|machine, graph| Some((machine.news(graph), machine.ending().cloned()))),
                );
                if let Ok(paused) = paused.await {
                    break paused?;
                }
                let news = ChildNews { waits: None, ..run.look(|machine, graph| machine.news(graph)).await? };
                if news.next > next || news.tally != told || began.elapsed() > LONGEST {
                    break (news, None);
                }
            };
            let is_whole = shown(&run, next, &mut news).await?;
            news.micros = micros();
            records.push(Happening::Followed { ticket, news: Box::new(news) });
            Ok::<_, Unfollowed>(
                ending.filter(|_| is_whole).map(|ending| parent.child_ended(invocation, &child, &ending)),
            )
        };
        let time_left = invocation.time_left.saturating_sub(Duration::from_micros(job.followed));
        let returned = |result| Happening::returned(ticket, result, micros(), Default::default());
        let last = match tokio::time::timeout(time_left, follow).await {
            Ok(Ok(ended)) => ended.map(|ended| ended.map_or_else(Happening::Failed, returned)),
            Ok(Err(Unfollowed::Refused(error))) => Some(returned(Err(error))),
            Ok(Err(Unfollowed::Failed(error))) => return Err(error),
            Err(_) => Some(returned(Err(detached::out_of_time()))),
        };
        Ok(News::Happened(records.into_iter().chain(last).collect()))
    }

    /// Finds or starts the child, and passes its orders down. Also gives the first entry of its stream to pass up.
    async fn reach(
        &self,
        seat: &Seat,
        parent: &Detached,
        invocation: &Invocation,
        records: &mut Vec<Happening>,
    ) -> Result<(Detached, Run, u64), Unfollowed> {
        let (id, next) =
            (id_of(&seat.run, &invocation.idempotency_key), invocation.child.as_ref().and_then(|orders| orders.next));
        let found = match self.cluster.open(&id).await {
            Err(Error::UnknownRun(_)) if next.is_some() => return Err(detached::lost(&id).into()),
            Err(Error::UnknownRun(_)) => None,
            run => Some(run?),
        };
        let (status, stands, wakes) = match &found {
            Some(run) => {
                run.look(|machine, graph| (machine.status(), machine.news(graph), machine.next_timer())).await?
            }
            None => (Status::Running, ChildNews::default(), None),
        };
        let (child, first) = Detached::begin(parent.child(invocation, stands.tally.usage).await?)?;
        // If no earlier attempt of the step can have started it, then an earlier try of this activity did.
        let is_new = found.is_none() || (next.is_none() && invocation.attempt == 1 && !invocation.repeated);
        let run = match found {
            Some(run) => run,
            None => {
                let member = self.family.child(seat.member, &invocation.call.resource);
                let member = member.ok_or_else(|| damaged("its child is not of its task queue"))?;
                let files = self.pinned_files(seat).await?.map(|pinned| pinned.packed.clone());
                self.cluster.begin(&child, first, Place { family: &self.family, member, files }).await?.0
            }
        };
        let stands = if is_new { ChildNews::default() } else { ChildNews { waits: None, ..stands } };
        let from = next.unwrap_or(stands.next);
        if next.is_none() {
            records.push(Happening::Followed { ticket: invocation.ticket, news: Box::new(stands) });
        }

        let run = child.terms().limits.into_iter().fold(run, |run, (limit, value)| run.limit(limit, value));
        // Temporal has it go on by itself, but may be later with a timer than its parent is.
        let is_due = wakes.is_some_and(|wakes| wakes < now());
        for order in orders_for(invocation, status, is_new) {
            let order = if let Order::Recover = order { is_due.then_some(Order::Tick) } else { Some(order) };
            match if let Some(order) = order { run.order(order).await } else { Ok(()) } {
                // It has had this answer, or has stopped waiting for it.
                Ok(()) | Err(Error::Refused(Refusal::NotOpen(_) | Refusal::Ended)) => {}
                Err(error @ Error::Refused(_)) => return Err(detached::failed(error).into()),
                Err(error) => return Err(error.into()),
            }
        }
        Ok((child, run, from))
    }

    /// Those that have not ended soon are handed out again: they may need this activity's slot to cancel their own.
    pub(super) async fn cancel_children(&self, children: BTreeMap<CallId, String>) -> Result<News, Error> {
        let cancel = async |(call, id): (CallId, String)| {
            let run = match self.cluster.open(&id).await {
                Err(Error::UnknownRun(_)) => return Ok(Some(call)),
                run => run?,
            };
            run.request_cancel().await?;
            tokio::time::timeout(2 * BEAT, run.finish()).await.ok().map(|ended| ended.map(|_| call)).transpose()
        };
        let ended = try_join_all(children.into_iter().map(cancel)).await?;
        Ok(News::Abandoned(ended.into_iter().flatten().collect()))
    }
}

/// Adds what `run` has shown since entry `from`. If that is too much at once, the news is of only some, and this is false.
async fn shown(run: &Run, from: u64, news: &mut ChildNews) -> Result<bool, Error> {
    let (mut events, mut size) = (run.events_from(from), 0);
    while events.position() < news.next {
        let position = events.position();
        let Some(entry) = events.next().await? else { break };
        if let Item::Published { .. } | Item::Warning(_) = entry.item {
            size += json(&entry.item).len();
            if size > LARGEST / 2 && !news.shown.is_empty() {
                (news.next, news.waits) = (position, None);
                return Ok(false);
            }
            news.shown.push(entry.item);
        }
    }
    Ok(true)
}
