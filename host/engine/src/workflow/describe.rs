//! Asks a component to describe itself, in the sandbox and with nothing but its settings.

use std::time::Duration;

use stepwell_core::graph::{Description, KindDescription, StepDescription};
use stepwell_core::text::excerpt;
use stepwell_sandbox::{Call, Halt, Host, Lease, Pending, Reply, wit};

use super::Plugin;
use crate::run::faults::{Explained, call_limits, explain};
use crate::script::{Compiled, Script};
use crate::{Engine, Failure, Limit, Limits, Name, Role, Trigger};

/// Keeps in `plugin` what an interpreter compiled. An error goes on from the component's name.
pub async fn describe(engine: &Engine, plugin: &mut Plugin, limits: &Limits) -> Result<Description, String> {
    let call_limits = call_limits(|limit| limits.get(limit), Duration::from_millis(limits.get(Limit::Timeout)));
    let (settings, script) = (plugin.settings.clone(), plugin.script.clone());
    let host = Box::new(Describing { settings, script, compiled: Compiled::default() });
    let call = Call { code: &plugin.code, mounts: [].into(), limits: call_limits, host };
    let outcome = engine.0.sandbox.describe(call).await;
    plugin.compiled = outcome.host.compiled;
    let reason = match outcome.result {
        Ok(Ok(description)) => return Ok(convert(description)),
        Ok(Err(failure)) => excerpt(&failure.message, 2000),
        Err(fault) => match explain(engine, &fault.kind, &outcome.logs, call_limits.memory) {
            Explained::Past(limit, did) => Failure::past(limit, limits.get(limit), format_args!("it {did}")).message,
            Explained::Other(_, did) => format!("it {did}"),
        },
    };
    // A script's author wrote no `describe`: what has failed is its syntax or its top level.
    let what = if plugin.script.is_some() { "cannot be loaded" } else { "could not describe itself" };
    Err(format!("{what}: {reason}"))
}

fn convert(wit::Description { steps, events, options }: wit::Description) -> Description {
    let names = |names: Vec<String>| names.into_iter().map(Name::from).collect();
    let step = |step: wit::StepInfo| StepDescription {
        name: step.name.into(),
        doc: step.doc,
        trigger: match step.trigger {
            wit::Trigger::Any(kinds) => Trigger::Any(names(kinds)),
            wit::Trigger::All(kinds) => Trigger::All(names(kinds)),
            wit::Trigger::Batch(kinds) => Trigger::Batch(names(kinds)),
        },
        emits: names(step.emits),
        fans_out: names(step.fans_out),
        awaits: names(step.awaits),
        options: step.options,
    };
    let kind = |event: wit::EventInfo| KindDescription {
        name: event.kind.into(),
        role: match event.role {
            wit::Role::Plain => Role::Plain,
            wit::Role::Start => Role::Start,
            wit::Role::Stop => Role::Stop,
            wit::Role::Request => Role::Request,
            wit::Role::Response => Role::Response,
        },
        options: event.options,
    };
    Description { steps: steps.into_iter().map(step).collect(), kinds: events.into_iter().map(kind).collect(), options }
}

/// A description must be the same every time, so the clock and the seed are fixed.
struct Describing {
    settings: String,
    script: Option<std::sync::Arc<Script>>,
    compiled: Compiled,
}

fn refused<T>() -> Reply<T> {
    let message = "`describe` may call only `settings` and `source`".into();
    Ok(Err(wit::Failure { kind: "denied".into(), message, retryable: false, details: None }))
}

impl Host for Describing {
    fn get(&mut self, _: Vec<String>) -> Reply<Option<String>> {
        refused()
    }

    fn update(&mut self, _: Vec<String>, _: wit::Change) -> Reply<()> {
        refused()
    }

    fn send(&mut self, _: wit::Event, _: Option<String>) -> Reply<()> {
        refused()
    }

    fn publish(&mut self, _: wit::Event) -> Reply<()> {
        refused()
    }

    fn collect(&mut self, _: Vec<String>, _: String) -> Pending<'_, Option<Vec<wit::Event>>> {
        Box::pin(async { refused() })
    }

    fn wait(&mut self, _: wit::WaitRequest) -> Reply<Option<wit::Event>> {
        refused()
    }

    fn call<'a>(&'a mut self, _: &'a mut Lease, _: String, _: String, _: String) -> Pending<'a, String> {
        Box::pin(async { refused() })
    }

    fn info(&mut self) -> Result<wit::CallInfo, Halt> {
        Err(Halt)
    }

    fn settings(&mut self) -> String {
        self.settings.clone()
    }

    fn script(&self) -> Option<(&str, &str)> {
        self.script.as_ref().map(|script| script.source())
    }

    fn add_compiled(&mut self, piece: &[u8]) {
        if self.script.is_some() {
            self.compiled.add(piece);
        }
    }

    fn clock(&mut self) -> Result<u64, Halt> {
        Ok(0)
    }

    fn seed(&mut self) -> Result<([u64; 4], usize), Halt> {
        Ok(([0; 4], 0))
    }

    fn saw_file(&mut self, _: &str, _: &str) -> Result<(), Halt> {
        Err(Halt)
    }

    fn is_retracing(&self) -> bool {
        false
    }
}
