//! Globs over paths. Case does not matter, and `*` stops at a slash.

use globset::{GlobBuilder, GlobSet};

use crate::Error;

#[derive(Clone, Default)]
pub struct Patterns(GlobSet);

impl Patterns {
    /// Each matches the end of a path, or with a leading `/` or `./` all of it.
    pub fn of_files(patterns: &[String]) -> Result<Self, Error> {
        Self::new(patterns, &[""], true)
    }

    /// As [`Self::of_files`], but case matters, as it does to a mount.
    pub fn of_mount(patterns: &[String]) -> Result<Self, Error> {
        let whole = |pattern: &String| if pattern.ends_with('/') { format!("{pattern}**") } else { pattern.clone() };
        Self::new(&patterns.iter().map(whole).collect::<Vec<_>>(), &[""], false)
    }

    /// As [`Self::of_files`], and one that matches a folder matches all that is in it.
    pub fn of_trees(patterns: &[String]) -> Result<Self, Error> {
        let here = std::env::current_dir().unwrap_or_default();
        let relative = |pattern: &String| match std::path::Path::new(pattern).strip_prefix(&here) {
            Ok(inside) if pattern.starts_with('/') => format!("./{}", inside.display()),
            _ => pattern.clone(),
        };
        Self::new(&patterns.iter().map(relative).collect::<Vec<_>>(), &["", "/**"], true)
    }

    fn new(patterns: &[String], endings: &[&str], any_case: bool) -> Result<Self, Error> {
        let mut set = GlobSet::builder();
        for (pattern, ending) in patterns.iter().flat_map(|pattern| endings.iter().map(move |end| (pattern, end))) {
            let trimmed = pattern.trim_end_matches('/');
            let whole = match trimmed.strip_prefix("./").or(trimmed.strip_prefix('/')) {
                Some(anchored) => format!("{anchored}{ending}"),
                None => format!("**/{trimmed}{ending}"),
            };
            let glob = GlobBuilder::new(&whole).case_insensitive(any_case).literal_separator(true).build();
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
