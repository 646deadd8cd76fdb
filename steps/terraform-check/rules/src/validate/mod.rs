//! Finds what `tofu validate` would, as far as it can be told without running a provider or evaluating anything.

mod arguments;
mod calls;
mod constraint;
mod language;
mod names;
mod providers;
mod references;
mod report;
mod resources;
mod scope;
mod suggest;

use stepwell_hcl::{MAX_DEPTH, ParseError};

#[cfg(test)]
pub(crate) use language::table as language_table;
pub use resources::excerpts;

use self::providers::Providers;
use self::report::{Basis, Report, Rule};
use self::scope::Unknowns;
use crate::findings::INCOMPLETE;
use crate::module::{Fault, Module};
use crate::schema::Catalog;
use crate::sources::MAX_MODULE_BYTES;
use crate::{Checked, Sources};

/// Checks one module. `callee` gives the sources of a local module that it calls, by folder, if they can be had.
///
/// Findings that rest on a schema are errors here even if a constraint rules out its version: [`Verdict::of`] settles
/// that, since the constraint may be another module's.
///
/// [`Verdict::of`]: crate::Verdict::of
pub fn validate(sources: &Sources, catalog: &Catalog, callee: impl Fn(&str) -> Option<Sources>) -> Checked {
    let module = Module::parse(sources);
    let providers = Providers::of(&module);
    let mut report = Report::default();
    module.faults.iter().for_each(|fault| report_fault(fault, &mut report));
    // A file that did not parse may declare, override or require anything.
    if module.faults.is_empty() {
        let unknowns = Unknowns::of(&module);
        let names = names::declare(&module, sources, &mut report);
        language::check(&module, &unknowns, &mut report);
        references::check(&module, &names, &providers, &mut report);
        resources::check(&module, &providers, catalog, &unknowns, &mut report);
        calls::check(&module, sources.dir(), callee, &unknowns, &mut report);
    }
    Checked {
        dir: sources.dir().into(),
        findings: report.findings.finish(sources),
        calls: calls::local(&module, sources.dir()).into_keys().collect(),
        conflicts: providers.conflicts(catalog, sources),
    }
}

/// The folders of the local modules that a module calls.
pub(crate) fn callees(sources: &Sources) -> Vec<String> {
    calls::local(&Module::parse(sources), sources.dir()).into_keys().collect()
}

fn report_fault(fault: &Fault, report: &mut Report) {
    let (pos, excess) = match fault {
        Fault::Parse(ParseError::Syntax(pos, message)) => return report.add(*pos, Rule::Syntax, Basis::FIRM, message),
        Fault::Parse(ParseError::TooDeep(pos)) => (pos, format!("this nests more than {MAX_DEPTH} levels deep")),
        Fault::TooLarge(pos) => (pos, format!("with this file the module passes {} MiB", MAX_MODULE_BYTES >> 20)),
    };
    report.findings.warn(*pos, INCOMPLETE, format!("{excess}, so the module was not validated; split it up"));
}
