//! The activities of one task queue, and all that is done around each.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use stepwell::detached::{Detached, Family, Terms};
use stepwell::{Cause, Error, Failure};
use stepwell_core::Happening;
use temporalio_macros::activities;
use temporalio_sdk::activities::{ActivityContext, ActivityError};

use super::HEARTBEAT;
use super::files::Censuses;
use super::machines::Machines;
use super::trouble::Trouble;
use crate::Cluster;
use crate::packing::{Packed, Unpackable, damaged, json};
use crate::wire::{Advance, Advanced, News, ResourceCall, Seat};

const STORAGE_PATIENCE: Duration = Duration::from_secs(600);

pub struct Activities {
    pub(super) cluster: Cluster,
    pub(super) family: Arc<Family>,
    pub(super) machines: Machines,
    pub(super) censuses: Censuses,
    trouble: Trouble,
}

#[activities]
impl Activities {
    #[activity(name = "advance")]
    pub async fn advance(self: Arc<Self>, _: ActivityContext, advance: Advance) -> Result<Advanced, ActivityError> {
        let run = advance.seat.run.clone();
        Ok(self.take_turn(advance).await.inspect_err(|error| self.trouble.tell(&run, error))?)
    }

    #[activity(name = "execute")]
    pub async fn execute(
        self: Arc<Self>,
        context: ActivityContext,
        (seat, job): (Seat, Packed),
    ) -> Result<Packed, ActivityError> {
        let attempt = context.info().attempt;
        self.work(&context, &seat, &job, "a step's output", |job| self.execute_all(&seat, job, attempt)).await
    }

    #[activity(name = "invoke")]
    pub async fn invoke(
        self: Arc<Self>,
        context: ActivityContext,
        (seat, job): (Seat, Packed),
    ) -> Result<Packed, ActivityError> {
        let invoke = async |ResourceCall { terms, mut invocation, .. }| {
            invocation.repeated |= context.info().attempt > 1;
            Ok(News::Happened(vec![self.run(&seat, &terms)?.invoke(invocation).await]))
        };
        self.work(&context, &seat, &job, "a resource's result", invoke).await
    }

    #[activity(name = "follow")]
    pub async fn follow(
        self: Arc<Self>,
        context: ActivityContext,
        (seat, job): (Seat, Packed),
    ) -> Result<Packed, ActivityError> {
        self.work(&context, &seat, &job, "a child's news", |job| self.follow_child(&seat, job)).await
    }

    #[activity(name = "abandon")]
    pub async fn abandon(
        self: Arc<Self>,
        context: ActivityContext,
        (seat, job): (Seat, Packed),
    ) -> Result<Packed, ActivityError> {
        self.work(&context, &seat, &job, "a list of children", |job| self.cancel_children(job)).await
    }
}

impl Activities {
    pub(super) fn new(cluster: Cluster, family: Arc<Family>, trouble: Trouble) -> Self {
        Self { cluster, family, machines: Machines::default(), censuses: Censuses::default(), trouble }
    }

    pub(super) fn run(&self, seat: &Seat, terms: &Terms) -> Result<Detached, Error> {
        let workflow = self.family.members.get(seat.member).ok_or_else(|| damaged("it is on another's task queue"))?;
        Ok(Detached::new(workflow, &seat.run, terms))
    }

    /// Does `job` for as long as it is wanted. `what` names its result.
    async fn work<J: DeserializeOwned, F: Future<Output = Result<News, Error>>>(
        &self,
        context: &ActivityContext,
        seat: &Seat,
        job: &Packed,
        what: &str,
        work: impl FnOnce(J) -> F,
    ) -> Result<Packed, ActivityError> {
        let packer = &self.cluster.packer;
        let work = async {
            let job = packer.unpack(job).await?;
            let news = json(&work(job).await?);
            // Failing would have the work done again, so it is the storage that is tried again.
            let began = Instant::now();
            loop {
                match packer.pack(&seat.run, what, news.clone()).await {
                    Ok(packed) => return Ok::<_, Error>(packed),
                    Err(Unpackable::TooLarge(message)) => {
                        return Ok(Packed::plain(&News::Happened(vec![too_large(message)])));
                    }
                    Err(Unpackable::Failed(error)) if began.elapsed() > STORAGE_PATIENCE => return Err(error),
                    Err(Unpackable::Failed(error)) => {
                        self.trouble.tell(&seat.run, &error);
                        tokio::time::sleep(HEARTBEAT).await;
                    }
                }
            }
        };
        let beat = async {
            loop {
                tokio::time::sleep(HEARTBEAT).await;
                context.record_heartbeat(()).await.ok();
            }
        };
        tokio::select! {
            biased;
            done = work => Ok(done.inspect_err(|error| self.trouble.tell(&seat.run, error))?),
            () = context.cancelled() => Err(ActivityError::cancelled()),
            never = beat => never,
        }
    }
}

/// Ends the run, so that no step can take the refusal for its own and go on without the value.
pub fn too_large(message: String) -> Happening {
    Happening::Failed(Failure::new(Cause::Limit, message))
}
