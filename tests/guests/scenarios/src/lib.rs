//! The workflows of the conformance suite. The setting `workflow` picks one, so that the suite needs one component.
//!
//! Their steps are written with the SDK, as an author's are. They report to the test through the resource `probe`.

mod batches;
mod failures;
mod growth;
mod joins;
mod routing;
mod state;
mod stored;
mod waits;

use stepwell_sdk::prelude::*;
use stepwell_sdk::private::{Describer, Description, Guest, RawEvent, RawFailure, RawOutput};
use stepwell_sdk::serde::Serialize;

macro_rules! numbered {
    ($($kind:ident),+) => {$(
        #[event]
        pub struct $kind {
            pub n: u64,
        }
    )+};
}
use numbered;
numbered!(A, B, C, Item, Done);

#[event(request)]
pub struct Question {
    pub key: u64,
}

#[event(response)]
pub struct Reply {
    pub key: u64,
    pub text: String,
}

/// Tells the test, and gives how often it has been told that.
fn note(ctx: &mut Context, what: impl Serialize) -> Result<u64> {
    Ok(ctx.call("probe", "note", what)?)
}

/// Blocks until the test opens this gate.
fn gate(ctx: &mut Context, name: impl Serialize) -> Result<()> {
    Ok(ctx.call("probe", "gate", name)?)
}

/// Fans out as many items as the input's `n`.
#[step]
fn split(start: StartEvent) -> Result<Vec<Item>> {
    Ok((0..start.get("n")?).map(|n| Item { n }).collect())
}

#[step]
fn finish(item: Item) -> Done {
    Done { n: item.n }
}

#[step]
fn join(all: Vec<Done>) -> StopEvent {
    StopEvent::new(numbers(&all))
}

fn numbers(all: &[Done]) -> Vec<u64> {
    all.iter().map(|done| done.n).collect()
}

struct Workflow {
    name: &'static str,
    describe: fn(&mut Describer) -> Result<(), Failure>,
    run: fn(&str, Vec<RawEvent>) -> Result<RawOutput, RawFailure>,
}

/// A table of workflows, each as `export_steps!` would make it.
macro_rules! workflows {
    ($($name:literal => [$($step:ty),+ $(; state = $state:ty)?],)+) => {
        pub const WORKFLOWS: &[crate::Workflow] = &[$(crate::Workflow {
            name: $name,
            describe: |describer| {
                $(describer.step::<$step>()?;)+
                $(describer.state::<$state>();)?
                Ok(())
            },
            run: |step, events| {
                use stepwell_sdk::private::{Step, call, unknown_step};
                $(if step == <$step>::NAME {
                    return call::<$step>(events);
                })+
                Err(unknown_step(step))
            },
        }),+];
    };
}
use workflows;

fn chosen() -> &'static Workflow {
    let settings: Value = stepwell_sdk::serde_json::from_str(&stepwell_sdk::private::settings()).unwrap();
    let tables = [
        batches::WORKFLOWS,
        failures::WORKFLOWS,
        growth::WORKFLOWS,
        joins::WORKFLOWS,
        routing::WORKFLOWS,
        state::WORKFLOWS,
        stored::WORKFLOWS,
        waits::WORKFLOWS,
    ];
    tables.into_iter().flatten().find(|workflow| settings["workflow"] == workflow.name).expect("no such workflow")
}

/// Public, so that its steps count as used where nothing exports them.
pub struct Component;

impl Guest for Component {
    fn describe() -> Result<Description, RawFailure> {
        let mut describer = Describer::new("");
        (chosen().describe)(&mut describer)?;
        Ok(describer.finish())
    }

    fn run(step: String, events: Vec<RawEvent>) -> Result<RawOutput, RawFailure> {
        (chosen().run)(&step, events)
    }
}

#[cfg(target_arch = "wasm32")]
stepwell_sdk::private::self_export!(Component with_types_in stepwell_sdk::private);
