//! Globs over paths. Case does not matter, and `*` stops at a slash.

use globset::{GlobBuilder, GlobSet};

use crate::Error;

#[derive(Clone, Default)]
pub struct Patterns(GlobSet);

impl Patterns {
    /// Each matches the end of a path, or with a leading `/` or `./` all of it.
    pub fn of_files(patterns: &[String]) -> Result<Self, Error> {
        Self::new(patterns, &[""])
    }

    /// As [`Self::of_files`], and one that matches a folder matches all that is in it.
    pub fn of_trees(patterns: &[String]) -> Result<Self, Error> {
        Self::new(patterns, &["", "/**"])
    }

    fn new(patterns: &[String], endings: &[&str]) -> Result<Self, Error> {
        let mut set = GlobSet::builder();
        for (pattern, ending) in patterns.iter().flat_map(|pattern| endings.iter().map(move |end| (pattern, end))) {
            let trimmed = pattern.trim_end_matches('/');
            let whole = match trimmed.strip_prefix("./").or(trimmed.strip_prefix('/')) {
                Some(anchored) => format!("{anchored}{ending}"),
                None => format!("**/{trimmed}{ending}"),
            };
            let glob = GlobBuilder::new(&whole).case_insensitive(true).literal_separator(true).build();
            set.add(glob.map_err(|error| Error::Pattern(format!("the pattern `{pattern}` has {}", error.kind())))?);
        }
        set.build().map(Self).map_err(|error| Error::Pattern(format!("the patterns cannot be used: {}", error.kind())))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn matches(&self, path: impl AsRef<std::path::Path>) -> bool {
        self.0.is_match(path)
    }
}
