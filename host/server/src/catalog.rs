//! The workflows that are served, and the runs that are theirs.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use stepwell::store::{Query, RunInfo};
use stepwell::{Engine, Error, Manifest, Outline, Run, Workflow};

use crate::reload::Stamp;

/// Loading the code of an earlier run takes far longer than reading the run, so that of the last few stays loaded.
const EARLIER_KEPT: usize = 16;
/// The most that `child_depth` can be.
const MOST_ANCESTORS: usize = 100;

/// Workflows by name. Cloning it is cheap.
///
/// ```no_run
/// use stepwell::Manifest;
/// use stepwell_server::Catalog;
///
/// # async fn example(engine: &stepwell::Engine) -> Result<(), stepwell::Error> {
/// let catalog = Catalog::load(engine, ["orders", "refunds"].map(|folder| move || Manifest::open(folder))).await?;
/// for left in catalog.recover().await? {
///     eprintln!("{left}");
/// }
/// # Ok(())
/// # }
/// ```
#[derive(Clone)]
pub struct Catalog(pub(crate) Arc<Inner>);

pub(crate) struct Inner {
    pub engine: Engine,
    pub entries: BTreeMap<String, Entry>,
    /// Changes whenever a workflow has been loaded again.
    pub reloaded: tokio::sync::watch::Sender<()>,
    earlier: Mutex<VecDeque<Earlier>>,
}

struct Earlier {
    plan: [u8; 32],
    _loaded: Workflow,
    outline: Arc<Outline>,
}

pub(crate) struct Entry {
    pub source: Box<dyn Fn() -> Result<Manifest, Error> + Send + Sync>,
    pub served: RwLock<Arc<Served>>,
    /// How its files stood when it was last tried.
    pub stamp: Mutex<Stamp>,
    /// Why today's files are not what is served.
    pub fault: Mutex<Option<String>>,
}

pub(crate) struct Served {
    pub workflow: Workflow,
    pub outline: Outline,
}

impl Served {
    pub async fn load(engine: &Engine, manifest: Manifest) -> Result<Arc<Self>, Error> {
        let workflow = engine.load(manifest).await?;
        workflow.check_resources()?;
        Ok(Arc::new(Self { outline: workflow.outline(), workflow }))
    }
}

impl std::fmt::Debug for Catalog {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_set().entries(self.names()).finish()
    }
}

impl Catalog {
    /// Loads the manifest that each source gives. A source is asked again whenever one of its files has changed.
    pub async fn load<S>(engine: &Engine, sources: impl IntoIterator<Item = S>) -> Result<Self, Error>
    where
        S: Fn() -> Result<Manifest, Error> + Send + Sync + 'static,
    {
        let mut entries = BTreeMap::new();
        for source in sources.into_iter().collect::<Vec<_>>() {
            let manifest = source()?;
            let (stamp, served) = (Stamp::of(manifest.files()).into(), Served::load(engine, manifest).await?);
            let name = served.outline.name.clone();
            let entry = Entry { source: Box::new(source), served: served.into(), stamp, fault: None.into() };
            if entries.insert(name.clone(), entry).is_some() {
                return Err(Error::Input(format!("two workflows are called `{name}`. Give one another `name`")));
            }
        }
        let (reloaded, earlier) = Default::default();
        Ok(Self(Arc::new(Inner { engine: engine.clone(), entries, reloaded, earlier })))
    }

    /// The workflows' names, in order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.entries.keys().map(String::as_str)
    }

    /// Takes up every unfinished run and timer. Gives why any was left as it is.
    pub async fn recover(&self) -> Result<Vec<Error>, Error> {
        let mut left = Vec::new();
        for served in self.all() {
            left.extend(served.workflow.recover().await?.into_iter().filter_map(Result::err));
        }
        Ok(left)
    }

    pub(crate) fn engine(&self) -> &Engine {
        &self.0.engine
    }

    pub(crate) fn get(&self, name: &str) -> Option<Arc<Served>> {
        Some(self.0.entries.get(name)?.served.read().clone())
    }

    pub(crate) fn all(&self) -> Vec<Arc<Served>> {
        self.names().filter_map(|name| self.get(name)).collect()
    }

    /// The store may have other workflows' runs too. Those are not the server's to show, unless they are its runs' children.
    pub(crate) async fn find(&self, id: &str) -> Result<Option<RunInfo>, Error> {
        let found = self.0.engine.run_info(id).await?;
        let mut line = found.clone();
        for _ in 0..=MOST_ANCESTORS {
            match line.as_ref().map(|run| (self.0.entries.contains_key(&run.workflow), run.parent())) {
                Some((true, _)) => return Ok(found),
                Some((false, Some(parent))) => line = self.0.engine.run_info(parent).await?,
                _ => break,
            }
        }
        Ok(None)
    }

    pub(crate) async fn open(&self, info: &RunInfo) -> Result<Run, Error> {
        Ok(self.open_outlined(info).await?.0)
    }

    /// With the outline of the code that it began on, which is too large to make for each run of a list.
    pub(crate) async fn open_outlined(&self, info: &RunInfo) -> Result<(Run, Arc<Outline>), Error> {
        let run = match self.get(&info.workflow) {
            Some(served) => served.workflow.open(&info.id).await?,
            None => self.0.engine.open(&info.id).await?,
        };
        let mut earlier = self.0.earlier.lock();
        let known = earlier.iter().position(|code| code.plan == info.plan).and_then(|place| earlier.remove(place));
        let outline = known.map_or_else(|| run.workflow().outline().into(), |code| code.outline);
        earlier.push_front(Earlier { plan: info.plan, _loaded: run.workflow().clone(), outline: outline.clone() });
        earlier.truncate(EARLIER_KEPT);
        Ok((run, outline))
    }

    /// A page of the runs that `fits` likes, newest first, and the id to go on before if there may be more.
    pub(crate) async fn page(
        &self,
        mut query: Query,
        most: usize,
        fits: impl Fn(&RunInfo) -> bool,
    ) -> Result<(Vec<RunInfo>, Option<stepwell::Name>), Error> {
        let mut runs = Vec::new();
        loop {
            let asked = most.max(100);
            let batch = self.0.engine.runs(query.clone().most(asked as u32)).await?;
            let is_last = batch.len() < asked;
            query.before = batch.last().map(|run| run.id.clone());
            runs.extend(batch.into_iter().filter(|run| self.0.entries.contains_key(&run.workflow) && fits(run)));
            if runs.len() > most || is_last {
                let has_more = runs.len() > most;
                runs.truncate(most);
                let next = runs.last().filter(|_| has_more).map(|run| run.id.clone());
                return Ok((runs, next));
            }
        }
    }
}
