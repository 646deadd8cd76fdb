//! Finds settings that are valid but unsafe. It judges only values that the module's own text gives.

mod network;
mod policies;
mod secrets;
mod settings;
mod values;

use self::values::Values;
use crate::findings::Findings;
use crate::module::Module;
use crate::{Checked, Sources};

/// Checks one module, leaving out the files that do not parse. Every finding is a warning.
pub fn audit(sources: &Sources) -> Checked {
    let module = Module::parse(sources);
    let values = Values::of(&module);
    let mut findings = Findings::default();
    for block in module.body.blocks_of("resource") {
        network::check(block, &values, &mut findings);
        settings::check(block, &values, &mut findings);
    }
    policies::check(&module, &values, &mut findings);
    secrets::check(&module, &mut findings);
    Checked { dir: sources.dir().into(), findings: findings.finish(sources), ..Checked::default() }
}
