//! Keeps an index in step with a folder of documents.

use std::path::{Path, PathBuf};

use ignore::WalkBuilder;
use serde::Serialize;
use serde_json::{Value, json};
use stepwell::{Json, Lent, ResourceCall, StepError};

use super::document::{Document, hash};
use super::methods::{Holding, Load, MOST_DOCUMENTS};
use super::{aside, chunks, paths};

/// A folder of documents, and the files that it had when it was listed.
///
/// ```no_run
/// use stepwell::{Engine, Manifest};
/// use stepwell_resources::index::Folder;
///
/// # async fn example() -> Result<(), Box<dyn std::error::Error>> {
/// let engine = stepwell_resources::add_kinds(Engine::builder()).build()?;
/// let index = engine.resource(&Manifest::open("my-workflow")?, "docs")?;
/// let loaded = Folder::list("handbook").await?.load(&index, || {}).await?;
/// println!("{} of {} chunks were new", loaded.written, loaded.chunks);
/// # Ok(())
/// # }
/// ```
#[derive(Debug)]
pub struct Folder {
    root: PathBuf,
    files: Vec<PathBuf>,
}

/// What came of loading a folder.
#[derive(Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Loaded {
    /// How many files were read as text.
    pub files: usize,
    /// How many chunks they have.
    pub chunks: usize,
    /// How many of those were new or had changed.
    pub written: usize,
    /// How many chunks of an earlier load were removed.
    pub removed: usize,
    /// The files that were left out.
    pub skipped: Vec<Skipped>,
}

/// A file that was left out.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Skipped {
    /// From the folder's name on.
    pub path: String,
    /// Why.
    pub reason: &'static str,
}

/// Why a folder was not loaded to its end. What was written stays, and loading again goes on from there.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LoadError {
    /// A file or a folder cannot be read.
    #[error("cannot read {}: {}", .0.display(), .1)]
    Read(PathBuf, std::io::Error),
    /// The index, or its embedder, failed.
    #[error("{}", .0.message)]
    Index(StepError),
}

impl Folder {
    /// Lists the files, less links and those that are hidden or that a `.gitignore` or `.ignore` names.
    pub async fn list(folder: impl Into<PathBuf>) -> Result<Self, LoadError> {
        let folder = folder.into();
        aside(move || {
            let root = paths::real(&folder);
            let files = root.read_dir().and_then(|_| walk(&root).map_err(std::io::Error::other));
            Ok(Self { root, files: files.map_err(|error| LoadError::Read(folder, error))? })
        })
        .await
    }

    /// The folder as if it had no files, so that loading it removes its chunks. It need not exist.
    pub fn emptied(folder: impl AsRef<Path>) -> Self {
        Self { root: paths::real(folder.as_ref()), files: vec![] }
    }

    /// How many files were listed.
    pub fn files(&self) -> usize {
        self.files.len()
    }

    /// Writes the chunks that are new or changed, and removes this folder's others. Calls `on_file` after each file.
    pub async fn load(&self, index: &Lent, mut on_file: impl FnMut() + Send) -> Result<Loaded, LoadError> {
        let holding = call(index, "loaded", json!(self.root.to_string_lossy())).await?.parse();
        let misfit = |_| LoadError::Index(StepError::permanent("bad-reply", "the resource is not an index"));
        let Holding { key, mut digests, batch: most } = holding.map_err(misfit)?;
        // Two folders may have one name.
        let mark = hash(&key).simple().to_string()[..12].to_owned();
        let (mut loaded, mut batch) = (Loaded::default(), Load { key, documents: vec![] });
        for file in &self.files {
            let (path, own) = (paths::way(self.root.parent().unwrap_or(&self.root), file), file.clone());
            match aside(move || chunks::read(&own)).await.map_err(|error| LoadError::Read(file.clone(), error))? {
                Err(reason) => loaded.skipped.push(Skipped { path, reason }),
                Ok(chunks) => {
                    (loaded.files, loaded.chunks) = (loaded.files + 1, loaded.chunks + chunks.len());
                    for (number, chunks::Chunk { text, line }) in chunks.into_iter().enumerate() {
                        let payload = json!({ "chunk": number, "line": line, "path": path }).as_object().cloned();
                        let document = Document { id: format!("{path}#{number}@{mark}"), text, payload };
                        if digests.remove(&document.id).is_none_or(|digest| digest != document.digest()) {
                            batch.documents.push(document);
                        }
                        if batch.documents.len() == most {
                            loaded.written += write(index, &mut batch).await?;
                        }
                    }
                }
            }
            on_file();
        }
        // Even with nothing new, this finds out whether the embedder has changed.
        if loaded.chunks > 0 {
            loaded.written += write(index, &mut batch).await?;
        }
        for ids in Vec::from_iter(digests.keys()).chunks(MOST_DOCUMENTS) {
            call(index, "delete", json!({ "ids": ids })).await?;
        }
        Ok(Loaded { removed: digests.len(), ..loaded })
    }
}

async fn write(index: &Lent, batch: &mut Load) -> Result<usize, LoadError> {
    call(index, "load", json!(batch)).await?;
    Ok(std::mem::take(&mut batch.documents).len())
}

async fn call(index: &Lent, method: &str, arguments: Value) -> Result<Json, LoadError> {
    index.call(ResourceCall::new(method, arguments)).await.map_err(LoadError::Index)
}

fn walk(root: &Path) -> Result<Vec<PathBuf>, ignore::Error> {
    let is_in_repository = root.ancestors().any(|folder| folder.join(".git").exists());
    let mut walk = WalkBuilder::new(root);
    // Only what is in the repository decides, so that each machine loads the same files.
    walk.git_global(false).git_exclude(false).parents(is_in_repository).require_git(is_in_repository);
    // A `!` line of an ignore file would otherwise bring a hidden file back.
    walk.filter_entry(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let entries = walk.sort_by_file_name(Ord::cmp).build().collect::<Result<Vec<_>, _>>()?;
    let files = entries.into_iter().filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
    Ok(files.map(ignore::DirEntry::into_path).collect())
}
