//! The files of one module, and the way from a position back to a line.

use std::collections::BTreeMap;

use stepwell_hcl::Pos;

pub(crate) const LOCK_FILE: &str = ".terraform.lock.hcl";

/// A module's text is parsed up to this size, at which the densest tree still fits the manifest's memory limit.
pub(crate) const MAX_MODULE_BYTES: usize = 4 << 20;

/// The text of a module's files.
#[derive(Debug)]
pub struct Sources {
    dir: String,
    files: Vec<File>,
}

#[derive(Debug)]
pub(crate) struct File {
    pub name: String,
    pub text: String,
    /// The files' ranges of positions follow each other and do not touch.
    pub start: Pos,
}

impl Sources {
    /// Takes `(name, text)` pairs for the folder `dir`, and keeps the files that OpenTofu would read.
    pub fn new(dir: impl Into<String>, files: impl IntoIterator<Item = (String, String)>) -> Self {
        let mut texts: BTreeMap<_, _> = files.into_iter().collect();
        let names = wanted(texts.keys().cloned().collect());
        texts.retain(|name, _| names.binary_search(name).is_ok());
        let mut next = 0;
        let files = texts.into_iter().map(|(name, mut text)| {
            if text.starts_with('\u{feff}') {
                text.remove(0);
            }
            let start = Pos(next);
            next += text.len() + 1;
            File { name, text, start }
        });
        Self { dir: dir.into(), files: files.collect() }
    }

    pub(crate) fn dir(&self) -> &str {
        &self.dir
    }

    pub(crate) fn files(&self) -> &[File] {
        &self.files
    }

    pub(crate) fn file_at(&self, pos: Pos) -> &File {
        &self.files[self.files.partition_point(|file| file.start <= pos) - 1]
    }

    pub(crate) fn path_at(&self, pos: Pos) -> String {
        join(&self.dir, &self.file_at(pos).name)
    }

    /// Gives a function from positions, which must come in order, to lines and columns. It passes over the text once.
    pub(crate) fn locator(&self) -> impl FnMut(Pos) -> (usize, usize) {
        let (mut reached, mut line, mut column) = (Pos(0), 1, 1);
        move |pos| {
            let file = self.file_at(pos);
            if reached < file.start {
                (reached, line, column) = (file.start, 1, 1);
            }
            for &byte in &file.text.as_bytes()[reached.0 - file.start.0..pos.0 - file.start.0] {
                match byte {
                    b'\n' => (line, column) = (line + 1, 1),
                    b'\r' | 0x80..0xC0 => {}
                    _ => column += 1,
                }
            }
            reached = pos;
            (line, column)
        }
    }
}

impl File {
    pub fn is_override(&self) -> bool {
        split(&self.name).is_some_and(|(stem, _)| stem == "override" || stem.ends_with("_override"))
    }
}

/// Of a folder's sorted file names, those that belong to its module. `a.tofu` hides `a.tf`.
pub(crate) fn wanted(names: Vec<String>) -> Vec<String> {
    let hidden = |stem: &str, extension: &str| {
        extension.strip_prefix(".tf").is_some_and(|json| names.binary_search(&format!("{stem}.tofu{json}")).is_ok())
    };
    let keep = |name: &&String| *name == LOCK_FILE || split(name).is_some_and(|(stem, end)| !hidden(stem, end));
    names.iter().filter(keep).cloned().collect()
}

/// The stem and extension of a configuration file's name.
pub(crate) fn split(name: &str) -> Option<(&str, &'static str)> {
    let mut extensions = [".tf", ".tofu", ".tf.json", ".tofu.json"].into_iter();
    extensions.find_map(|extension| Some((name.strip_suffix(extension)?, extension))).filter(|_| !name.starts_with('.'))
}

pub(crate) fn join(dir: &str, name: &str) -> String {
    if dir.is_empty() { name.into() } else { format!("{dir}/{name}") }
}
