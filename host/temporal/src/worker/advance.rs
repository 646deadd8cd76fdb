//! The local activity that moves a run on: it folds in what has come, makes the calls that are too quick to be worth a
//! round trip, and says what else is to be done.
//!
//! It changes nothing outside, so it can be lost and done again. Its result is in the history before any of it is acted on.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use stepwell::detached::now;
use stepwell::text::excerpt;
use stepwell::{Ending, Error, Refusal};
use stepwell_core::{Command, Driven, Happening, Order};
use uuid::Uuid;

use super::Activities;
use super::activities::too_large;
use super::hand_out::{GROUP, Handed};
use super::turn::Turn;
use crate::journal::fold;
use crate::packing::{LARGEST, Unpackable, json};
use crate::wire::{Advance, Advanced, Head, News, Notes, Piece};

/// How long one advance makes calls for. An answer or a cancellation waits so long at most.
const SLICE: Duration = Duration::from_millis(250);
/// The same while other work waits to be handed out or taken in.
const SHORT_SLICE: Duration = Duration::from_millis(10);
/// An execution that takes longer is dropped, and begins again as an activity.
const PATIENCE: Duration = Duration::from_millis(50);

/// How much of the inbox is folded in.
#[derive(Clone, Copy, PartialEq)]
enum Intake {
    Whole,
    /// All of it, though no snapshot of the run would fit.
    AsRecords,
    /// Results are dropped, and answers refused.
    OnlyOrders,
}

impl Activities {
    pub(super) async fn take_turn(&self, advance: Advance) -> Result<Advanced, Error> {
        let (mut turn, refused) = self.take_in(&advance, Intake::Whole).await?;
        self.make_quick_calls(&advance, &mut turn).await?;
        let message = match self.conclude(&advance, turn, refused).await {
            Err(Unpackable::TooLarge(message)) => message,
            advanced => return Ok(advanced?),
        };
        // It fails before those calls, and can be resumed from there. What has come is kept if that alone fits.
        match self.fail(&advance, Intake::AsRecords, &message).await {
            Err(Unpackable::TooLarge(_)) => Ok(self.fail(&advance, Intake::OnlyOrders, &message).await?),
            advanced => Ok(advanced?),
        }
    }

    async fn fail(&self, advance: &Advance, intake: Intake, message: &str) -> Result<Advanced, Unpackable> {
        let (mut turn, refused) = self.take_in(advance, intake).await?;
        turn.apply(too_large(message.into()));
        self.conclude(advance, turn, refused).await
    }

    async fn take_in(&self, advance: &Advance, intake: Intake) -> Result<(Turn, BTreeMap<usize, Refusal>), Error> {
        let (seat, packer) = (&advance.seat, &self.cluster.packer);
        let mut notes: Notes = packer.unpack(&advance.head.notes).await?;
        let run = self.run(seat, &notes.terms)?;
        let machine = match self.machines.take(&advance.head.version) {
            Some(machine) => machine,
            None => fold(None, &advance.journal, run.graph(), packer).await?,
        };
        notes.repeated.extend(&advance.lost);
        let (mut turn, mut refused) = (Turn::new(run, machine, notes), BTreeMap::new());
        turn.may_snap = intake == Intake::Whole;
        let may_grow = intake != Intake::OnlyOrders;
        for (place, packed) in advance.inbox.iter().enumerate() {
            let news = match packer.unpack(packed).await {
                Err(error) if place >= advance.first_update => {
                    refused.insert(place, Refusal::Invalid(format!("the worker cannot read the answer: {error}")));
                    continue;
                }
                news => news?,
            };
            match news {
                News::Order(Order::Answer { .. }, _) if !may_grow => drop(refused.insert(place, Refusal::Ended)),
                News::Order(order, limits) => {
                    turn.notes.terms.limits.extend(limits.into_iter().filter(|(limit, _)| !limit.is_for_host()));
                    turn.run = self.run(seat, &turn.notes.terms)?;
                    refused.extend(turn.obey(&order).err().map(|refusal| (place, refusal)));
                }
                News::Happened(records) => records.into_iter().filter(|_| may_grow).for_each(|what| turn.learn(what)),
                News::Abandoned(calls) => turn.notes.abandoned.retain(|call, _| !calls.contains(call)),
            }
        }
        if advance.is_cancelled {
            turn.apply(Happening::Cancelled);
        }
        Ok((turn, refused))
    }

    async fn make_quick_calls(&self, advance: &Advance, turn: &mut Turn) -> Result<(), Error> {
        let (began, leased) = (Instant::now(), advance.leased.iter().flatten().collect::<BTreeSet<_>>());
        let mut slice = if leased.is_empty() { SLICE } else { SHORT_SLICE };
        turn.ready = turn.machine.lock().outstanding().filter(|ticket| !leased.contains(ticket)).collect();
        loop {
            let timer = turn.look(|machine, _| machine.next_timer());
            let timer = timer.map(|at| Duration::from_millis(at.0.saturating_add(1).saturating_sub(now().0)));
            if timer == Some(Duration::ZERO) {
                turn.apply(Happening::Ticked);
            }
            if began.elapsed() >= slice || turn.shown_size >= LARGEST / 4 {
                return Ok(());
            }
            let Some(ticket) = turn.ready.pop_front() else {
                // One of Temporal's timers can take a second, however short it is.
                match timer.filter(|&timer| timer < slice.saturating_sub(began.elapsed())) {
                    Some(timer) => tokio::time::sleep(timer).await,
                    None => return Ok(()),
                }
                continue;
            };
            let command = turn.machine.lock().command(ticket);
            let Some(command) = command else { continue };
            // What would make two groups is quicker spread over the workers.
            let is_quick =
                |step| turn.notes.costs.get(&step).is_none_or(|&cost| cost * (turn.ready.len() as u64 + 1) < 2 * GROUP);
            let work = match command {
                Command::Execute(work) if is_quick(work.step.0) => work,
                _ => {
                    slice = SHORT_SLICE;
                    continue;
                }
            };
            let (machine, step) = (turn.machine.clone(), work.step.0);
            let execution = turn.run.execute(work, Box::new(move |path| machine.lock().state().get(path)));
            let Ok(did) = tokio::time::timeout(PATIENCE, execution).await else {
                turn.notes.costs.insert(step, 2 * PATIENCE.as_micros() as u64);
                slice = SHORT_SLICE;
                continue;
            };
            match self.difference(&advance.seat, did.saw).await? {
                // As an activity, it can go to a worker that has the run's files.
                Some(_) => slice = SHORT_SLICE,
                None => did.records.into_iter().for_each(|what| turn.learn(what)),
            }
        }
    }

    async fn conclude(
        &self,
        advance: &Advance,
        mut turn: Turn,
        refused: BTreeMap<usize, Refusal>,
    ) -> Result<Advanced, Unpackable> {
        let pack = |what, json| self.cluster.packer.pack(&advance.seat.run, what, json);
        let Handed { tasks, recalled, has_more } = self.hand_out(advance, &mut turn).await?;
        let Turn { machine, mut notes, records, shown, .. } = turn;
        let machine = Arc::into_inner(machine).expect("every execution has ended").into_inner();

        // The journal is the input of the next execution. What ends a run must fit whatever else does not.
        let room = if machine.ending().is_some() { LARGEST * 5 / 2 } else { 2 * LARGEST };
        let room = room.saturating_sub(advance.journal.iter().map(Piece::size).sum());
        let piece = match records {
            Some(records) if records.is_empty() => None,
            records => {
                let records = records.map(|records| pack("", format!("[{}]", records.join(","))));
                let records = if let Some(records) = records { records.await.ok().map(Piece::Records) } else { None };
                Some(match records.filter(|records| records.size() <= room) {
                    Some(records) => records,
                    None => {
                        notes.unsnapped = 0;
                        Piece::Snapshot(pack("the run's state, queued events and result", json(&machine)).await?)
                    }
                })
            }
        };
        let shown = if shown.is_empty() { None } else { Some(pack("what the run shows", json(&shown)).await?) };
        notes.repeated.retain(|&ticket| machine.is_outstanding(ticket));
        notes.followed.retain(|_, (ticket, _)| machine.is_outstanding(*ticket));
        let head = Head {
            version: Uuid::now_v7().to_string(),
            status: machine.status(),
            shown: machine.shown(),
            wakes: if has_more { Some(now()) } else { machine.next_timer() },
            owes: !notes.abandoned.is_empty(),
            notes: pack("the list of the run's children", json(&notes)).await?,
        };
        let sleep = head.wakes.map_or(0, |wakes| wakes.0.saturating_sub(now().0).saturating_add(1));
        let summary = match machine.ending() {
            Some(Ending::Failed(failure)) => excerpt(&failure.message, 1000),
            ending => ending.and_then(Ending::result).map(|result| excerpt(result.as_str(), 1000)).unwrap_or_default(),
        };
        if !head.has_ended() {
            self.machines.keep(head.version.clone(), machine);
        }
        Ok(Advanced { piece, head, shown, refused, tasks, recalled, sleep, summary })
    }
}
