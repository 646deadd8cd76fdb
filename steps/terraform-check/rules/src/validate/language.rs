//! Checks the blocks that the language itself defines.

use super::arguments::{Checker, Meta, Subject};
use super::report::{Basis, Report, Rule};
use super::scope::Unknowns;
use crate::module::{Module, label_count};
use crate::schema::Table;

/// The language as of OpenTofu 1.12, with what only Terraform has (actions, an output's `type`), so as to reject
/// neither. There is no line `open`, so such blocks may hold anything.
const TABLE: &str = "\
check assert:condition data:open
condition !condition !error_message
file action:open check:check data:open ephemeral:open import:import language:open locals:open module:open moved:moved \
  output:output provider:open removed:removed resource:open terraform:terraform variable:variable
import for_each id identity provider !to
lifecycle action_trigger:open create_before_destroy destroy enabled ignore_changes postcondition:condition \
  precondition:condition prevent_destroy replace_triggered_by
moved !from !to
output depends_on deprecated description ephemeral precondition:condition sensitive type !value
removed connection:open !from lifecycle:open provisioner:open
terraform backend:open cloud:open encryption:open experiments language provider_meta:open required_providers:open \
  required_version state_store:open
variable const default deprecated description ephemeral nullable sensitive type validation:condition
";

pub(crate) fn table() -> Table {
    Table::new(TABLE)
}

pub(super) fn check(module: &Module, unknowns: &Unknowns, report: &mut Report) {
    for block in &module.body.blocks {
        if let Some(count) = label_count(&block.kind).filter(|&count| count != block.labels.len()) {
            let labels = ["no labels", "one label, its name", "two labels, its type and its name"][count];
            report.add(block.pos, Rule::Syntax, Basis::FIRM, &format!("a `{}` block takes {labels}", block.kind));
        }
    }
    let mut checker = Checker { table: &table(), unknowns, report };
    let subject = |name, pos| Subject::new(name, pos, Meta::NONE, Basis::FIRM);
    checker.check(&module.body, "file", subject("the module", Default::default()));
    for block in module.resources().flat_map(|resource| resource.body.blocks_of("lifecycle")) {
        checker.check(&block.body, "lifecycle", subject("`lifecycle`", block.pos));
    }
}
