//! The names that a module declares, each of which it may declare once.

use std::collections::BTreeMap;
use std::ops::Bound::{Included, Unbounded};

use stepwell_hcl::{Body, Pos};

use super::report::{Basis, Report, Rule};
use crate::Sources;
use crate::module::{Module, address, is_resource, label_count};

/// Spelled as in a reference: `var.region`, `aws_vpc.main`, `data.aws_ami.base`.
pub(super) struct Names(BTreeMap<String, Pos>);

impl Names {
    pub fn contains(&self, address: &str) -> bool {
        self.0.contains_key(address)
    }

    pub fn starting_with<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = &'a str> {
        let from = self.0.range::<str, _>((Included(prefix), Unbounded));
        from.map(|(address, _)| address.as_str()).take_while(move |address| address.starts_with(prefix))
    }
}

pub(super) fn declare(module: &Module, sources: &Sources, report: &mut Report) -> Names {
    let others = module.body.blocks.iter().filter(|block| !is_resource(block) && label_count(&block.kind).is_some());
    let blocks = module.resources().chain(others).filter_map(|block| Some((address(block)?, block.pos)));
    let locals = module.locals().map(|local| (format!("local.{}", local.name), local.pos));
    let mut names = BTreeMap::new();
    for (address, pos) in blocks.chain(locals) {
        if let Some(&first) = names.get(&address) {
            let message = format!("`{address}` is already declared in {}", sources.file_at(first).name);
            report.add(pos, Rule::Duplicate, Basis::FIRM, &message);
        } else {
            names.insert(address, pos);
        }
    }
    for block in module.body.blocks.iter().filter(|block| block.kind != "locals") {
        repeated_arguments(&block.body, report);
    }
    for orphan in &module.orphans {
        let message = format!("there is no `{}` to override", address(orphan).unwrap_or_default());
        report.add(orphan.pos, Rule::UndeclaredReference, Basis::FIRM, &message);
    }
    Names(names)
}

fn repeated_arguments(body: &Body, report: &mut Report) {
    // In JSON a repeated property may be a second block.
    let mut arguments: Vec<_> = body.attributes.iter().filter(|attribute| !attribute.from_json).collect();
    arguments.sort_by_key(|attribute| &attribute.name);
    for pair in arguments.windows(2).filter(|pair| pair[0].name == pair[1].name) {
        let message = format!("`{}` is already set in this block", pair[1].name);
        report.add(pair[1].pos, Rule::Duplicate, Basis::FIRM, &message);
    }
    body.blocks.iter().for_each(|block| repeated_arguments(&block.body, report));
}
