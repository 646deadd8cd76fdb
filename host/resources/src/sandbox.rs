//! The kind `sandbox`: a step's source, run as a check on the step's documents.

use std::time::Duration;

use serde::Deserialize;
use stepwell::text::list;
use stepwell::{Engine, Json, Language, Limit, Limits, OpenError, Resource, ResourceCall, Site, StepError};
use stepwell_validate::{Error, Trial};

/// What the first call may take to build and compile an interpreter.
const FIRST_BUILD: Duration = Duration::from_secs(10 * 60);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Table {
    #[serde(default)]
    limits: Limits,
    languages: Option<Vec<Language>>,
}

pub struct Sandbox {
    engine: Engine,
    limits: Limits,
    languages: Vec<Language>,
}

pub fn open(Table { limits, languages }: Table, site: &mut Site) -> Result<Sandbox, OpenError> {
    if let Some((limit, _)) = limits.iter().find(|(limit, _)| limit.is_for_host()) {
        return Err(format!("`{limit}` is a limit on the whole host, so it cannot be set here").into());
    }
    let languages = languages.unwrap_or(vec![Language::Python, Language::JavaScript]);
    if languages.is_empty() {
        return Err("`languages` is empty".into());
    }
    Ok(Sandbox { engine: site.engine().ephemeral(), limits, languages })
}

impl Resource for Sandbox {
    async fn call(&self, call: ResourceCall) -> Result<Json, StepError> {
        if call.method != "check" {
            return Err(call.unknown_method(["check"]));
        }
        let trial: Trial = call.parse()?;
        if !self.languages.contains(&trial.language) {
            let message = format!("`{}` is not among its `languages`: {}", trial.language, list(&self.languages));
            return Err(StepError::permanent("denied", message));
        }
        let mut report = trial.run(&self.engine, &self.limits).await.map_err(step_error)?;
        call.count_fuel(report.fuel);
        report.shorten_to(call.result_size);
        Ok(Json::new(&report).expect("a report is JSON"))
    }

    fn timeout(&self) -> Duration {
        let limit = Trial::limits(&self.engine, &self.limits).get(Limit::RunTimeout);
        // Once for loading the source, and once for its documents.
        FIRST_BUILD + 2 * Duration::from_millis(limit)
    }

    async fn probe(&self) -> Result<String, StepError> {
        for &language in &self.languages {
            Trial::new(language, "")
                .document("empty.json", "{}")
                .run(&self.engine, &self.limits)
                .await
                .map_err(step_error)?;
        }
        Ok(format!("ready for {}", list(&self.languages)))
    }
}

fn step_error(error: Error) -> StepError {
    match error {
        Error::Engine(error) => StepError::permanent("unavailable", error.to_string()),
        error => StepError::permanent("bad-arguments", error.to_string()),
    }
}
