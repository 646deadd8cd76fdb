//! Finding a stored run again.

use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::Order;
use super::driver::Driver;
use super::start::Own;
use crate::journal::Keeper;
use crate::store::{Query, RunInfo};
use crate::workflow::Plan;
use crate::{Engine, Error, Limit, Name, Resource, Run, Status, Workflow};

/// A stored run that is about to be opened. Await it to get the run, which goes on only when it is told to.
///
/// If this engine has the run open already, that is what it gives, with the limits and resources that it had.
#[must_use = "a run is opened only when this is awaited"]
pub struct Open {
    engine: Engine,
    today: Option<Workflow>,
    id: Name,
    own: Option<Box<Own>>,
}

impl Open {
    pub(crate) fn new(engine: &Engine, today: Option<&Workflow>, id: &str, own: Option<Box<Own>>) -> Self {
        Self { engine: engine.clone(), today: today.cloned(), id: id.into(), own }
    }

    /// As [`Start::limit`](crate::Start::limit). The limits that it was started with are not kept.
    pub fn limit(mut self, limit: Limit, value: u64) -> Self {
        self.own.get_or_insert_default().set_limit(limit, value);
        self
    }

    /// As [`Start::resource`](crate::Start::resource).
    pub fn resource(mut self, name: &str, resource: impl Resource) -> Self {
        self.own.get_or_insert_default().resources.insert(name, resource);
        self
    }

    /// As [`Start::trace`](crate::Start::trace), for the calls that this engine makes from now on.
    pub fn trace(mut self) -> Self {
        self.own.get_or_insert_default().traced = true;
        self
    }

    async fn open(self) -> Result<Run, Error> {
        let id = self.id.clone();
        let run = self.engine.keeper()?.ask(move |store| store.run(&id)).await?;
        let run = run.ok_or_else(|| Error::UnknownRun(self.id.to_string()))?;
        self.with(run).await
    }

    async fn with(self, run: RunInfo) -> Result<Run, Error> {
        let Self { engine, today, id, mut own } = self;
        let keeper = engine.keeper()?;
        if let Some(today) = today.as_ref().filter(|today| today.name() != run.workflow) {
            return Err(Error::Input(format!(
                "run `{id}` is of the workflow `{}`, not `{}`",
                run.workflow,
                today.name()
            )));
        }
        if let Some(driver) = settled(keeper, &id).await {
            return Ok(Run::new(driver));
        }
        let workflow = match today.as_ref().and_then(|today| today.pinned(&run.plan)) {
            Some(workflow) => workflow,
            None => {
                let plan = Plan::fetch(&engine, id.clone(), run.plan).await?;
                let workflow = plan.load(&engine, today.as_ref().map(|today| &today.0.manifest)).await?;
                today.iter().for_each(|today| today.remember(run.plan, &workflow));
                workflow
            }
        };
        if !run.labels.is_empty() {
            own.get_or_insert_default().labels = Arc::new(run.labels);
        }
        let driver = Driver::new(workflow, own, id);
        while keeper.enrol(&driver).is_err() {
            if let Some(driver) = settled(keeper, &driver.id).await {
                return Ok(Run::new(driver));
            }
        }
        Ok(Run::new(driver))
    }
}

/// This host's driver for `id`. One that is starting may yet find its id taken, and would then be on the wrong code.
async fn settled(keeper: &Keeper, id: &str) -> Option<Arc<Driver>> {
    loop {
        let driver = keeper.find(id)?;
        drop(driver.gate.lock().await);
        if keeper.find(id).is_some_and(|still| Arc::ptr_eq(&still, &driver)) {
            return Some(driver);
        }
    }
}

impl IntoFuture for Open {
    type Output = Result<Run, Error>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(self.open())
    }
}

impl Workflow {
    /// A stored run of this workflow, on the code that it began with and under this workflow's grants and limits.
    pub fn open(&self, id: &str) -> Open {
        Open::new(&self.0.engine, Some(self), id, None)
    }

    /// Takes up this workflow's runs whose host has died, and sets the timers of those that wait. Call it at start-up.
    ///
    /// Gives each run that it tried, or why that one was left as it is.
    pub async fn recover(&self) -> Result<Vec<Result<Run, Error>>, Error> {
        let mut tried = Vec::new();
        for status in [Status::Waiting, Status::Running] {
            let query = Query::default().workflow(self.name()).status(status);
            for info in self.0.engine.runs(query).await?.into_iter().rev() {
                // A child goes on when its parent does, and within that one's budgets.
                if status == Status::Waiting && info.wakes.is_none() || info.parent().is_some() {
                    continue;
                }
                let recover = async {
                    let run = self.open(&info.id).with(info.clone()).await?;
                    run.driver.check_can_run()?;
                    match status {
                        Status::Waiting => run.driver.changed_elsewhere(&info),
                        _ => run.driver.order(Order::Recover).await?,
                    }
                    Ok(run)
                };
                tried.push(recover.await);
            }
        }
        Ok(tried)
    }
}

impl std::fmt::Debug for Open {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Open").field("id", &self.id).finish_non_exhaustive()
    }
}
