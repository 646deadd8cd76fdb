//! One pass over the files. Each core takes the next file, and a file is dropped when its checks are done with it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use futures_util::stream::{FuturesUnordered, StreamExt};
use parking_lot::Mutex;
use stepwell::{Limit, Name, Workflow};
use stepwell_documents::{File, Format, ReadError, Text};
use tokio::task::{JoinError, JoinSet};

use crate::annotate::annotate;
use crate::call::{Doc, Docs, call};
use crate::check::{Check, Kind};
use crate::given::{Room, fault};
use crate::input::{Unread, parse};
use crate::select::{Entry, Selection};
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

/// A check, and what it holds during this pass.
pub struct Task {
    pub check: Arc<Check>,
    pub room: Room,
    /// For `validate_all`: the size of its files, and each with its place in the selection.
    gathered: Mutex<(u64, BTreeMap<usize, Arc<File>>)>,
}

pub fn panicked(error: JoinError) -> Error {
    stepwell::Error::Host(format!("the host failed: {error}. That is a fault in Stepwell: please report it")).into()
}

impl Pass {
    /// The report, not yet sorted.
    pub async fn run(checks: Checks, mut selection: Selection, progress: Progress) -> Result<Report, Error> {
        let names = checks.loaded.iter().map(|check| &check.name).chain(checks.broken.iter().map(|f| &f.check));
        let failures = selection.failures.drain(..).chain(checks.broken.iter().cloned()).collect();
        let report =
            Report { checks: names.cloned().collect(), failures, skipped: selection.skipped, ..Report::default() };
        let task = |check: &Arc<Check>| Task {
            check: check.clone(),
            room: Room::new(&checks.limits, checks.loaded.len()),
            gathered: Mutex::default(),
        };
        let (tasks, cores) =
            (checks.loaded.iter().map(task).collect(), tokio::runtime::Handle::current().metrics().num_workers());
        let (report, next, done) = (Mutex::new(report), 0.into(), 0.into());
        let pass = Arc::new(Self { checks, selection, report, tasks, cores, next, done, progress });

        let (mut workers, count) = (JoinSet::new(), pass.tasks.len());
        (0..cores.min(pass.selection.entries.len())).for_each(|_| drop(workers.spawn(pass.clone().take_files())));
        while workers.join_next().await.transpose().map_err(panicked)?.is_some() {}
        (0..count).for_each(|task| drop(workers.spawn(pass.clone().finish(task))));
        while let Some(finished) = workers.join_next().await {
            finished.map_err(panicked)?;
        }
        Ok(std::mem::take(&mut pass.report.lock()))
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
            Err(is_checked) => return is_checked,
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
        self.add(findings, file.text());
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
                    self.fail(&entry.shown, &PARSE.into(), &failure);
                    return true;
                }
            };
            let (line, column) = place.map(|place| (place.line, place.column)).unzip();
            let (path, check, rule) = (entry.shown.clone(), PARSE.into(), PARSE_ERROR.into());
            self.add(
                vec![Finding { path, line, column, check, rule, message, ..Finding::default() }],
                &Text::decode(&bytes),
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
        let result = call(check, Docs::Doc(Doc::new(path, index, entry.format, document))).await;
        match result.and_then(|result| task.room.read(&result)) {
            Ok((given, _)) => given.into_iter().map(|given| given.into_placed(path, name, file, document)).collect(),
            Err(mut failure) => {
                if file.documents().len() > 1 {
                    failure.message =
                        format!("on the document at line {}: {}", document.locate(&[]).line, failure.message);
                }
                self.fail(path, name, &failure);
                Vec::new()
            }
        }
    }

    /// What a check does once every file has been read.
    async fn finish(self: Arc<Self>, task: usize) {
        let task = &self.tasks[task];
        let finished = match &task.check.kind {
            Kind::Function(workflow, _) => self.check_all(task, workflow).await,
            Kind::Workflow(manifest) => self.check_folders(task, manifest).await,
        };
        if let Err(failure) = finished {
            self.fail(&".".into(), &task.check.name, &failure);
        }
    }

    async fn check_all(&self, task: &Task, check: &Workflow) -> Fallible<()> {
        let ((size, files), most) = (std::mem::take(&mut *task.gathered.lock()), self.checks.limits.get(Limit::Memory));
        if size > most {
            return Err(stepwell::Failure::past(Limit::Memory, most, "the documents for `validate_all` are too large"));
        }
        let files: Vec<_> = files.iter().map(|(&place, file)| (&self.selection.entries[place], &**file)).collect();
        let mut docs = Vec::new();
        for (entry, file) in &files {
            docs.extend(
                file.documents().enumerate().map(|(index, doc)| Doc::new(&entry.shown, index, entry.format, doc)),
            );
        }
        if docs.is_empty() {
            return Ok(());
        }
        let (name, mut by_file) = (&task.check.name, BTreeMap::<_, Vec<_>>::new());
        for given in task.room.read(&call(check, Docs::Docs(docs)).await?)?.0 {
            let Some(path) = &given.path else {
                by_file.entry(None).or_default().push(Finding {
                    line: None,
                    column: None,
                    ..given.into_finding(&".".into(), name)
                });
                continue;
            };
            let index = given.index.unwrap_or(0);
            let at = files.binary_search_by(|(entry, _)| (*entry.shown).cmp(path)).ok();
            let at = at.filter(|&at| index < files[at].1.documents().len()).ok_or_else(|| {
                fault(format!("a finding has the `path` {path:?} and the `index` {index}, but no document has those"))
            })?;
            let (entry, file) = files[at];
            by_file.entry(Some(at)).or_default().push(given.into_placed(
                &entry.shown,
                name,
                file,
                file.document(index),
            ));
        }
        let nowhere = Text::decode(&[]);
        by_file.into_iter().for_each(|(at, found)| self.add(found, at.map_or(&nowhere, |at| files[at].1.text())));
        Ok(())
    }

    /// Reports the findings of one file.
    pub fn add(&self, mut findings: Vec<Finding>, text: &Text) {
        let (ignored, report) = (annotate(&mut findings, text), &mut *self.report.lock());
        report.ignored += ignored;
        report.findings.append(&mut findings);
    }

    pub fn fail(&self, path: &Name, check: &Name, failure: &stepwell::Failure) {
        self.report.lock().failures.push(Failure::new(path, check, failure));
    }
}

impl Task {
    /// Past `most` bytes the call could not hold them, so they are only counted.
    fn gather(&self, place: usize, file: &Arc<File>, most: u64) {
        let data = file.documents().filter_map(|document| Some(document.data()?.get().len()));
        let (size, files) = &mut *self.gathered.lock();
        *size += (file.text().as_str().len() + data.sum::<usize>()) as u64;
        if *size > most { files.clear() } else { drop(files.insert(place, file.clone())) }
    }
}
