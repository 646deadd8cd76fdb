//! One pass over the files. Each core takes the next file, and a file is dropped when its checks are done with it.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use futures_util::stream::{FuturesUnordered, StreamExt};
use parking_lot::Mutex;
use stepwell::{Cause, Limit, Workflow};
use stepwell_documents::{File, Format, ReadError, Text};
use tokio::task::{JoinError, JoinSet};

use crate::annotate::annotate;
use crate::call::{Doc, Docs, call};
use crate::check::Kind;
use crate::input::{Unread, parse};
use crate::select::{Entry, Selection};
use crate::task::Task;
use crate::{Checks, Error, Failure, Finding, Report};

/// What stands for the check where the fault is in reading a file.
pub const PARSE: &str = "parse";
const PARSE_ERROR: &str = "parse-error";

pub type Progress = Box<dyn Fn(usize, usize) + Send + Sync>;
pub type Fallible<T> = Result<T, Box<stepwell::Failure>>;

pub struct Pass {
    pub checks: Checks,
    pub selection: Selection,
    pub report: Mutex<Report>,
    tasks: Vec<Task>,
    cores: usize,
    next: AtomicUsize,
    done: AtomicUsize,
    progress: Progress,
}

pub fn panicked(error: JoinError) -> Error {
    stepwell::Error::Host(format!("the host failed: {error}. That is a fault in Stepwell: please report it")).into()
}

impl Pass {
    /// The report, not yet sorted, and the files that were found.
    pub async fn run(
        checks: Checks,
        mut selection: Selection,
        time: Option<Duration>,
        progress: Progress,
    ) -> Result<(Report, Vec<stepwell::Name>), Error> {
        let names = checks.loaded.iter().map(|check| &check.name).chain(checks.broken.iter().map(|f| &f.check));
        let failures = selection.failures.drain(..).chain(checks.broken.iter().cloned()).collect();
        let report =
            Report { checks: names.cloned().collect(), failures, skipped: selection.skipped, ..Report::default() };
        let task = |check| Task::new(check, &checks.limits, checks.loaded.len());
        let (tasks, cores) =
            (checks.loaded.iter().map(task).collect(), tokio::runtime::Handle::current().metrics().num_workers());
        let (report, next, done) = (Mutex::new(report), 0.into(), 0.into());
        let pass = Arc::new(Self { checks, selection, report, tasks, cores, next, done, progress });

        match tokio::time::timeout(time.unwrap_or(Duration::MAX), pass.work()).await {
            Ok(done) => done?,
            Err(_) => {
                let time = Limit::RunTimeout.show(time.unwrap_or_default().as_millis() as u64);
                let message = format!("it did not finish all of the documents within the `run_timeout` of {time}");
                let fault = stepwell::Failure::new(Cause::Timeout, message);
                pass.tasks.iter().for_each(|task| task.fail(&".".into(), &fault));
            }
        }
        let (mut report, entries) = (std::mem::take(&mut *pass.report.lock()), &pass.selection.entries);
        report.failures.extend(pass.tasks.iter().flat_map(Task::take_failures));
        let unused = pass.tasks.iter().filter(|task| !entries.iter().any(|entry| task.check.is_for(entry)));
        report.unused = unused.map(|task| task.check.name.clone()).collect();
        let partial = pass.tasks.iter().filter(|task| entries.iter().any(|entry| task.check.passes_over(entry)));
        report.data_only = partial.map(|task| task.check.name.clone()).collect();
        report.fuel = pass.tasks.iter().map(Task::fuel).fold(0, u64::saturating_add);
        Ok((report, entries.iter().map(|entry| entry.shown.clone()).collect()))
    }

    /// Dropping this aborts its workers.
    async fn work(self: &Arc<Self>) -> Result<(), Error> {
        let mut workers = JoinSet::new();
        (0..self.cores.min(self.selection.entries.len())).for_each(|_| drop(workers.spawn(self.clone().take_files())));
        while workers.join_next().await.transpose().map_err(panicked)?.is_some() {}
        (0..self.tasks.len()).for_each(|task| drop(workers.spawn(self.clone().finish(task))));
        while workers.join_next().await.transpose().map_err(panicked)?.is_some() {}
        Ok(())
    }

    async fn take_files(self: Arc<Self>) {
        let all = self.selection.entries.len();
        while let place = self.next.fetch_add(1, Relaxed)
            && place < all
        {
            let is_checked = self.check_file(place).await;
            let mut report = self.report.lock();
            *(if is_checked { &mut report.checked } else { &mut report.skipped }) += 1;
            drop(report);
            (self.progress)(self.done.fetch_add(1, Relaxed) + 1, all);
        }
    }

    /// False if it is skipped.
    async fn check_file(self: &Arc<Self>, place: usize) -> bool {
        let entry = &self.selection.entries[place];
        let tasks: Vec<_> = self.tasks.iter().filter(|task| task.check.is_for(entry)).collect();
        if tasks.iter().all(|task| matches!(task.check.kind, Kind::Workflow(_))) {
            return !tasks.is_empty();
        }
        let read = match (entry.is_quick, self.clone()) {
            (true, _) => self.read(entry),
            (false, pass) => match tokio::task::spawn_blocking(move || pass.read(&pass.selection.entries[place])).await
            {
                Ok(read) => read,
                Err(error) => std::panic::resume_unwind(error.into_panic()),
            },
        };
        let file = match read {
            Ok(file) => Arc::new(file),
            Err(is_checked) => {
                // No call follows, and a worker can be aborted only where it yields.
                tokio::task::yield_now().await;
                return is_checked;
            }
        };
        let (mut findings, mut calls) = (Vec::new(), FuturesUnordered::new());
        for task in tasks {
            let Kind::Function(workflow, options) = &task.check.kind else { continue };
            if options.all {
                task.gather(place, &file, self.checks.limits.get(Limit::Memory));
            }
            // A stream of many documents has every core to itself.
            for index in (0..file.documents().len()).filter(|_| options.each) {
                if calls.len() == 2 * self.cores {
                    findings.extend(calls.next().await.into_iter().flatten());
                }
                calls.push(self.check_document(task, workflow, entry, &file, index));
            }
        }
        while let Some(found) = calls.next().await {
            findings.extend(found);
        }
        self.add_in(findings, &file);
        true
    }

    /// An error has been reported, and says whether the file counts as checked.
    fn read(&self, entry: &Entry) -> Result<File, bool> {
        let (limits, mut bytes) = (&self.checks.limits, Vec::new());
        let file = entry.input.bytes(limits).and_then(|read| {
            bytes = read;
            parse(&bytes, entry.format, limits)
        });
        file.map_err(|unread| {
            let (place, message) = match unread {
                Unread::NotText if entry.format == Format::Text => return false,
                Unread::NotText => (None, ReadError::NotText.to_string()),
                Unread::Syntax(place, message) => (Some(place), message),
                Unread::Failed(failure) => {
                    self.report.lock().failures.push(Failure::new(&entry.shown, &PARSE.into(), &failure));
                    return true;
                }
            };
            let (line, column) = place.map(|place| (place.line, place.column)).unzip();
            let (path, check, rule) = (entry.shown.clone(), PARSE.into(), PARSE_ERROR.into());
            self.add(
                vec![Finding { path, line, column, check, rule, message, ..Finding::default() }],
                &Text::decode(&bytes),
                [],
            );
            true
        })
    }

    async fn check_document(
        &self,
        task: &Task,
        check: &Workflow,
        entry: &Entry,
        file: &File,
        index: usize,
    ) -> Vec<Finding> {
        let (path, name, document) = (&entry.shown, &task.check.name, file.document(index));
        let result = call(task, check, Docs::Doc(Doc::new(path, index, entry.format, document))).await;
        let (given, failure) =
            result.and_then(|result| task.room.read(&result)).unwrap_or_else(|e| (Vec::new(), Some(e)));
        if let Some(mut failure) = failure {
            if file.documents().len() > 1 {
                failure.message = format!("on the document at line {}: {}", document.locate(&[]).line, failure.message);
            }
            task.fail(path, &failure);
        }
        given.into_iter().map(|given| given.into_placed(path, name, file, document)).collect()
    }

    /// What a check does once every file has been read.
    async fn finish(self: Arc<Self>, task: usize) {
        let task = &self.tasks[task];
        let finished = match &task.check.kind {
            Kind::Function(workflow, _) => self.check_all(task, workflow).await,
            Kind::Workflow(manifest) => self.check_folders(task, manifest).await,
        };
        if let Err(failure) = finished {
            task.fail(&".".into(), &failure);
        }
    }

    pub fn add_in(&self, findings: Vec<Finding>, file: &File) {
        self.add(findings, file.text(), file.documents().filter_map(|document| Some(document.data()?.get())));
    }

    /// Reports the findings of one file.
    pub fn add<'a>(&self, mut findings: Vec<Finding>, text: &'a Text, data: impl IntoIterator<Item = &'a str>) {
        let (ignored, report) = (annotate(&mut findings, text, data.into_iter()), &mut *self.report.lock());
        report.ignored += ignored;
        report.findings.append(&mut findings);
    }
}
