//! What the index starts with: a provider's types and its examples.

use std::hash::{DefaultHasher, Hash, Hasher};

use include_dir::{Dir, include_dir};
use stepwell_sdk::clients::{Document, Filter};
use stepwell_sdk::prelude::*;
use terraform_rules::schema::{Catalog, Table};

use crate::Provider;

static EXAMPLES: Dir = include_dir!("$CARGO_MANIFEST_DIR/../examples");

/// The kinds of block whose types are indexed.
pub const KINDS: [&str; 2] = ["resource", "data"];

/// Levels of nested blocks. A few types nest so deeply that all their paths would be most of the index.
const DEPTH: usize = 2;
const BATCH: usize = 500;
/// Goes up whenever the same schema would give other documents.
const LAYOUT: u32 = 1;

/// Gives the seeds' edition, once all of them are in the index.
///
/// Ids are stable, and nothing but the seeds themselves says that seeding is done. So runs that seed at once write the
/// same documents, and what a killed run began is finished by the next.
pub fn seed(ctx: &mut Context, provider: Provider) -> Result<String> {
    let catalog = Catalog::shipped();
    let table = catalog.get(&provider.source()).expect("terraform-check ships this provider's schema");
    let examples: Vec<_> = examples(provider).collect();
    // Of what the seeds are made from, since making them is most of a run's work and few runs need them.
    let edition =
        fingerprint((LAYOUT, provider.name(), table.version(), table.text().len(), json!(examples).to_string()));
    let count = KINDS.iter().flat_map(|kind| table.types(kind)).count() + examples.len();
    let mut index = ctx.index("index");
    if index.count(Filter::new().is("edition", &*edition))? < count as u64 {
        let seeds = [types(table), examples].concat();
        for batch in seeds.chunks(BATCH) {
            let stamp = |seed: &Document| seed.clone().with("provider", provider.name()).with("edition", &*edition);
            index.upsert(batch.iter().map(stamp))?;
        }
    }
    Ok(edition)
}

pub fn fingerprint(value: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

/// Only a type's name is searched, so that a long list of arguments does not hide it.
fn types(table: &Table) -> Vec<Document> {
    let document = |kind: &str, name: &str| {
        let key = format!("{kind}.{name}");
        let outline = table.outline(&key, DEPTH);
        Document::new(key, name.replace('_', " ")).with("kind", kind).with("name", name).with("outline", json!(outline))
    };
    KINDS.into_iter().flat_map(|kind| table.types(kind).map(move |name| document(kind, name))).collect()
}

fn examples(provider: Provider) -> impl Iterator<Item = Document> {
    let folders = EXAMPLES.get_dir(provider.name()).into_iter().flat_map(Dir::dirs);
    folders.filter_map(|folder| {
        let text = folder.get_file(folder.path().join("main.tf"))?.contents_utf8()?;
        Some(Document::new(format!("example:{}", folder.path().display()), text).with("kind", "example"))
    })
}
