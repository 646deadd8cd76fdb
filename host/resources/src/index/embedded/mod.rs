//! A collection in a folder. One thread of the process owns it, since its API blocks and it cannot be opened twice.

mod shard;
mod turn;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::Value;
use stepwell::StepError;
use tokio::sync::{OnceCell, oneshot};

use self::shard::Shard;
use self::turn::Turn;
use super::collection::Request;
use super::{aside, paths};

/// How often an idle owner looks whether another process is waiting.
const GLANCE: Duration = Duration::from_millis(100);

static OWNERS: Mutex<BTreeMap<PathBuf, Weak<Sender<Job>>>> = Mutex::new(BTreeMap::new());

type Failure = Box<dyn std::error::Error>;

pub struct Embedded {
    folder: PathBuf,
    wait: Duration,
    owner: OnceCell<Arc<Sender<Job>>>,
}

struct Job {
    request: Request,
    sent: Instant,
    wait: Duration,
    reply: oneshot::Sender<Result<Option<Value>, StepError>>,
}

struct Owner {
    folder: PathBuf,
    /// The shard is dropped first.
    open: Option<(Shard, Turn)>,
}

impl Embedded {
    pub fn new(folder: PathBuf, wait: Duration) -> Self {
        Self { folder, wait, owner: OnceCell::new() }
    }

    pub async fn send(&self, request: Request) -> Result<Option<Value>, StepError> {
        let find = || {
            let folder = self.folder.clone();
            aside(move || owner_of(paths::real(&folder)))
        };
        let owner = self.owner.get_or_try_init(find).await.map_err(|error| failed(&self.folder, error.into()))?;
        let (reply, replied) = oneshot::channel();
        owner.send(Job { request, sent: Instant::now(), wait: self.wait, reply }).ok();
        replied.await.unwrap_or_else(|_| Err(failed(&self.folder, "its thread has ended".into())))
    }
}

fn owner_of(folder: PathBuf) -> std::io::Result<Arc<Sender<Job>>> {
    let mut owners = OWNERS.lock();
    owners.retain(|_, owner| owner.strong_count() > 0);
    if let Some(owner) = owners.get(&folder).and_then(Weak::upgrade) {
        return Ok(owner);
    }
    let ((sender, jobs), owner) = (channel(), Owner { folder: folder.clone(), open: None });
    std::thread::Builder::new().name("stepwell-index".into()).stack_size(8 << 20).spawn(move || owner.serve(&jobs))?;
    let sender = Arc::new(sender);
    owners.insert(folder, Arc::downgrade(&sender));
    Ok(sender)
}

fn failed(folder: &Path, failure: Failure) -> StepError {
    let name = folder.file_name().unwrap_or_default().display();
    if failure.is::<turn::Busy>() {
        return StepError::retryable("busy", format!("the index in `{name}` is {failure}"));
    }
    StepError::permanent("storage", format!("the index in `{name}` cannot be used: {failure}"))
}

impl Owner {
    fn serve(mut self, jobs: &Receiver<Job>) {
        loop {
            let job = jobs.recv_timeout(if self.open.is_some() { GLANCE } else { Duration::MAX });
            if self.open.as_ref().is_some_and(|(_, turn)| turn.is_over()) {
                self.close();
            }
            match job {
                Ok(job) if !job.reply.is_closed() => {
                    // The engine panics if it cannot flush, as on a full disk.
                    let result = catch_unwind(AssertUnwindSafe(|| self.work(&job)));
                    let result = result.unwrap_or_else(|_| Err("Qdrant's engine failed. Is the disk full?".into()));
                    if result.is_err() {
                        self.close();
                    }
                    job.reply.send(result.map_err(|failure| failed(&self.folder, failure))).ok();
                }
                Ok(_) | Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return self.close(),
            }
        }
    }

    fn work(&mut self, job: &Job) -> Result<Option<Value>, Failure> {
        if let Some((shard, _)) = &self.open {
            return shard.answer(&job.request).map(Some);
        }
        if !turn::is_index(&self.folder)? && !matches!(job.request, Request::Create { .. }) {
            return Ok(None);
        }
        let turn = Turn::take(&self.folder, || job.sent.elapsed() < job.wait && !job.reply.is_closed())?;
        let Some(shard) = Shard::open(&self.folder, &job.request)? else { return Ok(None) };
        // Held here before it is used: a shard that was dropped by a panic could panic again, which aborts.
        let (shard, _) = self.open.insert((shard, turn));
        shard.recover()?;
        shard.answer(&job.request).map(Some)
    }

    fn close(&mut self) {
        match self.open.take() {
            // Dropping a shard flushes it, which panics without its folder.
            Some((shard, turn)) if turn.is_removed() => std::mem::forget(shard),
            open => drop(catch_unwind(AssertUnwindSafe(|| drop(open)))),
        }
    }
}
