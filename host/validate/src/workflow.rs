//! A workflow as a check. It is shown each folder as its mount `input`, and its result has the findings.

use std::collections::BTreeMap;
use std::path::{Component, Path};
use std::time::Duration;

use stepwell::{Cause, Failure, Limit, Manifest};
use stepwell_documents::Text;

use crate::call::{refused, result};
use crate::given::fault;
use crate::pass::{Fallible, Pass};
use crate::select::Entry;
use crate::task::Task;

pub const MOUNT: &str = "input";

impl Pass {
    pub async fn check_folders(&self, task: &Task, manifest: &Manifest) -> Fallible<()> {
        let folders = &self.selection.folders;
        let is_in = |entry: &Entry, folder| entry.input.bytes.is_none() && entry.input.name().starts_with(folder);
        let wanted =
            || self.selection.entries.iter().filter(|entry| entry.input.bytes.is_some() || task.check.is_for(entry));
        if wanted().any(|entry| !folders.iter().any(|folder| is_in(entry, folder))) {
            // Its faults say more, if it has any: it may have been meant as a check.
            self.checks.engine.load(manifest.clone().remount(MOUNT, ".").map_err(refused)?).await.map_err(refused)?;
            let message =
                "a workflow reads whole folders, and is shown none that you did not name. Give the file's folder";
            let entry = wanted().find(|entry| !folders.iter().any(|folder| is_in(entry, folder)));
            entry.iter().for_each(|entry| task.fail(&entry.shown, &Failure::new(Cause::StepError, message)));
        }
        for folder in folders.iter().filter(|folder| wanted().any(|entry| is_in(entry, folder))) {
            if let Err(failure) = self.check_folder(task, manifest, folder).await {
                task.fail(&self.selection.show(folder), &failure);
            }
        }
        Ok(())
    }

    async fn check_folder(&self, task: &Task, manifest: &Manifest, folder: &Path) -> Fallible<()> {
        let manifest = manifest.clone().remount(MOUNT, folder).map_err(refused)?;
        let workflow = self.checks.engine.load(manifest).await.map_err(refused)?;
        // The parameters are also the other checks', so it gets only those that it takes.
        let (mut params, outline) = (serde_json::Map::clone(&self.checks.params), workflow.outline());
        if let Some(schema) =
            outline.kinds[&outline.start].schema.as_ref().filter(|schema| schema["additionalProperties"] == false)
        {
            params.retain(|name, _| schema["properties"].get(name).is_some());
        }
        let run = workflow.start(params).await.map_err(refused)?;
        // Its timers cost it no time of its own, so they are bounded here.
        tokio::time::timeout(Duration::from_millis(run.limit(Limit::RunTimeout)), run.idle()).await.ok();
        run.cancel().await.map_err(refused)?;
        let report = run.finish().await.map_err(refused)?;
        task.count(&report);
        let (given, mut failure) = task.room.read(&result(report)?)?;

        let mut by_path = BTreeMap::<_, Vec<_>>::new();
        for given in given {
            let path = given.path.as_deref().unwrap_or_default();
            let inside = Path::new(path).strip_prefix(Path::new("/").join(MOUNT)).unwrap_or(Path::new(path));
            if !inside.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
                failure.get_or_insert(fault(format!("a finding has the `path` {path:?}, which is outside its folder")));
                continue;
            }
            by_path.entry(folder.join(inside)).or_default().push(given);
        }
        for (path, given) in by_path {
            let (shown, entries) = (self.selection.show(&path), &self.selection.entries);
            let entry = entries.binary_search_by(|entry| entry.shown.cmp(&shown)).ok().map(|at| &entries[at]);
            // The workflow sees the files that `.gitignore` and the globs leave out, but has no say about them.
            if entry.is_none() && path.symlink_metadata().is_ok_and(|info| info.is_file()) {
                self.report.lock().ignored += given.len();
                continue;
            }
            // Only a file that it could read is quoted, or it could have any line of the folder printed.
            let is_dotted =
                path.strip_prefix(folder).into_iter().flatten().any(|part| part.as_encoded_bytes().starts_with(b"."));
            let bytes = entry
                .filter(|entry| task.check.is_for(entry) && !is_dotted)
                .and_then(|e| e.input.bytes(&self.checks.limits).ok());
            let findings = given.into_iter().map(|given| given.into_finding(&shown, &task.check.name));
            self.add(findings.collect(), &Text::decode(&bytes.unwrap_or_default()), []);
        }
        failure.map_or(Ok(()), Err)
    }
}
