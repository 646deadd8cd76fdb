//! Turns a list of steps into a component.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use crate::bindings::exports::stepwell::step::handler::{EventInfo, StepInfo};
use crate::event::Kind;
use crate::private::{Description, Inputs, RawEvent, RawFailure, RawOutput, Result, Wiring};
use crate::{Context, Failure};

/// Exports steps as this crate's component. Use it once.
///
/// `export_steps!(a, b; state = Tally)` also has the host check the run's state against `Tally` at each commit.
#[macro_export]
macro_rules! export_steps {
    ($($step:ty),+ $(,)? $(; state = $state:ty)?) => {
        const _: () = {
            use $crate::private::{Description, RawEvent, RawFailure, RawOutput, Step};

            struct Component;

            impl $crate::private::Guest for Component {
                fn describe() -> ::core::result::Result<Description, RawFailure> {
                    let mut describer = $crate::private::Describer::new(::core::env!("CARGO_PKG_DESCRIPTION"));
                    $(describer.step::<$step>()?;)+
                    $(describer.state::<$state>();)?
                    ::core::result::Result::Ok(describer.finish())
                }

                fn run(
                    step: ::std::string::String,
                    events: ::std::vec::Vec<RawEvent>,
                ) -> ::core::result::Result<RawOutput, RawFailure> {
                    $(if step == <$step as Step>::NAME {
                        return $crate::private::call::<$step>(events);
                    })+
                    ::core::result::Result::Err($crate::private::unknown_step(&step))
                }
            }

            // The export names are not symbols that a native linker accepts.
            #[cfg(target_arch = "wasm32")]
            $crate::private::self_export!(Component with_types_in $crate::private);
            #[cfg(not(target_arch = "wasm32"))]
            let _ = <Component as $crate::private::Guest>::run;
        };
    };
}

#[diagnostic::on_unimplemented(message = "`{Self}` is not a step", note = "put `#[step]` on its function")]
pub trait Step {
    const NAME: &'static str;
    const DOC: &'static str;
    const OPTIONS: &'static str;
    fn wire(wiring: &mut Wiring);
    /// The host cuts backtraces at this name.
    fn stepwell_enter_step(context: &mut Context, inputs: &mut Inputs) -> Result<RawOutput>;
}

/// Stands for a step that did not compile, so that its error is the only one.
pub struct Faulty;

impl Step for Faulty {
    const NAME: &'static str = "";
    const DOC: &'static str = "";
    const OPTIONS: &'static str = "";

    fn wire(_: &mut Wiring) {}

    fn stepwell_enter_step(_: &mut Context, _: &mut Inputs) -> Result<RawOutput> {
        unreachable!("its crate did not compile")
    }
}

pub fn call<S: Step>(events: Vec<RawEvent>) -> std::result::Result<RawOutput, RawFailure> {
    Ok(S::stepwell_enter_step(&mut Context::new(), &mut Inputs(events.into_iter()))?)
}

pub fn unknown_step(name: &str) -> RawFailure {
    Failure::new("unknown-step", format!("this component has no step `{name}`")).permanent().into()
}

pub struct Describer {
    steps: Vec<StepInfo>,
    events: BTreeMap<&'static str, EventInfo>,
    options: Map<String, Value>,
}

impl Describer {
    pub fn new(doc: &str) -> Self {
        Self { steps: Vec::new(), events: BTreeMap::new(), options: Map::from_iter([("doc".into(), doc.into())]) }
    }

    pub fn step<S: Step>(&mut self) -> Result<()> {
        let mut wiring = Wiring::default();
        S::wire(&mut wiring);
        let step = StepInfo {
            name: S::NAME.into(),
            doc: S::DOC.into(),
            trigger: (wiring.trigger)(self.names(&wiring.takes)?),
            emits: self.names(&wiring.emits)?,
            fans_out: self.names(&wiring.fans_out)?,
            awaits: self.names(&wiring.awaits)?,
            options: S::OPTIONS.into(),
        };
        self.steps.push(step);
        Ok(())
    }

    pub fn state<T: schemars::JsonSchema>(&mut self) {
        self.options.insert("state_schema".into(), schemars::schema_for!(T).into());
    }

    pub fn finish(self) -> Description {
        let options = Value::from(self.options).to_string();
        Description { steps: self.steps, events: self.events.into_values().collect(), options }
    }

    fn names(&mut self, kinds: &[Kind]) -> Result<Vec<String>> {
        for Kind { name, describe } in kinds {
            let info = describe();
            let known = self.events.entry(name).or_insert_with(|| info.clone());
            if (known.role, &known.options) != (info.role, &info.options) {
                let message = format!("two different types are both the event `{name}`; rename one");
                return Err(Failure::new("bad-description", message));
            }
        }
        Ok(kinds.iter().map(|kind| kind.name.into()).collect())
    }
}
