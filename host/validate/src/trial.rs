//! A check whose source and documents both come from someone who is not trusted, such as a model.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Map, Value};
use stepwell::text::excerpt;
use stepwell::{Cause, Component, Engine, Language, Limit, Limits};

use crate::select::slashed;
use crate::{Checks, Error, Failure, Input, Report};

const NAME: &str = "check";
const MOST_DOCUMENTS: usize = 1000;
/// Each finding repeats its path.
const PATH_BYTES: usize = 512;
const DEFAULTS: [(Limit, u64); 2] = [(Limit::RunTimeout, 60_000), (Limit::RunMemory, 64 << 20)];

/// Source to run as a check, with the documents to run it on. It touches no file, whatever they say.
///
/// Its JSON form is `{language, source, documents: [{path, text}], params?}`.
///
/// ```no_run
/// use stepwell::{Language, Limits};
/// use stepwell_validate::Trial;
///
/// # async fn example(engine: &stepwell::Engine) -> Result<(), stepwell_validate::Error> {
/// let source = "const validate = (doc) => (doc.data.port < 1024 ? 'use a higher port' : []);";
/// let trial = Trial::new(Language::JavaScript, source).document("web.yaml", "port: 80");
/// assert_eq!(trial.run(engine, &Limits::default()).await?.findings.len(), 1);
/// # Ok(())
/// # }
/// ```
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct Trial {
    /// That of the source.
    pub language: Language,
    source: String,
    documents: Vec<Sample>,
    params: Option<Map<String, Value>>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Sample {
    path: String,
    text: String,
}

impl Trial {
    /// A trial with no documents yet.
    pub fn new(language: Language, source: impl Into<String>) -> Self {
        Self { language, source: source.into(), documents: Vec::new(), params: None }
    }

    /// Adds one of at most 1,000 documents. Its path is only a name, which says its format.
    pub fn document(mut self, path: impl Into<String>, text: impl Into<String>) -> Self {
        self.documents.push(Sample { path: path.into(), text: text.into() });
        self
    }

    /// Sets the check's parameters.
    pub fn params(self, params: Map<String, Value>) -> Self {
        Self { params: Some(params), ..self }
    }

    /// The limits that a trial runs under: `given`, over the engine's. Unless that is given, `run_timeout` is at most
    /// 60 s, and `run_memory` 64 MiB.
    pub fn limits(engine: &Engine, given: &Limits) -> Limits {
        let lower =
            |limits: Limits, (limit, most): (Limit, u64)| limits.with(limit, most.min(engine.limits().get(limit)));
        DEFAULTS.into_iter().fold(Limits::default(), lower).overridden_by(given)
    }

    /// Runs it. `run_timeout` bounds all of the documents together, and dropping the future stops the check.
    ///
    /// Whatever is wrong with the source is a failure in the report, and so is being for none of the documents.
    pub async fn run(self, engine: &Engine, limits: &Limits) -> Result<Report, Error> {
        self.refuse_odd_documents()?;
        let (Self { language, source, documents, params }, limits) = (self, Self::limits(engine, limits));
        // With no interpreter it is not the source that is at fault.
        engine.setup(language).await?;
        let file = format!("{NAME}.{}", if language == Language::Python { "py" } else { "js" });
        let checks = Checks::builder().component(NAME, Component::from_script(language, file, source)).no_workflows();
        let checks = limits.iter().fold(checks, |checks, (limit, value)| checks.limit(limit, value));
        let checks = checks.params(params.unwrap_or_default()).load(engine).await?;
        let inputs = documents.into_iter().map(|Sample { path, text }| Input::named(path, text.into_bytes()));
        let time = Duration::from_millis(limits.get(Limit::RunTimeout));
        let mut report = checks.validate(inputs).allow_no_files().within(time).await?;
        if report.checked == 0 && report.failures.is_empty() {
            let reason =
                if report.unused.is_empty() { "no document is text" } else { "its `FILES` match no document's path" };
            let fault = stepwell::Failure::new(Cause::StepError, format!("it checked nothing: {reason}"));
            report.failures.push(Failure::new(&".".into(), &NAME.into(), &fault));
        }
        Ok(report)
    }

    fn refuse_odd_documents(&self) -> Result<(), Error> {
        let (count, mut seen) = (self.documents.len(), BTreeSet::new());
        if !(1..=MOST_DOCUMENTS).contains(&count) {
            return Err(Error::Documents(format!("there are {count} documents; give from 1 to {MOST_DOCUMENTS}")));
        }
        for Sample { path, .. } in &self.documents {
            let reason = match path.len() {
                1..=PATH_BYTES if seen.insert(slashed(path.as_ref())) => continue,
                1..=PATH_BYTES => "is that of two documents".into(),
                _ => format!("must have from 1 to {PATH_BYTES} bytes"),
            };
            return Err(Error::Documents(format!("the path {:?} {reason}", excerpt(path, 100))));
        }
        Ok(())
    }
}
