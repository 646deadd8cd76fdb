//! Spans and metrics, as a collector and Prometheus get them.

mod collector;
mod exporting;
mod metrics;
mod spans;

use insta::assert_snapshot;
use serde_json::json;
use stepwell_tests::{Reply, ScriptedLlm, root};

use self::collector::{Collector, attributes};
use super::*;

const ENDPOINT: &str = "OTEL_EXPORTER_OTLP_ENDPOINT";
const KEY: &str = "a-key-that-no-collector-may-see";
/// A busy machine must not lose a span to the 3 s that the last export has by default.
const PATIENT: (&str, &str) = ("OTEL_BSP_EXPORT_TIMEOUT", "120000");
/// The smallest run: three calls.
const RUN: &str = "run . --ephemeral --set lanes=[[]]";

/// `tests/guests/family`, with `probe` as that resource's table.
fn family(probe: &Value) -> Desk {
    let (desk, path) = (Desk::new(), root().join("tests/guests/family/family.py"));
    let manifest = json!({
        "name": "family",
        "components": { "steps": { "path": path, "resources": ["child", "probe"] } },
        "resources": { "child": { "kind": "workflow", "path": "." }, "probe": probe },
    });
    desk.write("stepwell.toml", toml::to_string(&manifest).unwrap());
    desk
}

fn with_model(replies: impl IntoIterator<Item = Reply>) -> (Desk, ScriptedLlm) {
    let llm = tokio::runtime::Runtime::new().unwrap().block_on(ScriptedLlm::replying(replies));
    let mut table = llm.table();
    table["key"] = KEY.into();
    (family(&table), llm)
}

fn chat(prompt: &str) -> Value {
    json!(["chat", { "messages": [{ "role": "user", "content": prompt }], "temperature": 1, "max_tokens": 50 }])
}

impl Desk {
    /// `variables` go before the command, as in a shell.
    fn traced(&self, url: &str, variables: &str, arguments: &str) -> Said {
        let mut command = self.command(&format!("{ENDPOINT}={url} {variables} stepwell {arguments}"));
        command.envs([PATIENT]).output().unwrap().into()
    }
}
