//! What a block takes, in words for a person or a model.

use std::collections::BTreeMap;

use super::{Entry, Form, Need, Table};

/// Nearly every resource has these, and nobody needs to be told of them.
const UNREMARKABLE: [&str; 3] = ["id", "tags_all", "timeouts"];

impl Table {
    /// A line for the block `key`, such as `resource.aws_vpc`, under the path `""`, and one for each block up to
    /// `depth` levels inside it, under its dotted path.
    pub fn outline(&self, key: &str, depth: usize) -> BTreeMap<String, String> {
        let mut lines = BTreeMap::new();
        let mut pending = vec![(Vec::new(), key.to_owned())];
        while let Some((path, key)) = pending.pop() {
            let Some(shape) = self.shape(&key) else { continue };
            let is_shown = |entry: &&Entry| entry.need == Need::Required || !UNREMARKABLE.contains(&&*entry.name);
            let shown: Vec<_> = shape.entries.iter().filter(is_shown).collect();
            for entry in shown.iter().filter(|_| path.len() < depth) {
                if let Form::Block(key) | Form::Either(key) = &entry.form {
                    pending.push(([&path[..], std::slice::from_ref(&entry.name)].concat(), key.clone()));
                }
            }
            lines.insert(path.join("."), line(&shown));
        }
        lines
    }
}

fn line(entries: &[&Entry]) -> String {
    let word = |entry: &&Entry| match entry.form {
        Form::Argument => entry.name.clone(),
        Form::Block(_) | Form::Either(_) => format!("{} {{}}", entry.name),
    };
    let part = |(verb, need)| {
        let words: Vec<_> = entries.iter().filter(|entry| entry.need == need).map(word).collect();
        (!words.is_empty()).then(|| format!("{verb} {}", words.join(", ")))
    };
    let parts: Vec<_> =
        [("requires", Need::Required), ("may have", Need::Optional)].into_iter().filter_map(part).collect();
    if parts.is_empty() { "takes no arguments".into() } else { parts.join("; ") }
}
