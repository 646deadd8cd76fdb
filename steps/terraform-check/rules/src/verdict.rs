//! Joins the results of all modules.

use std::collections::{BTreeMap, BTreeSet};

use crate::{Checked, Severity, Verdict};

/// Keeps the verdict within the default size of an event.
const MAX_LISTED: usize = 10_000;

/// For a module and a provider, why the provider's schema may not be the one that the module runs with.
type Reasons<'a> = BTreeMap<(&'a str, &'a str), &'a str>;

impl Verdict {
    /// Sorts and counts the findings. One that rests on a schema whose version is ruled out becomes a note.
    pub fn of(all: &[Checked]) -> Self {
        let reasons = reasons(all);
        let mut findings = Vec::new();
        for checked in all {
            findings.extend(checked.findings.iter().cloned().map(|mut finding| {
                let reason = finding.provider.as_deref().and_then(|provider| reasons.get(&(&checked.dir, provider)));
                if let Some(reason) = reason {
                    finding.message = format!("{} ({reason})", finding.message);
                    finding.severity = Severity::Note;
                }
                finding
            }));
        }
        findings.sort_by(|a, b| (a.severity, a).cmp(&(b.severity, b)));
        findings.dedup();
        let count = |severity| findings.iter().filter(|finding| finding.severity == severity).count();
        let (errors, warnings, notes) = (count(Severity::Error), count(Severity::Warning), count(Severity::Note));
        let omitted = findings.len().saturating_sub(MAX_LISTED);
        findings.truncate(MAX_LISTED);
        findings.sort();
        let modules = all.iter().map(|checked| &checked.dir).collect::<BTreeSet<_>>().len();
        Self { findings, modules, errors, warnings, notes, omitted }
    }
}

/// A configuration runs with one version of each provider, so a module's constraint binds its callers, and through
/// them everything that they call.
fn reasons(all: &[Checked]) -> Reasons<'_> {
    let mut reasons = Reasons::new();
    for checked in all {
        let conflicts = checked.conflicts.iter();
        reasons.extend(conflicts.map(|conflict| ((&*checked.dir, &*conflict.provider), &*conflict.reason)));
    }
    let calls = || all.iter().flat_map(|checked| checked.calls.iter().map(|callee| (&*checked.dir, &**callee)));
    spread(&mut reasons, calls().map(|(caller, callee)| (callee, caller)));
    spread(&mut reasons, calls());
    reasons
}

fn spread<'a>(reasons: &mut Reasons<'a>, edges: impl Iterator<Item = (&'a str, &'a str)>) {
    let mut neighbours = BTreeMap::<_, Vec<_>>::new();
    edges.for_each(|(from, to)| neighbours.entry(from).or_default().push(to));
    let mut pending: Vec<_> = reasons.iter().map(|(&key, &reason)| (key, reason)).collect();
    while let Some(((dir, provider), reason)) = pending.pop() {
        for &next in neighbours.get(dir).into_iter().flatten() {
            reasons.entry((next, provider)).or_insert_with(|| {
                pending.push(((next, provider), reason));
                reason
            });
        }
    }
}
