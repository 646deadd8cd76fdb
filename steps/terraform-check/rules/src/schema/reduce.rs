//! Turns the output of `tofu providers schema -json` into tables.

use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use stepwell_hcl::Pos;

use super::{Table, normal_source};

pub type SchemaError = serde_json::Error;

type Named<'a, T> = BTreeMap<&'a str, T>;

#[derive(Deserialize)]
struct Document<'a> {
    #[serde(borrow)]
    provider_schemas: Named<'a, Provider<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Provider<'a> {
    provider: Schema<'a>,
    resource_schemas: Named<'a, Schema<'a>>,
    data_source_schemas: Named<'a, Schema<'a>>,
    ephemeral_resource_schemas: Named<'a, Schema<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Schema<'a> {
    block: Block<'a>,
    min_items: u64,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Block<'a> {
    attributes: Named<'a, Attribute<'a>>,
    block_types: Named<'a, Schema<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Attribute<'a> {
    r#type: Option<&'a RawValue>,
    required: bool,
    optional: bool,
}

/// Gives a table for each provider in `json`. `lock` is the text of the lock file that has their versions, or empty.
pub fn reduce(json: &str, lock: &str) -> Result<BTreeMap<String, Table>, SchemaError> {
    let document: Document = serde_json::from_str(json.trim_start_matches('\u{feff}'))?;
    let lock = stepwell_hcl::parse(lock, Pos::default()).unwrap_or_default();
    let mut tables = BTreeMap::new();
    for (source, provider) in &document.provider_schemas {
        let source = normal_source(source);
        let mut lines = Lines::default();
        let locked = lock.blocks_of("provider").find(|block| normal_source(block.label(0)) == source);
        if let Some(version) = locked.and_then(|block| block.body.value("version")?.text()) {
            lines.all.push(format!("version {version}\n"));
        }
        lines.add("provider", &provider.provider.block)?;
        for (kind, schemas) in [
            ("resource", &provider.resource_schemas),
            ("data", &provider.data_source_schemas),
            ("ephemeral", &provider.ephemeral_resource_schemas),
        ] {
            for (name, schema) in schemas {
                lines.add(&format!("{kind}.{name}"), &schema.block)?;
            }
        }
        lines.all.sort();
        tables.insert(source, Table::new(lines.all.concat()));
    }
    Ok(tables)
}

#[derive(Default)]
struct Lines {
    all: Vec<String>,
    /// The key of each nested shape, by its entries. Most of a large schema is the same few blocks, nested again.
    nested: HashMap<String, usize>,
}

impl Lines {
    fn add(&mut self, key: &str, block: &Block) -> Result<(), SchemaError> {
        let entries = self.entries(block)?;
        self.all.push(format!("{key}{entries}\n"));
        Ok(())
    }

    fn entries(&mut self, block: &Block) -> Result<String, SchemaError> {
        let mut entries = BTreeMap::new();
        for (&name, nested) in &block.block_types {
            let inner = self.entries(&nested.block)?;
            let need = if nested.min_items > 0 { "!" } else { "" };
            entries.insert(name, format!(" {need}{name}:{}", self.key(inner)));
        }
        for (&name, attribute) in &block.attributes {
            let need = match attribute {
                Attribute { required: true, .. } => "!",
                Attribute { optional: true, .. } => "",
                _ => "=",
            };
            let blocks = match attribute.r#type {
                Some(raw) if need != "=" && raw.get().contains('{') => {
                    self.as_blocks(&serde_json::from_str(raw.get())?)
                }
                _ => String::new(),
            };
            entries.insert(name, format!(" {need}{name}{blocks}"));
        }
        Ok(entries.into_values().collect())
    }

    /// A list or set of objects may be written as blocks, in which nothing is required.
    fn as_blocks(&mut self, r#type: &Value) -> String {
        let is_objects = (r#type[0] == "list" || r#type[0] == "set") && r#type[1][0] == "object";
        let Some(fields) = r#type[1][1].as_object().filter(|_| is_objects) else { return String::new() };
        let fields: BTreeMap<_, _> = fields.iter().collect();
        let entries = fields.into_iter().map(|(name, inner)| format!(" {name}{}", self.as_blocks(inner))).collect();
        format!("~{}", self.key(entries))
    }

    fn key(&mut self, entries: String) -> usize {
        let next = self.nested.len();
        *self.nested.entry(entries).or_insert_with_key(|entries| {
            self.all.push(format!("{next}{entries}\n"));
            next
        })
    }
}
