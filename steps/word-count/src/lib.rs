//! Map and reduce: a list fans out, and a list joins.

use std::collections::BTreeMap;
use std::path::PathBuf;

use stepwell_sdk::prelude::*;

#[event(start)]
struct Count {
    /// How many words to report. Defaults to 5.
    top: Option<usize>,
}

#[event]
struct File {
    path: PathBuf,
}

#[event]
struct Counted {
    words: BTreeMap<String, u64>,
}

#[event(stop)]
struct Ranking {
    files: usize,
    top: Vec<(String, u64)>,
}

/// Gives one event for each file in the mount.
#[step(mounts("input"))]
fn list(ctx: &mut Context, count: Count) -> Result<Vec<File>> {
    ctx.set("top", count.top.unwrap_or(5))?;
    let (mut folders, mut files) = (vec![PathBuf::from("/input")], Vec::new());
    while let Some(folder) = folders.pop() {
        for entry in std::fs::read_dir(folder)? {
            let path = entry?.path();
            if path.is_dir() { folders.push(path) } else { files.push(File { path }) }
        }
    }
    Ok(files)
}

/// Counts the words of one file.
#[step(workers = 8)]
fn count(file: File) -> Result<Counted> {
    let mut words = BTreeMap::new();
    let text = String::from_utf8_lossy(&std::fs::read(file.path)?).to_lowercase();
    for word in text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()) {
        *words.entry(word.to_owned()).or_default() += 1;
    }
    Ok(Counted { words })
}

/// Adds the counts up, once every file is done.
#[step]
fn rank(ctx: &mut Context, all: Vec<Counted>) -> Result<Ranking> {
    let (files, mut totals) = (all.len(), BTreeMap::new());
    for (word, count) in all.into_iter().flat_map(|counted| counted.words) {
        *totals.entry(word).or_default() += count;
    }
    let mut top = Vec::from_iter(totals);
    top.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    top.truncate(ctx.get("top")?.unwrap_or_default());
    Ok(Ranking { files, top })
}

export_steps!(list, count, rank);
