//! The tools, as the agent is told of them.

use std::collections::BTreeMap;

use rmcp::model::{JsonObject, Tool, ToolAnnotations, object};
use serde_json::{Value, json};
use stepwell::text::excerpt;
use stepwell::{Name, Outline, kinds};

use super::{Mcp, validate};
use crate::Catalog;

pub const VALIDATE: &str = "validate";
pub const OUTCOME: &str = "run_outcome";
pub const ANSWER: &str = "answer_run";

/// Models' APIs take 64 characters, and a number may be added.
const LONGEST_NAME: usize = 60;
const DESCRIPTION_BYTES: usize = 4000;

pub fn list(catalog: Option<&Catalog>, settings: &Mcp) -> Vec<Tool> {
    let workflows = catalog.into_iter().flat_map(|catalog| {
        names(catalog.names()).into_iter().filter_map(|(tool, name)| Some(workflow(tool, &catalog.get(name)?.outline)))
    });
    let mut tools: Vec<_> = workflows.collect();
    let has_runs = !tools.is_empty();
    tools.push(validate::tool());
    tools.extend(has_runs.then(outcome));
    tools.extend((has_runs && settings.agent_answers).then(answer));
    tools
}

/// Each workflow by its tool's name, which has only the characters that models' APIs take, and is no other tool's.
pub fn names<'a>(workflows: impl Iterator<Item = &'a str>) -> BTreeMap<String, &'a str> {
    let plain = |name: &str| -> String {
        name.chars().take(LONGEST_NAME).map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' }).collect()
    };
    let (mut workflows, mut tools) = (Vec::from_iter(workflows), BTreeMap::new());
    // One whose own name will do keeps it.
    workflows.sort_by_key(|name| plain(name) != *name);
    for name in workflows {
        let is_free = |tool: &String| !tools.contains_key(tool) && !["", VALIDATE, OUTCOME, ANSWER].contains(&&**tool);
        let numbered = (2..=u32::MAX).map(|number| format!("{}_{number}", plain(name)));
        let tool = [plain(name)].into_iter().chain(numbered).find(is_free);
        tools.extend(tool.map(|tool| (tool, name)));
    }
    tools
}

fn workflow(name: String, outline: &Outline) -> Tool {
    let input = schema(outline, &outline.start).unwrap_or_else(|| object(json!({ "type": "object" })));
    let docs = outline.components.iter().map(|component| &*component.doc);
    let docs = docs.chain(input.get("description").and_then(Value::as_str));
    let steps = outline.steps.iter().filter(|step| !step.doc.is_empty());
    let steps = steps.map(|step| format!("- {}: {}", step.name, step.doc.lines().next().unwrap_or_default()));
    let mut lines = vec![format!("Runs the workflow `{}`, and gives its result.", outline.name)];
    lines.extend(docs.filter(|doc| !doc.is_empty()).map(String::from).chain(steps));
    let mut tool = Tool::new(name, excerpt(&lines.join("\n"), DESCRIPTION_BYTES), input).with_title(&outline.name);
    // A plain stop's result is one of its fields, and can be anything.
    tool.output_schema = schema(outline, &outline.stop).filter(|_| &*outline.stop != kinds::STOP).map(Into::into);
    tool
}

/// Some clients drop a server's whole list for one schema that is not an object's, or has `true` as a property.
fn schema(outline: &Outline, kind: &Name) -> Option<JsonObject> {
    let mut schema = outline.kinds.get(kind)?.schema.as_ref()?.as_object()?.clone();
    schema.insert("type".into(), "object".into());
    for property in
        schema.get_mut("properties").and_then(Value::as_object_mut).into_iter().flat_map(|all| all.values_mut())
    {
        if let Value::Bool(allows) = *property {
            *property = if allows { json!({}) } else { json!({ "not": {} }) };
        }
    }
    Some(schema)
}

fn outcome() -> Tool {
    let description = "Gives the status of a run that a workflow's tool left waiting, with its result or failure once it \
        has ended. It waits up to 30 seconds for a run that is at work, and puts an open question to the person if it can.";
    let input = json!({
        "type": "object",
        "properties": { "run": { "type": "string", "description": "The run's id." } },
        "required": ["run"],
        "additionalProperties": false,
    });
    Tool::new(OUTCOME, description, object(input)).annotate(ToolAnnotations::new().destructive(false))
}

fn answer() -> Tool {
    let description = "Answers an open request of a waiting run, and gives the run's status as `run_outcome` does.";
    let input = json!({
        "type": "object",
        "properties": {
            "run": { "type": "string", "description": "The run's id." },
            "request": { "type": "string", "description": "The request's id, such as `q1`." },
            "kind": { "type": "string", "description": "One of the request's `answers`. Needed only if it has several." },
            "answer": { "type": "object", "description": "The answer's fields, by that kind's entry in the request's `schemas`." },
        },
        "required": ["run", "request", "answer"],
        "additionalProperties": false,
    });
    Tool::new(ANSWER, description, object(input))
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_workflow_gets_a_name_of_its_own_that_a_model_can_call() {
        let names = super::names(["a.b", "a_b", "validate", "word-count"].into_iter());
        let names: Vec<_> = names.iter().map(|(tool, workflow)| (&**tool, *workflow)).collect();
        assert_eq!(names, [("a_b", "a_b"), ("a_b_2", "a.b"), ("validate_2", "validate"), ("word-count", "word-count")]);
    }
}
