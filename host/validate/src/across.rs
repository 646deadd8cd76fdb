//! `validate_all`: one call of a check, on all of its documents.

use std::collections::BTreeMap;

use stepwell::{Failure, Limit, Name, Workflow};
use stepwell_documents::Text;

use crate::Finding;
use crate::call::{Doc, Docs, call};
use crate::given::fault;
use crate::pass::{Fallible, Pass};
use crate::task::Task;

impl Pass {
    pub async fn check_all(&self, task: &Task, check: &Workflow) -> Fallible<()> {
        let ((size, files), most) = (std::mem::take(&mut *task.gathered.lock()), self.checks.limits.get(Limit::Memory));
        if size > most {
            return Err(Failure::past(Limit::Memory, most, "the documents for `validate_all` are too large"));
        }
        let files: Vec<_> = files.iter().map(|(&place, file)| (&self.selection.entries[place], &**file)).collect();
        let mut docs = Vec::new();
        for (entry, file) in &files {
            let doc = |(index, document)| Doc::new(&entry.shown, index, entry.format, document);
            docs.extend(file.documents().enumerate().map(doc));
        }
        if docs.is_empty() {
            return Ok(());
        }
        let (given, mut fault_found) = task.room.read(&call(task, check, Docs::Docs(docs)).await?)?;
        let (name, nowhere, mut by_file) = (&task.check.name, Name::from("."), BTreeMap::<_, Vec<_>>::new());
        for given in given {
            let Some(path) = &given.path else {
                let finding = Finding { line: None, column: None, ..given.into_finding(&nowhere, name) };
                by_file.entry(None).or_default().push(finding);
                continue;
            };
            let index = given.index.unwrap_or(0);
            let at = files.binary_search_by(|(entry, _)| (*entry.shown).cmp(path)).ok();
            let Some(at) = at.filter(|&at| index < files[at].1.documents().len()) else {
                let message =
                    format!("a finding has the `path` {path:?} and the `index` {index}, but no document has those");
                fault_found.get_or_insert(fault(message));
                continue;
            };
            let (entry, file) = files[at];
            let finding = given.into_placed(&entry.shown, name, file, file.document(index));
            by_file.entry(Some(at)).or_default().push(finding);
        }
        for (at, findings) in by_file {
            match at {
                Some(at) => self.add_in(findings, files[at].1),
                None => self.add(findings, &Text::decode(&[]), []),
            }
        }
        fault_found.map_or(Ok(()), Err)
    }
}
