//! What one check holds during a pass. All of it is bounded, so that no check can exhaust the host.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;
use stepwell::text::excerpt;
use stepwell::{Cause, Limits, Name};
use stepwell_documents::File;

use crate::Failure;
use crate::check::Check;
use crate::given::Room;

/// A check that fails on one document often fails on all. Past the first of these a failure keeps only the start of its
/// message, and past the second it is only counted.
const FAILURES_IN_FULL: usize = 100;
const FAILURES_LISTED: usize = 10_000;

pub struct Task {
    pub check: Arc<Check>,
    pub room: Room,
    /// For `validate_all`: the size of its files, and each with its place in the selection.
    pub gathered: Mutex<(u64, BTreeMap<usize, Arc<File>>)>,
    /// With how many more there are.
    failures: Mutex<(Vec<Failure>, usize)>,
    fuel: AtomicU64,
}

impl Task {
    pub fn new(check: &Arc<Check>, limits: &Limits, checks: usize) -> Self {
        Self {
            check: check.clone(),
            room: Room::new(limits, checks),
            gathered: Mutex::default(),
            failures: Mutex::default(),
            fuel: AtomicU64::new(0),
        }
    }

    /// Adds what one of its runs has used.
    pub fn count(&self, run: &stepwell::Report) {
        self.fuel.fetch_add(run.usage.fuel, Relaxed);
    }

    pub fn fuel(&self) -> u64 {
        self.fuel.load(Relaxed)
    }

    /// Past `most` bytes the call could not hold them, so they are only counted.
    pub fn gather(&self, place: usize, file: &Arc<File>, most: u64) {
        let data = file.documents().filter_map(|document| Some(document.data()?.get().len()));
        let (size, files) = &mut *self.gathered.lock();
        *size += (file.text().as_str().len() + data.sum::<usize>()) as u64;
        if *size > most { files.clear() } else { drop(files.insert(place, file.clone())) }
    }

    pub fn fail(&self, path: &Name, fault: &stepwell::Failure) {
        let (failure, (listed, more)) = (Failure::new(path, &self.check.name, fault), &mut *self.failures.lock());
        match listed.len() {
            ..FAILURES_IN_FULL => listed.push(failure),
            FAILURES_IN_FULL..FAILURES_LISTED => {
                listed.push(Failure { message: excerpt(&failure.message, 200), logs: String::new(), ..failure })
            }
            _ => *more += 1,
        }
    }

    pub fn take_failures(&self) -> impl Iterator<Item = Failure> {
        let (listed, more) = std::mem::take(&mut *self.failures.lock());
        let rest = stepwell::Failure::new(Cause::Limit, format!("it failed on {more} more documents"));
        listed.into_iter().chain((more > 0).then(|| Failure::new(&".".into(), &self.check.name, &rest)))
    }
}
