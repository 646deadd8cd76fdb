//! The tool that runs an agent's own check.

use rmcp::model::{CallToolResult, Tool, ToolAnnotations, object};
use serde_json::json;
use stepwell_validate::Trial;

use super::call::Call;
use super::hub::{Fault, MOST_TRIALS};
use super::tools::VALIDATE;

/// More would only fill a model's context.
const REPORT_BYTES: u64 = 64 << 10;

pub fn tool() -> Tool {
    let document = json!({
        "type": "object",
        "properties": {
            "path": { "type": "string", "description": "Only a name, whose extension says the format. No file is read." },
            "text": { "type": "string" },
        },
        "required": ["path", "text"],
        "additionalProperties": false,
    });
    let input = json!({
        "type": "object",
        "properties": {
            "language": { "type": "string", "enum": ["python", "js"] },
            "source": { "type": "string", "description": "The check's source." },
            "documents": { "type": "array", "items": document, "minItems": 1, "maxItems": 1000 },
            "params": { "type": "object", "description": "The check's second argument." },
        },
        "required": ["language", "source", "documents"],
        "additionalProperties": false,
    });
    Tool::new(VALIDATE, include_str!("validate.txt").trim_end(), object(input))
        .annotate(ToolAnnotations::new().read_only(true).open_world(false))
}

impl Call<'_> {
    /// Findings are what was asked for. Only a check that did not finish is an error.
    pub async fn validate(&self, trial: Trial) -> Result<CallToolResult, Fault> {
        self.hub.admit()?;
        let busy = || Fault(format!("{MOST_TRIALS} checks are running, which is the most. Try again shortly"));
        let permit = self.hub.trials.clone().try_acquire_owned().map_err(|_| busy())?;
        let (engine, language) = (self.hub.engine.clone(), trial.language);
        // A build goes on when its call is cancelled, so it keeps the permit.
        let setup = tokio::spawn(async move { engine.setup(language).await.map(|_| permit) });
        let building = format!("building the {language} interpreter; this happens once");
        let _permit = self.progress.during(&building, setup).await??;
        let checking = trial.run(&self.hub.engine, &self.hub.settings.limits);
        let mut report = self.progress.during("checking", checking).await?;
        report.shorten_to(REPORT_BYTES);
        let result =
            if report.failures.is_empty() { CallToolResult::structured } else { CallToolResult::structured_error };
        Ok(result(json!(report)))
    }
}
