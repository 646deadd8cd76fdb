//! A module's files, parsed and merged into one body.

use stepwell_hcl::{Attribute, Block, Body, ParseError, Pos};

use crate::sources::{LOCK_FILE, MAX_MODULE_BYTES};
use crate::{Sources, overrides};

#[derive(Default)]
pub(crate) struct Module {
    /// All the files that parse, with overrides applied.
    pub body: Body,
    pub lock: Body,
    /// The blocks of override files that have nothing to override.
    pub orphans: Vec<Block>,
    pub faults: Vec<Fault>,
}

/// Why a file is missing from the module.
pub(crate) enum Fault {
    Parse(ParseError),
    /// The file at this position takes the module past [`MAX_MODULE_BYTES`].
    TooLarge(Pos),
}

impl Module {
    pub fn parse(sources: &Sources) -> Self {
        let mut module = Self::default();
        let mut overriding = Vec::new();
        for file in sources.files() {
            if file.start.0 + file.text.len() > MAX_MODULE_BYTES {
                module.faults.push(Fault::TooLarge(file.start));
                break;
            }
            let parsed = if file.name.ends_with(".json") {
                stepwell_hcl::parse_json(&file.text, file.start, json_labels)
            } else {
                stepwell_hcl::parse(&file.text, file.start)
            };
            match parsed {
                Err(error) => module.faults.push(Fault::Parse(error)),
                Ok(body) if file.name == LOCK_FILE => module.lock = body,
                Ok(body) if file.is_override() => overriding.extend(body.blocks),
                Ok(body) => {
                    module.body.attributes.extend(body.attributes);
                    module.body.blocks.extend(body.blocks);
                }
            }
        }
        module.orphans = overrides::apply(&mut module.body.blocks, overriding);
        module
    }

    /// The `resource`, `data` and `ephemeral` blocks, with the data sources inside `check` blocks.
    pub fn resources(&self) -> impl Iterator<Item = &Block> {
        let scoped = self.body.blocks_of("check").flat_map(|check| check.body.blocks_of("data"));
        self.body.blocks.iter().chain(scoped).filter(|block| is_resource(block) && block.labels.len() == 2)
    }

    pub fn locals(&self) -> impl Iterator<Item = &Attribute> {
        self.body.blocks_of("locals").flat_map(|block| &block.body.attributes)
    }
}

pub(crate) fn is_resource(block: &Block) -> bool {
    matches!(block.kind.as_str(), "resource" | "data" | "ephemeral")
}

/// How many labels a block takes at the top of a file, or nothing if the language has no such block.
pub(crate) fn label_count(kind: &str) -> Option<usize> {
    match kind {
        "terraform" | "language" | "locals" | "moved" | "import" | "removed" => Some(0),
        "provider" | "variable" | "output" | "module" | "check" => Some(1),
        "resource" | "data" | "ephemeral" | "action" => Some(2),
        _ => None,
    }
}

/// The name that a block declares, as a reference spells it, if it declares one.
pub(crate) fn address(block: &Block) -> Option<String> {
    let name = block.labels.join(".");
    match block.kind.as_str() {
        _ if name.is_empty() => None,
        "resource" => Some(name),
        "variable" => Some(format!("var.{name}")),
        "provider" => Some(match block.body.value("alias") {
            Some(alias) => format!("provider.{name}.{}", alias.text()?),
            None => format!("provider.{name}"),
        }),
        kind => Some(format!("{kind}.{name}")),
    }
}

fn json_labels(parent: &str, property: &str) -> Option<usize> {
    match (parent, property) {
        ("", kind) | ("check", kind @ "data") => label_count(kind),
        ("resource" | "removed", "provisioner") | ("terraform", "backend" | "provider_meta") => Some(1),
        ("resource" | "data" | "ephemeral" | "module" | "removed", "lifecycle")
        | ("resource" | "data" | "ephemeral" | "module" | "provider" | "provisioner", "_")
        | ("resource" | "provisioner", "connection")
        | ("lifecycle" | "output", "precondition" | "postcondition")
        | ("terraform", "required_providers" | "cloud" | "encryption")
        | ("variable", "validation")
        | ("check", "assert") => Some(0),
        _ => None,
    }
}
