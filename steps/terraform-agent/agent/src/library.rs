//! Looks things up in the index, and adds to it. An example's text is `# TOPIC`, then its code.

use stepwell_sdk::clients::{Document, Hit};
use stepwell_sdk::prelude::*;

use crate::seed::fingerprint;
use crate::{Example, Job, Place};

const EXAMPLES: usize = 2;
const PLACES: usize = 8;
const NEAR_NAMES: usize = 3;
/// A search by words cannot tell a misspelt one, so this many hits are ranked again by spelling.
const CANDIDATES: usize = 50;

/// The provider's examples that are nearest to the topic and to `types`.
pub fn examples(ctx: &mut Context, job: &Job, types: &[String]) -> Result<Vec<Example>> {
    // Every example has the word `resource`, so a topic that shares no word with any still gets some.
    let search = Search::new(format!("{} {} resource", job.order.topic, types.join(" ")))
        .filter("provider", job.provider.name())
        .filter("kind", "example")
        .limit(EXAMPLES);
    let example = |hit: Hit| {
        let (topic, code) = hit.text.strip_prefix("# ")?.split_once('\n')?;
        Some(Example { topic: topic.trim().into(), code: code.trim().into() })
    };
    Ok(ctx.index("index").search(search)?.into_iter().filter_map(example).collect())
}

pub fn learn(ctx: &mut Context, job: &Job, code: &str, path: &str) -> Result<()> {
    let (provider, topic) = (job.provider.name(), &job.order.topic);
    // The newest file on a topic replaces the last, so that one topic cannot crowd out the others.
    let id = format!("written:{}", fingerprint((provider, topic.to_lowercase())));
    let document = Document::new(id, format!("# {topic}\n\n{code}"));
    ctx.index("index").upsert([document.with("provider", provider).with("kind", "example").with("path", path)])?;
    Ok(())
}

/// What the schema says of the places of the latest problems, and the real types that this is about.
pub fn hints(ctx: &mut Context, job: &Job) -> Result<(Vec<String>, Vec<String>)> {
    let (mut hints, mut types) = (Vec::new(), Vec::new());
    let places = job.round.past.iter().rev().flatten().filter_map(|problem| problem.place.as_ref());
    for place in distinct(places).into_iter().take(PLACES) {
        let found = nearest_types(ctx, job, place)?;
        let Some(nearest) = found.first() else { continue };
        let name = name_of(nearest);
        if name != place.name {
            let names: Vec<_> = found.iter().map(name_of).collect();
            hints.push(format!("In place of `{}`, use one of: {}", place.name, names.join(", ")));
        }
        for depth in 0..=place.path.len() {
            let path = place.path[..depth].join(".");
            if let Some(line) = nearest.payload["outline"][&path].as_str() {
                let inside = if depth == 0 { String::new() } else { format!("The block `{path}` of ") };
                hints.push(format!("{inside}{} `{name}` {line}", place.kind));
            }
        }
        types.push(name.to_owned());
    }
    Ok((distinct(hints), distinct(types)))
}

/// The type itself if there is one, and otherwise those with the nearest names.
fn nearest_types(ctx: &mut Context, job: &Job, Place { kind, name, .. }: &Place) -> Result<Vec<Hit>> {
    let provider = job.provider.name();
    let name = if name.starts_with(provider) { name.clone() } else { format!("{provider}_{name}") };
    let search = Search::new(name.replace('_', " ")).filter("edition", &*job.edition).filter("kind", &**kind);
    let mut index = ctx.index("index");
    let mut hits = index.search(search.clone().filter("name", &*name))?;
    if hits.is_empty() {
        hits = index.search(search.limit(CANDIDATES))?;
        hits.sort_by(|a, b| likeness(&name, name_of(b)).total_cmp(&likeness(&name, name_of(a))));
        hits.truncate(NEAR_NAMES);
    }
    Ok(hits)
}

/// Shared pairs of letters find a name with a word more or less, and edits find one with a word changed.
fn likeness(a: &str, b: &str) -> f64 {
    strsim::sorensen_dice(a, b) + strsim::normalized_levenshtein(a, b)
}

fn name_of(hit: &Hit) -> &str {
    hit.payload["name"].as_str().unwrap_or_default()
}

/// In the order of their first appearance.
pub fn distinct<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut kept = Vec::new();
    for item in items {
        if !kept.contains(&item) {
            kept.push(item);
        }
    }
    kept
}
