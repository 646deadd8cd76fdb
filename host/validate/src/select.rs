//! From the paths that were given to the files that may be checked.

use std::path::{Component, Path, PathBuf};

use ignore::WalkBuilder;
use stepwell::{Cause, Name};
use stepwell_documents::Format;

use crate::patterns::Patterns;
use crate::{Error, Failure, Input, examples, pass};

pub struct Filter {
    pub include: Patterns,
    pub exclude: Patterns,
    /// Files that belong to the validation itself.
    pub hidden: Vec<PathBuf>,
    pub format: Option<Format>,
}

pub struct Entry {
    /// What findings call it.
    pub shown: Name,
    /// With an absolute path, unless it is in memory.
    pub input: Input,
    pub format: Format,
    /// It was named or included, and not only found in a folder.
    pub is_wanted: bool,
    /// It is small and regular, so reading it does not hold up a thread.
    pub is_quick: bool,
    /// It is standard input or a pipe, so its name says nothing.
    pub is_unnamed: bool,
    /// Below the folder that was given.
    pub is_in_dot_folder: bool,
    /// How many parts of its path are above its repository.
    above: usize,
}

impl Entry {
    fn new(input: Input, shown: Name, size: u64, filter: &Filter) -> Self {
        let is_unnamed = input.path.is_none() || (size == PIPE && input.format() == Format::Text);
        let format =
            filter.format.unwrap_or_else(|| if size == PIPE && is_unnamed { Format::Yaml } else { input.format() });
        Self {
            shown,
            input,
            format,
            is_wanted: true,
            is_quick: size <= QUICK_BYTES,
            is_unnamed,
            is_in_dot_folder: false,
            above: 0,
        }
    }

    /// What a check's patterns are matched against, so that it makes no difference which folder is the current one.
    pub fn tail(&self) -> &Path {
        let mut parts = self.input.name().components();
        parts.by_ref().take(self.above).for_each(drop);
        parts.as_path()
    }
}

fn repository(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| folder.join(".git").exists())
}

fn depth(repository: Option<&Path>) -> usize {
    repository.map_or(0, |folder| folder.components().count())
}

#[derive(Default)]
pub struct Selection {
    /// Sorted by `shown`, each once.
    pub entries: Vec<Entry>,
    /// The folders that were given, as absolute paths.
    pub folders: Vec<PathBuf>,
    /// Links, and whatever else is not a regular file. A link could show a check a file from outside the folder.
    pub skipped: usize,
    pub failures: Vec<Failure>,
    pub here: PathBuf,
}

const QUICK_BYTES: u64 = 64 << 10;
/// The size of what is not a regular file.
const PIPE: u64 = u64::MAX;

impl Selection {
    pub fn of(inputs: Vec<Input>, mut filter: Filter) -> Result<Self, Error> {
        let mut selection = Self::default();
        if inputs.iter().any(|input| input.bytes.is_none()) {
            selection.here = Path::new(".").canonicalize().map_err(|error| Error::path(".", error))?;
        }
        filter.hidden = filter.hidden.iter().filter_map(|path| path.canonicalize().ok()).collect();
        for input in inputs {
            if let Some(bytes) = &input.bytes {
                let (size, shown) = (bytes.len() as u64, slashed(input.name()));
                selection.add(Entry::new(input, shown, size, &filter), &filter);
                continue;
            }
            let given = input.name();
            let info = given.metadata().map_err(|error| Error::path(given, error))?;
            let path = resolve(given, info.is_dir()).map_err(|error| Error::path(given, error))?;
            if info.is_dir() {
                selection.walk(path, &filter);
            } else if !filter.excludes(path.strip_prefix(&selection.here).unwrap_or(given)) {
                let size = if info.is_file() { info.len() } else { PIPE };
                let shown = if size == PIPE { slashed(given) } else { selection.show(&path) };
                let entry = Entry::new(Input::path(&path), shown, size, &filter);
                selection.add(Entry { above: depth(repository(&path)), ..entry }, &filter);
            }
        }
        selection.entries.sort_by(|a, b| (&a.shown, !a.is_wanted).cmp(&(&b.shown, !b.is_wanted)));
        selection.entries.dedup_by(|a, b| a.input.bytes.is_none() && a.input.path == b.input.path);
        selection.folders.sort();
        selection.folders.dedup_by(|inner, outer| inner.starts_with(outer));
        Ok(selection)
    }

    pub fn show(&self, path: &Path) -> Name {
        slashed(path.strip_prefix(&self.here).unwrap_or(path))
    }

    /// What globs are matched against. The folders above a root that is elsewhere are no part of it.
    fn relative<'a>(&self, path: &'a Path, root: &Path) -> &'a Path {
        relative(path, &self.here, root)
    }

    fn walk(&mut self, root: PathBuf, filter: &Filter) {
        let (exclude, here, top) = (filter.exclude.clone(), self.here.clone(), root.clone());
        let mut walk = WalkBuilder::new(&root);
        // Only what is in the repository decides, so that each machine checks the same files.
        let repository = repository(&root);
        walk.standard_filters(false).git_ignore(true).parents(repository.is_some()).require_git(repository.is_some());
        if repository.is_none() && root.starts_with(&self.here) {
            // With no repository, the current folder stands for one. It need not have the file.
            walk.current_dir(&self.here).add_ignore(self.here.join(".gitignore"));
        }
        walk.filter_entry(move |entry| {
            let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
            entry.file_name() != ".git"
                && !(is_folder && examples::is_folder(entry.path()))
                && !exclude.matches(relative(entry.path(), &here, &top))
        });
        for entry in walk.build() {
            match entry.and_then(|entry| Ok((entry.metadata()?, entry.into_path()))) {
                Ok((info, path)) if info.is_dir() || filter.excludes(self.relative(&path, &root)) => {}
                Ok((info, _)) if !info.is_file() => self.skipped += 1,
                Ok((info, path)) => {
                    let mut folders =
                        path.parent().and_then(|folder| folder.strip_prefix(&root).ok()).into_iter().flatten();
                    let is_in_dot_folder = folders.any(|name| name.as_encoded_bytes().starts_with(b"."));
                    let (is_wanted, above) = (!filter.include.is_empty(), depth(repository));
                    let entry = Entry::new(Input::path(&path), self.show(&path), info.len(), filter);
                    self.add(Entry { is_wanted, is_in_dot_folder, above, ..entry }, filter);
                }
                // Git passes over a line of a `.gitignore` that it cannot read, too.
                Err(error) if !error.is_io() => {}
                Err(error) => {
                    let fault = stepwell::Failure::new(Cause::Host, format!("not all of it can be read: {error}"));
                    self.failures.push(Failure::new(&self.show(&root), &pass::PARSE.into(), &fault));
                }
            }
        }
        self.folders.push(root);
    }

    fn add(&mut self, entry: Entry, filter: &Filter) {
        if !filter.hidden.iter().any(|hidden| hidden == entry.input.name()) {
            self.entries.push(entry);
        }
    }
}

impl Filter {
    fn excludes(&self, file: &Path) -> bool {
        self.exclude.matches(file) || !(self.include.is_empty() || self.include.matches(file))
    }
}

fn relative<'a>(path: &'a Path, here: &Path, root: &Path) -> &'a Path {
    path.strip_prefix(here).or_else(|_| path.strip_prefix(root.parent().unwrap_or(root))).unwrap_or(path)
}

/// An absolute path with no links in its folders. A file keeps its name, which says its format.
fn resolve(path: &Path, is_folder: bool) -> std::io::Result<PathBuf> {
    match path.file_name().filter(|_| !is_folder) {
        Some(name) => Ok(Path::new(".").join(path.with_file_name("")).canonicalize()?.join(name)),
        None => path.canonicalize(),
    }
}

pub fn slashed(path: &Path) -> Name {
    let path: PathBuf = path.components().filter(|part| *part != Component::CurDir).collect();
    let text = path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    if text.is_empty() { ".".into() } else { text.into() }
}
