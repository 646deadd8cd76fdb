//! The activity that runs a group of executions.

use std::sync::Arc;
use std::time::{Duration, Instant};

use stepwell::{Cause, Error, Failure};
use stepwell_core::Happening;

use super::Activities;
use crate::packing::{LARGEST, json};
use crate::wire::{Executions, News, Seat};

/// After this many workers in a row have had other files, over about ten seconds, none is expected to have the run's.
const MOST_TRIES: u32 = 20;
/// A group that proves slower than was thought gives the rest back, to be spread.
const LONGEST: Duration = Duration::from_millis(250);

impl Activities {
    /// Whatever it leaves undone is handed out again.
    pub(super) async fn execute_all(&self, seat: &Seat, job: Executions, attempt: u32) -> Result<News, Error> {
        let (run, state, began) = (self.run(seat, &job.terms)?, Arc::new(job.state), Instant::now());
        let (mut records, mut size) = (Vec::new(), 0);
        for work in job.works {
            let (state, step) = (state.clone(), work.step);
            let did = run.execute(work, Box::new(move |path| state.get(path))).await;
            match self.difference(seat, did.saw).await? {
                Some(path) if attempt < MOST_TRIES => {
                    return Err(Error::Unavailable(format!(
                        "this worker's `{path}` is not the one that the run began with"
                    )));
                }
                Some(path) => {
                    let message = format!(
                        "`{path}` has changed since the run began, or the workers have another there. Give them the \
                         run's files and resume it, or start a new run"
                    );
                    let mut failure = Failure::new(Cause::Diverged, message);
                    failure.step = Some(run.graph()[step].name.clone());
                    records.push(Happening::Failed(failure));
                    break;
                }
                None => {}
            }
            // Outputs that would each fit must not be refused together.
            size += json(&did.records).len();
            if size > LARGEST / 2 && !records.is_empty() {
                break;
            }
            records.extend(did.records);
            if began.elapsed() > LONGEST {
                break;
            }
        }
        Ok(News::Happened(records))
    }
}
