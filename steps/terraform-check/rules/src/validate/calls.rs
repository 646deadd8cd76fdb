//! Checks `module` blocks against the variables of the local modules that they call.

use std::collections::BTreeMap;

use stepwell_hcl::Block;

use super::arguments::{Checker, Meta, Subject};
use super::report::{Basis, Report, Rule};
use super::scope::Unknowns;
use crate::Sources;
use crate::module::Module;
use crate::schema::Table;

const CALL: Meta = Meta {
    arguments: &["count", "depends_on", "for_each", "providers", "source", "version"],
    blocks: &["_", "lifecycle"],
};

pub(super) fn check(
    module: &Module,
    dir: &str,
    callee: impl Fn(&str) -> Option<Sources>,
    unknowns: &Unknowns,
    report: &mut Report,
) {
    for call in module.body.blocks_of("module").filter(|call| call.body.attribute("source").is_none()) {
        report.add(call.pos, Rule::MissingArgument, Basis::FIRM, "a `module` block requires the argument `source`");
    }
    for (dir, calls) in local(module, dir) {
        let Some(table) = callee(&dir).and_then(|sources| variables(&sources)) else { continue };
        for call in calls {
            let name = format!("the module `{}`", call.label(0));
            let subject = Subject::new(&name, call.pos, CALL, Basis::FIRM);
            Checker { table: &table, unknowns, report }.check(&call.body, "call", subject);
        }
    }
}

/// The calls of modules in the same tree, by the folder that they call.
pub(super) fn local<'a>(module: &'a Module, dir: &str) -> BTreeMap<String, Vec<&'a Block>> {
    let mut calls = BTreeMap::<_, Vec<_>>::new();
    for call in module.body.blocks_of("module") {
        if let Some(target) = call.body.value("source").and_then(|source| resolve(dir, source.text()?)) {
            calls.entry(target).or_default().push(call);
        }
    }
    calls
}

fn resolve(dir: &str, source: &str) -> Option<String> {
    let steps = source.split(['/', '\\']);
    steps.clone().next().filter(|first| matches!(*first, "." | ".."))?;
    let mut path: Vec<_> = dir.split('/').filter(|name| !name.is_empty()).collect();
    for step in steps {
        match step {
            "" | "." => {}
            ".." => _ = path.pop()?,
            name => path.push(name),
        }
    }
    Some(path.join("/"))
}

/// A table whose line `call` has the module's variables, if all of them are known.
fn variables(sources: &Sources) -> Option<Table> {
    let module = Module::parse(sources);
    if !module.faults.is_empty() || module.body.blocks.is_empty() {
        return None;
    }
    let need = |variable: &Block| if variable.body.attribute("default").is_some() { "" } else { "!" };
    let sorted: BTreeMap<_, _> = module.body.blocks_of("variable").map(|block| (block.label(0), need(block))).collect();
    let entries: String = sorted.iter().flat_map(|(name, need)| [" ", need, name]).collect();
    Some(Table::new(format!("call{entries}")))
}
