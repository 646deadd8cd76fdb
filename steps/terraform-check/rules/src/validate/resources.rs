//! Checks resources and provider blocks against their providers' schemas.

use std::collections::{BTreeMap, BTreeSet};

use stepwell_hcl::Block;

use super::arguments::{Checker, Meta, Subject};
use super::providers::Providers;
use super::report::{Basis, MAY_BE_UNUSED, Report, Rule};
use super::scope::Unknowns;
use super::suggest::Suggester;
use crate::Sources;
use crate::module::Module;
use crate::schema::{Catalog, Table};

const RESOURCE: Meta = Meta {
    arguments: &["count", "depends_on", "for_each", "provider"],
    blocks: &["_", "connection", "lifecycle", "provisioner"],
};
const DATA: Meta = Meta { blocks: &["_", "lifecycle"], ..RESOURCE };
const PROVIDER: Meta = Meta { arguments: &["alias", "for_each", "version"], blocks: &["_"] };

pub(super) fn check(
    module: &Module,
    providers: &Providers,
    catalog: &Catalog,
    unknowns: &Unknowns,
    report: &mut Report,
) {
    let mut lacking = BTreeSet::new();
    for block in module.resources() {
        let source = providers.source_for(block);
        let basis = Basis { doubt: None, provider: Some(&source) };
        match catalog.get(&source) {
            Some(table) if table.shape(&key(block)).is_none() => unknown_type(block, table, basis, report),
            Some(table) => {
                let name = format!("`{}`", block.label(0));
                let meta = if block.kind == "resource" { RESOURCE } else { DATA };
                let subject = Subject::new(&name, block.pos, meta, basis);
                Checker { table, unknowns, report }.check(&block.body, &key(block), subject);
            }
            None if lacking.insert(source.clone()) => {
                let message = format!(
                    "there is no schema for the provider {source}, so its types and arguments are not checked; \
                     give one with `--mount schemas=DIR`"
                );
                report.add(block.pos, Rule::NoSchema, Basis::FIRM, &message);
            }
            None => {}
        }
    }
    for block in module.body.blocks_of("provider").filter(|block| configures_anything(block)) {
        let source = providers.source(block.label(0));
        let Some(table) = catalog.get(&source) else { continue };
        let name = format!("the provider `{}`", block.label(0));
        let basis = Basis { doubt: None, provider: Some(&source) }.unless(providers.is_used(block.pos), MAY_BE_UNUSED);
        let subject = Subject::new(&name, block.pos, PROVIDER, basis);
        Checker { table, unknowns, report }.check(&block.body, "provider", subject);
    }
}

/// The text of as much of each of `tables` as checking the module needs, for [`Catalog::with`].
pub fn excerpts(sources: &Sources, tables: &BTreeMap<String, Table>) -> BTreeMap<String, String> {
    let module = Module::parse(sources);
    let providers = Providers::of(&module);
    let mut suggester = Suggester::default();
    let mut keys = BTreeMap::<_, Vec<_>>::new();
    for block in module.resources() {
        let Some((source, table)) = tables.get_key_value(&providers.source_for(block)) else { continue };
        let keys = keys.entry(source).or_default();
        if table.shape(&key(block)).is_some() {
            keys.push(key(block));
        } else if let Some(nearest) = suggester.nearest(block.label(0), table.types(&block.kind)) {
            keys.push(format!("{}.{nearest}", block.kind));
        }
    }
    for block in module.body.blocks_of("provider") {
        if let Some((source, _)) = tables.get_key_value(&providers.source(block.label(0))) {
            keys.entry(source).or_default().push("provider".into());
        }
    }
    let excerpt = |(source, table): (&String, &Table)| {
        (source.clone(), table.excerpt(keys.get(source).cloned().unwrap_or_default()))
    };
    tables.iter().map(excerpt).collect()
}

fn key(block: &Block) -> String {
    format!("{}.{}", block.kind, block.label(0))
}

/// An empty provider block only names a configuration that a caller may give, so nothing is required of it.
fn configures_anything(Block { body, .. }: &Block) -> bool {
    !body.blocks.is_empty() || body.attributes.iter().any(|set| !PROVIDER.arguments.contains(&set.name.as_str()))
}

fn unknown_type(block: &Block, table: &Table, basis: Basis, report: &mut Report) {
    let (kind, name) = (&block.kind, block.label(0));
    let provider: Vec<_> = basis.provider.into_iter().chain(table.version()).collect();
    let hint = report.hint(name, table.types(kind));
    let message = format!("{} has no {kind} type `{name}`{hint}", provider.join(" "));
    report.add(block.pos, Rule::UnknownType, basis, &message);
}
