//! What the index starts with: a provider's types and its examples.

use std::hash::{DefaultHasher, Hash, Hasher};

use include_dir::{Dir, include_dir};
use stepwell_sdk::clients::{Document, Filter};
use stepwell_sdk::prelude::*;
use terraform_rules::schema::Catalog;

use crate::Provider;

static EXAMPLES: Dir = include_dir!("$CARGO_MANIFEST_DIR/../examples");

/// The kinds of block whose types are indexed.
pub const KINDS: [&str; 2] = ["resource", "data"];

/// Levels of nested blocks. A few types nest so deeply that all their paths would be most of the index.
const DEPTH: usize = 2;
const BATCH: usize = 500;

/// Gives the seeds' edition, once all of them are in the index.
///
/// Ids are stable, and nothing but the seeds themselves says that seeding is done. So runs that seed at once write the
/// same documents, and what a killed run began is finished by the next.
pub fn seed(ctx: &mut Context, provider: Provider) -> Result<String> {
    let seeds: Vec<_> = types(provider).into_iter().chain(examples(provider)).collect();
    let edition = fingerprint(json!(seeds).to_string());
    let mut index = ctx.index("index");
    if index.count(Filter::new().is("edition", &*edition))? < seeds.len() as u64 {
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
fn types(provider: Provider) -> Vec<Document> {
    let catalog = Catalog::shipped();
    let table = catalog.get(&provider.source()).expect("terraform-check ships this provider's schema");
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
