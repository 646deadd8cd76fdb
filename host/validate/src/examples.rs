//! Tries checks on examples that must pass and must fail, because a check that never fires looks like a pass.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;
use stepwell::Name;
use stepwell::text::list;
use stepwell_documents::Text;

use crate::check::Check;
use crate::comments::comments;
use crate::pass::PARSE;
use crate::{Checks, Error, Input, Report};

const EXTENSION: &str = "test";
const PASS: &str = "pass";
const FAIL: &str = "fail";

/// What came of one example.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Example {
    /// The check's name.
    pub check: Name,
    /// The example: a file, or a folder of files that are checked together.
    pub path: PathBuf,
    /// How the check departed from what the example expects, if it did.
    pub fault: Option<String>,
    /// What the check gave.
    pub report: Report,
}

/// Whether `path` is a check's folder of examples, which are wrong on purpose.
pub(crate) fn is_folder(path: &Path) -> bool {
    let has_check = || ["py", "js", "mjs", "cjs", "wasm", ""].iter().any(|own| path.with_extension(own).exists());
    path.extension().is_some_and(|extension| extension == EXTENSION) && has_check()
}

impl Checks {
    /// Tries each check on the entries of `pass/` and `fail/`, in `folder` or else in `NAME.test` beside the check.
    ///
    /// One that passes gives no finding. One that fails gives some, with each rule that its `stepwell-expect` comments name.
    pub async fn test(&self, folder: Option<&Path>) -> Result<Vec<Example>, Error> {
        let mut tried = Vec::new();
        for failure in &*self.broken {
            let (check, path, fault) =
                (failure.check.clone(), (*failure.path).into(), Some("it cannot be loaded".into()));
            tried.push(Example {
                check,
                path,
                fault,
                report: Report { failures: vec![failure.clone()], ..Report::default() },
            });
        }
        for check in &*self.loaded {
            let own = check.path.as_deref().unwrap_or(Path::new(&*check.name)).with_extension(EXTENSION);
            let folder = folder.unwrap_or(&own);
            let (passing, failing) = (entries(&folder.join(PASS))?, entries(&folder.join(FAIL))?);
            for (kind, examples) in [(PASS, passing), (FAIL, failing)] {
                if examples.is_empty() {
                    let (path, fault) = (folder.join(kind), Some(format!("there is no example that must {kind}")));
                    tried.push(Example { check: check.name.clone(), path, fault, report: Report::default() });
                }
                for path in examples {
                    tried.push(self.try_example(check, path, kind).await?);
                }
            }
        }
        Ok(tried)
    }

    async fn try_example(&self, check: &Arc<Check>, path: PathBuf, kind: &str) -> Result<Example, Error> {
        let alone = Self { loaded: [check.clone()].into(), broken: [].into(), ..self.clone() };
        let report = alone.validate([Input::path(&path)]).allow_no_files().await?;
        let found: BTreeSet<_> = report.findings.iter().map(|finding| finding.rule.clone()).collect();
        let missing: Vec<_> = expected(&path).into_iter().filter(|rule| !found.contains(rule)).collect();
        let fault = match kind {
            _ if !report.failures.is_empty() => Some("the check did not finish".into()),
            _ if report.checked == 0 => Some(
                "the check is not for this path. Make the example a folder, with a path inside that the check names"
                    .into(),
            ),
            _ if report.findings.iter().any(|finding| &*finding.check == PARSE) => Some("it does not parse".into()),
            PASS => (!found.is_empty()).then(|| format!("it must pass, but has {}", list(&found))),
            _ if !missing.is_empty() => Some(format!("it must have {}, but has {}", list(missing), list(&found))),
            _ => found.is_empty().then(|| "it must fail, but has no finding".into()),
        };
        Ok(Example { check: check.name.clone(), path, fault, report })
    }
}

fn entries(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let mut paths = match folder.read_dir().and_then(|all| all.map(|entry| Ok(entry?.path())).collect()) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Vec::new(),
        paths => paths.map_err(|error| Error::path(folder, error))?,
    };
    paths.retain(|path: &PathBuf| ![".DS_Store", ".gitkeep", "Thumbs.db"].iter().any(|litter| path.ends_with(litter)));
    paths.sort();
    Ok(paths)
}

/// The rules that an example's comments name.
fn expected(example: &Path) -> BTreeSet<String> {
    let files = ignore::WalkBuilder::new(example).standard_filters(false).build().flatten();
    let files = files.filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
    let texts = files.filter_map(|file| Input::path(file.path()).bytes(&Default::default()).ok());
    let mut rules = BTreeSet::new();
    for text in texts.map(|bytes| Text::decode(&bytes)) {
        let named: Vec<_> = comments(text.as_str(), "expect").filter(|comment| !comment.rules.is_empty()).collect();
        // No check has such a rule, so a mistyped comment fails its example.
        let is_mistyped = named.len() < text.as_str().matches("stepwell-expect").count();
        rules.extend(is_mistyped.then(|| "stepwell-expect: RULE".into()));
        rules.extend(named.into_iter().flat_map(|comment| comment.rules).map(String::from));
    }
    rules
}
