//! What the outside can tell a run to do, wherever the run is: in memory, in the store, or with another host.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::MutexGuard;
use stepwell_core::{Command, Driven, Graph, Happening, Machine, Order, Standing};

use super::driver::{Active, Driver, Inner, now};
use crate::journal::{Barrier, Journal, Keeper};
use crate::store::{Claim, RunInfo};
use crate::{Error, Refusal};

/// A run that this many hosts in a row have died with may be what kills them.
const MOST_DEATHS: u32 = 3;
const POLL: Duration = Duration::from_millis(10);
const PATIENCE: Duration = Duration::from_secs(30);

/// A run in memory, and what must be done for it once it has obeyed.
struct Obeying<'a>(&'a Driver, &'a mut Active, &'a mut Vec<Command>);

impl Driven for Obeying<'_> {
    fn look<T>(&self, look: impl FnOnce(&Machine, &Graph) -> T) -> T {
        look(&self.1.machine, self.0.graph())
    }

    fn apply(&mut self, what: Happening) {
        self.0.apply(self.1, what, self.2);
    }
}

type Obeyed = (Result<(), Refusal>, Option<Barrier>);

/// Where an order has got to.
enum Tried {
    Obeyed(Obeyed),
    /// The run is leaving memory, and can then be taken up again.
    Closing,
    Absent,
}

impl Driver {
    /// Returns once what it did is on disk.
    pub(crate) async fn order(self: &Arc<Self>, order: Order) -> Result<(), Error> {
        let gate = self.gate.lock().await;
        let (outcome, barrier) = loop {
            let changed = self.changed.notified();
            match self.try_here(&order) {
                Tried::Obeyed(obeyed) => break obeyed,
                Tried::Closing => changed.await,
                // Boxed, because it is large and most orders never need it.
                Tried::Absent => break Box::pin(self.take_up(order)).await?,
            }
        };
        drop(gate);
        if let Some(barrier) = barrier {
            barrier.passed().await?;
        }
        Ok(outcome?)
    }

    /// An order from another host. `release` gives up a run that this host owns but has lost from memory.
    pub(crate) fn receive(self: &Arc<Self>, number: u64, body: &[u8], release: impl FnOnce()) {
        let inner = self.inner.lock();
        match (&inner.active, serde_json::from_slice(body)) {
            (Some(active), Ok(order))
                if active.journal.as_ref().is_some_and(|j| !j.closing && !j.has_reply(number)) =>
            {
                drop(self.obey(inner, &order, Some(number), false));
            }
            (None, _) => {
                if let Ok(_gate) = self.gate.try_lock() {
                    release();
                }
            }
            _ => {}
        }
    }

    fn try_here(self: &Arc<Self>, order: &Order) -> Tried {
        let inner = self.inner.lock();
        match &inner.active {
            None => Tried::Absent,
            Some(active) if active.is_closing() => Tried::Closing,
            Some(_) => Tried::Obeyed(self.obey(inner, order, None, false)),
        }
    }

    /// `is_new_host` says that nothing is being done here yet for the calls that the journal has under way.
    fn obey(
        self: &Arc<Self>,
        mut inner: MutexGuard<Inner>,
        order: &Order,
        message: Option<u64>,
        is_new_host: bool,
    ) -> Obeyed {
        let active = inner.active.as_deref_mut().expect("the run is in memory");
        let standing = Standing { budget: self.budget(), now: now(), is_new_host, is_kept: active.journal.is_some() };
        let mut commands = Vec::new();
        let outcome = order.obey(&mut Obeying(self, active, &mut commands), standing);
        let barrier = active.journal.as_deref_mut().map(|journal| {
            journal.replies.extend(message.map(|number| (number, serde_json::json!(outcome).to_string().into())));
            self.have_written(journal, true);
            journal.barrier()
        });
        self.spawn(self.carry_out(inner, commands, None));
        if is_new_host {
            self.changed.notify_waiters();
        }
        (outcome, barrier)
    }

    /// Claims the run and obeys, or has its owner obey.
    async fn take_up(self: &Arc<Self>, order: Order) -> Result<Obeyed, Error> {
        let keeper = self.keeper()?;
        // A cancellation makes no call, so it needs neither the run's manifest nor its resources.
        if !matches!(order, Order::Cancel) {
            self.check_can_run()?;
        }
        let (mut posted, began) = (None, Instant::now());
        loop {
            let id = self.id.clone();
            let (claim, reply) = keeper
                .ask(move |store| {
                    if let Some(number) = posted
                        && (store.is_replied(number)? || began.elapsed() > PATIENCE)
                    {
                        return Ok((None, store.withdraw(number)?));
                    }
                    let claim = store.claim(&id)?;
                    // The last owner may have obeyed just before it let go.
                    let reply =
                        posted.filter(|_| claim != Claim::Busy).map(|number| store.withdraw(number)).transpose()?;
                    Ok((Some(claim), reply.flatten()))
                })
                .await?;
            let replied = reply.and_then(|reply| serde_json::from_slice::<Result<(), Refusal>>(&reply).ok());
            match (claim, replied) {
                (Some(Claim::Claimed(run)), None) => return self.bring_in(keeper, *run, &order).await,
                (Some(Claim::Claimed(run)), Some(outcome)) => {
                    // The order is on disk already, so its sender must hear that whether or not the run goes on.
                    let next = if matches!(order, Order::Cancel) { Order::Cancel } else { Order::Recover };
                    self.bring_in(keeper, *run, &next).await.ok();
                    return Ok((outcome, None));
                }
                (_, Some(outcome)) => return Ok((outcome, None)),
                (Some(Claim::Missing), _) => return Err(Error::UnknownRun(self.id.to_string())),
                (None, None) => return Err(self.unavailable("another process owns it, and has not answered for 30 s")),
                (Some(Claim::Busy), _) if matches!(order, Order::Tick | Order::Recover) => return Ok((Ok(()), None)),
                (Some(Claim::Busy), _) if posted.is_none() => {
                    let (id, body) = (self.id.clone(), serde_json::to_vec(&order).expect("an order has a JSON form"));
                    posted = Some(keeper.ask(move |store| store.post(&id, &body)).await?);
                }
                (Some(Claim::Busy), _) => tokio::time::sleep(POLL).await,
            }
        }
    }

    /// Loads a run that this host has claimed, and obeys. If that fails, the claim is given up.
    async fn bring_in(
        self: &Arc<Self>,
        keeper: &Arc<Keeper>,
        mut run: RunInfo,
        order: &Order,
    ) -> Result<Obeyed, Error> {
        let load = async {
            match order {
                Order::Resume => run.deaths = 0,
                Order::Cancel => {}
                _ if run.deaths < MOST_DEATHS => {}
                _ => {
                    return Err(
                        self.unavailable("three hosts in a row have died while it was at work. Resume it by hand")
                    );
                }
            }
            if let Some(kept) = self.take_kept(&run) {
                return Ok(kept);
            }
            let mut fold = self.fold()?.skip(|_, _| true).await?;
            fold.advance(run.records).await?;
            if fold.records != run.records {
                return Err(crate::journal::damaged(&*keeper.store, &self.id, "some of its records are missing").into());
            }
            Ok((fold.bytes, fold.into_machine()?))
        };
        match load.await {
            Ok((unsnapped, machine)) => {
                let (shown, journal) = (machine.shown(), Journal::new(run, Vec::new(), unsnapped));
                Ok(self.obey(self.install(machine, Some(journal), shown), order, None, true))
            }
            Err(error) => {
                let id = self.id.clone();
                keeper.ask(move |store| store.release(&id)).await.and(Err(error))
            }
        }
    }

    /// Checks that the run has what it takes to go on here.
    pub(crate) fn check_can_run(&self) -> Result<(), Error> {
        if let Some(reason) = &self.workflow.0.stranded {
            return Err(self.unavailable(reason));
        }
        self.workflow.0.check_resources(&|name| self.resource(name).is_some())
    }

    fn unavailable(&self, reason: &str) -> Error {
        Error::Unavailable(format!("run `{}` is left as it is: {reason}", self.id))
    }
}
