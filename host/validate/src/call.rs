//! One call of a check, as a run of its own.

use serde::Serialize;
use serde_json::value::RawValue;
use stepwell::{Cause, Failure, Json, Report, Run, Workflow};
use stepwell_documents::{Document, Format};

use crate::task::Task;

/// A document as a check gets it.
#[derive(Serialize)]
pub struct Doc<'a> {
    path: &'a str,
    index: usize,
    format: Format,
    text: &'a str,
    data: Option<&'a RawValue>,
    #[serde(skip)]
    is_wide: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Docs<'a> {
    Doc(Doc<'a>),
    Docs(Vec<Doc<'a>>),
}

#[derive(Serialize)]
struct Documents<'a> {
    /// First, so that JavaScript can see that it needs `BigInt` before it parses the rest.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    wide: bool,
    #[serde(flatten)]
    docs: Docs<'a>,
}

impl<'a> Doc<'a> {
    pub fn new(path: &'a str, index: usize, format: Format, document: Document<'a>) -> Self {
        let format = if format == Format::Jsonc { Format::Json } else { format };
        Self {
            path,
            index,
            format,
            text: document.text(),
            data: document.data(),
            is_wide: document.has_wide_integers(),
        }
    }
}

pub async fn call(task: &Task, check: &Workflow, docs: Docs<'_>) -> Result<Json, Box<Failure>> {
    let wide = match &docs {
        Docs::Doc(doc) => doc.is_wide,
        Docs::Docs(docs) => docs.iter().any(|doc| doc.is_wide),
    };
    let start = check.start(Documents { wide, docs });
    let mut unfinished = CancelOnDrop(None);
    let report = unfinished.0.insert(start.await.map_err(refused)?).paused().await.map_err(refused)?;
    task.count(&report);
    if let Some(run) = unfinished.0.take().filter(|_| report.result.is_none()) {
        run.cancel().await.map_err(refused)?;
    }
    result(report)
}

/// A run goes on whether or not anyone holds it, but a validation that is dropped must stop.
struct CancelOnDrop(Option<Run>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        if let Some(run) = self.0.take()
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            runtime.spawn(async move { run.cancel().await.ok() });
        }
    }
}

pub fn result(report: Report) -> Result<Json, Box<Failure>> {
    let waited = || Failure::new(Cause::Stalled, "it waits for an answer or a timer, which a check may not");
    report.result.ok_or_else(|| report.failure.unwrap_or_else(waited))
}

pub fn refused(error: stepwell::Error) -> Box<Failure> {
    let cause = if matches!(error, stepwell::Error::Host(_)) { Cause::Host } else { Cause::StepError };
    Failure::new(cause, error.to_string())
}
