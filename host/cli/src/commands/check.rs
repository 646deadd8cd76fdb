//! `stepwell check`

use std::fmt::Write;

use anyhow::Result;
use clap::Args;
use stepwell::{Name, Outline, StateAccess, StepError, StepOutline, Trigger};

use crate::Exit;
use crate::context::{Context, Keep};
use crate::flags::WorkflowArgs;
use crate::terminal::{Format, print_json, print_text};

#[derive(Args)]
pub struct CheckArgs {
    #[command(flatten)]
    pub workflow: WorkflowArgs,
    /// Also reach each resource: this connects to servers, and starts those that are commands
    #[arg(long)]
    pub resources: bool,
}

pub async fn check(args: CheckArgs, context: &Context) -> Result<Exit> {
    let workflow = context.load(&args.workflow, Keep::Nothing).await?.workflow;
    workflow.check_resources()?;
    let probes = if args.resources { workflow.probe_resources().await } else { Default::default() };
    let said =
        |probe: &Result<String, StepError>| probe.clone().unwrap_or_else(|error| format!("cannot be reached: {error}"));
    match context.format {
        Format::Json => {
            let mut outline = serde_json::to_value(workflow.outline())?;
            for (name, probe) in &probes {
                outline["resources"][name] = serde_json::json!({ "reached": probe.is_ok(), "message": said(probe) });
            }
            print_json(&outline)?;
        }
        Format::Text => {
            let lines =
                probes.iter().map(|(name, probe)| format!("\nresource {name}: {}", said(probe).replace('\n', "\n  ")));
            print_text(&(describe(&workflow.outline())? + &lines.collect::<String>()))?;
        }
    }
    Ok(if probes.values().all(Result::is_ok) { Exit::Success } else { Exit::Refused })
}

fn describe(Outline { name, start, stop, components, steps, .. }: &Outline) -> Result<String> {
    let mut text = format!("{name} has no faults. It starts with {start} and ends with {stop}.\n");
    for component in components {
        writeln!(text, "\ncomponent {}\n  sha256     {}", component.name, component.sha256)?;
        let state = match component.state {
            StateAccess::None => "none",
            StateAccess::Read => "read",
            StateAccess::Write => "read and write",
        };
        writeln!(text, "  state      {state}")?;
        for (name, folder) in &component.mounts {
            writeln!(text, "  mount      /{name} is {}, read-only", folder.display())?;
        }
        for name in &component.resources {
            writeln!(text, "  resource   {name}")?;
        }
        for step in steps.iter().filter(|step| step.component == component.name) {
            writeln!(text, "  step       {}", signature(step))?;
        }
    }
    Ok(text)
}

fn signature(step: &StepOutline) -> String {
    let choice = |kinds: &[Name]| kinds.join(" | ");
    let takes = match &step.trigger {
        Trigger::Any(kinds) => choice(kinds),
        Trigger::All(kinds) => kinds.join(", "),
        Trigger::Batch(kinds) => format!("[{}]", choice(kinds)),
    };
    let batch = (!step.fans_out.is_empty()).then(|| format!("[{}]", choice(&step.fans_out)).into());
    let gives: Vec<Name> = step.emits.iter().cloned().chain(batch).collect();
    let gives = if gives.is_empty() { "nothing".into() } else { choice(&gives) };
    let waits = if step.awaits.is_empty() { String::new() } else { format!(", waits for {}", choice(&step.awaits)) };
    format!("{}({takes}) -> {gives}{waits}", step.name)
}
