//! Which provider each local name stands for, and which of its versions the module allows.

use std::collections::{BTreeMap, BTreeSet};

use stepwell_hcl::{Block, Expr, Kind, Pos};

use super::constraint;
use crate::module::{Module, address};
use crate::schema::{BUILT_IN, Catalog, normal_source};
use crate::{Conflict, Sources};

pub(super) struct Providers<'a> {
    module: &'a Module,
    /// The entries of `required_providers`.
    required: BTreeMap<&'a str, &'a Expr>,
    /// The provider blocks that the module's own resources use.
    used: BTreeSet<Pos>,
}

impl<'a> Providers<'a> {
    pub fn of(module: &'a Module) -> Self {
        let lists = module.body.blocks_of("terraform").flat_map(|block| block.body.blocks_of("required_providers"));
        let entries = lists.flat_map(|list| &list.body.attributes);
        let wanted: BTreeSet<_> =
            module.resources().map(|block| format!("provider.{}", configuration(block))).collect();
        let is_used = |block: &&Block| address(block).is_some_and(|address| wanted.contains(&address));
        Self {
            module,
            required: entries.map(|entry| (entry.name.as_str(), &entry.value)).collect(),
            used: module.body.blocks_of("provider").filter(is_used).map(|block| block.pos).collect(),
        }
    }

    pub fn source(&self, local_name: &str) -> String {
        match self.required.get(local_name).and_then(|entry| entry.field("source")?.text()) {
            None if local_name == "terraform" => BUILT_IN.into(),
            source => normal_source(source.unwrap_or(local_name)),
        }
    }

    pub fn source_for(&self, resource: &Block) -> String {
        self.source(configuration(resource).split('.').next().unwrap_or_default())
    }

    /// OpenTofu does not evaluate a provider block that nothing uses.
    pub fn is_used(&self, provider_block: Pos) -> bool {
        self.used.contains(&provider_block)
    }

    pub fn conflicts(&self, catalog: &Catalog, sources: &Sources) -> Vec<Conflict> {
        let version_of = |block: &'a Block| Some((block.label(0), block.body.value("version")?));
        let required = self.required.iter().map(|(&name, &entry)| (name, entry.field("version").unwrap_or(entry)));
        let configured = self.module.body.blocks_of("provider").filter_map(version_of);
        let locked = self.module.lock.blocks_of("provider").filter_map(version_of);
        let constraints: Vec<_> = (required.chain(configured).map(|(name, version)| (self.source(name), version)))
            .chain(locked.map(|(source, version)| (normal_source(source), version)))
            .collect();
        let conflict = |(provider, version): (&str, &str)| {
            constraints.iter().filter(|(source, _)| source == provider).find_map(|(_, expr)| {
                let text = match &expr.kind {
                    Kind::Number(number) => number.to_string(),
                    _ => expr.text()?.into(),
                };
                let path = sources.path_at(expr.pos);
                let reason = format!("the schema is of version {version}, but {path} asks for `{text:.80}`");
                (!constraint::allows(&text, version)).then(|| Conflict { provider: provider.into(), reason })
            })
        };
        catalog.tables().filter_map(|(provider, table)| conflict((provider, table.version()?))).collect()
    }
}

/// The provider configuration that a resource uses: `aws` or `aws.west`.
fn configuration(resource: &Block) -> String {
    let mut chosen = resource.body.value("provider").map(|expr| &expr.kind);
    if let Some(Kind::Operation(indexed)) = chosen {
        chosen = indexed.first().map(|expr| &expr.kind);
    }
    match chosen {
        Some(Kind::Reference(names)) => names.join("."),
        Some(Kind::Text(text)) => text.split('[').next().unwrap_or_default().into(),
        _ => resource.label(0).split('_').next().unwrap_or_default().into(),
    }
}
