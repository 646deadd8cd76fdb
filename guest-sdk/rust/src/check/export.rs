//! Turns a check's functions into a component.

use serde::Deserialize;
use serde_json::json;

use super::{Document, Finding};
use crate::bindings::exports::stepwell::step::handler::{EventInfo, Role, StepInfo, Trigger};
use crate::context::{from_json, to_json};
use crate::private::{Description, RawEvent, RawFailure, RawOutput, Result, unknown_step};
use crate::{Error, Failure};

const STEP: &str = "validate";
const TAKES: &str = "Documents";
const EMITS: &str = "Findings";

/// Exports a [check](crate::check) as this crate's component. Use it once, and not with `export_steps!`.
///
/// | Argument | Is |
/// |---|---|
/// | `validate` | a function of each `&Document`. It may be left out if there is `all` |
/// | `all = validate_all` | a function of all of them together, as `&[Document]` |
/// | `files = ["*.yaml", …]` | patterns for the files that it is for. Defaults to those of every data format |
#[macro_export]
macro_rules! export_check {
    (@parse [$($field:tt)*] files = [$($pattern:expr),* $(,)?] $(, $($rest:tt)*)?) => {
        $crate::export_check!(@parse [$($field)* files: &[$($pattern),*],] $($($rest)*)?);
    };
    (@parse [$($field:tt)*] all = $function:path $(, $($rest:tt)*)?) => {
        $crate::export_check!(@parse [$($field)* all: $crate::export_check!(@call $function),] $($($rest)*)?);
    };
    (@parse [$($field:tt)*] $function:path $(, $($rest:tt)*)?) => {
        $crate::export_check!(@parse [$($field)* each: $crate::export_check!(@call $function),] $($($rest)*)?);
    };
    (@parse [$($field:tt)*]) => {
        const _: () = {
            use $crate::private::{Description, RawEvent, RawFailure, RawOutput};

            const STEPWELL_CHECK: $crate::private::Check = $crate::private::Check {
                $($field)*
                ..$crate::private::Check::new(::core::env!("CARGO_PKG_DESCRIPTION"))
            };
            ::core::assert!(
                STEPWELL_CHECK.each.is_some() || STEPWELL_CHECK.all.is_some(),
                "a check needs a function: `export_check!(validate)` or `export_check!(all = validate_all)`",
            );

            struct Component;

            impl $crate::private::Guest for Component {
                fn describe() -> ::core::result::Result<Description, RawFailure> {
                    ::core::result::Result::Ok(STEPWELL_CHECK.describe())
                }

                fn run(
                    step: ::std::string::String,
                    events: ::std::vec::Vec<RawEvent>,
                ) -> ::core::result::Result<RawOutput, RawFailure> {
                    STEPWELL_CHECK.run(&step, &events)
                }
            }

            // The export names are not symbols that a native linker accepts.
            #[cfg(target_arch = "wasm32")]
            $crate::private::self_export!(Component with_types_in $crate::private);
            #[cfg(not(target_arch = "wasm32"))]
            let _ = <Component as $crate::private::Guest>::run;
        };
    };
    (@parse [$($field:tt)*] $($rest:tt)+) => {
        ::core::compile_error!("expected `export_check!(validate, files = [\"*.yaml\"], all = validate_all)`");
    };
    (@call $function:path) => {
        ::core::option::Option::Some(|given| {
            use $crate::private::Infallibly as _;
            $crate::private::Returned($function(given)).findings()
        })
    };
    ($($argument:tt)*) => {
        $crate::export_check!(@parse [] $($argument)*);
    };
}

type Function<T> = fn(&T) -> Result<Vec<Finding>>;

pub struct Check {
    pub doc: &'static str,
    pub files: &'static [&'static str],
    pub each: Option<Function<Document>>,
    pub all: Option<Function<[Document]>>,
}

#[derive(Deserialize)]
struct Documents {
    doc: Option<Document>,
    docs: Option<Vec<Document>>,
}

impl Check {
    pub const fn new(doc: &'static str) -> Self {
        Self { doc, files: &[], each: None, all: None }
    }

    pub fn describe(&self) -> Description {
        let step = StepInfo {
            name: STEP.into(),
            doc: String::new(),
            trigger: Trigger::Any(vec![TAKES.into()]),
            emits: vec![EMITS.into()],
            fans_out: Vec::new(),
            awaits: Vec::new(),
            options: "{}".into(),
        };
        // They have no schemas, which would be checked for every document.
        let event = |kind: &str, role| EventInfo { kind: kind.into(), role, options: "{}".into() };
        let check = json!({ "files": self.files, "each": self.each.is_some(), "all": self.all.is_some() });
        Description {
            steps: vec![step],
            events: vec![event(TAKES, Role::Start), event(EMITS, Role::Stop)],
            options: json!({ "doc": self.doc, "check": check }).to_string(),
        }
    }

    pub fn run(&self, step: &str, events: &[RawEvent]) -> std::result::Result<RawOutput, RawFailure> {
        let (STEP, [event]) = (step, events) else { return Err(unknown_step(step)) };
        let refuse = |message| Failure::new("bad-value", message).permanent();
        let findings = match from_json(format_args!("the event `{TAKES}`"), &event.payload)? {
            Documents { docs: Some(docs), .. } => {
                self.all.ok_or_else(|| refuse("this check has no `validate_all` to give `docs` to"))?(&docs)
            }
            Documents { doc: Some(doc), .. } => {
                self.each.ok_or_else(|| refuse("this check has no `validate` to give `doc` to"))?(&doc)
            }
            _ => Err(refuse("a check takes `doc` or `docs`")),
        }?;
        let payload = format!(r#"{{"findings":{}}}"#, to_json("the findings", &findings)?);
        Ok(RawOutput::One(RawEvent { kind: EMITS.into(), payload }))
    }
}

/// What a check's function gave.
///
/// A `Result` is an `IntoIterator` too, and as one it would turn an error into a pass. So it has the inherent method,
/// which is chosen before the trait's.
pub struct Returned<T>(pub T);

impl<T, E> Returned<std::result::Result<T, E>> {
    pub fn findings(self) -> Result<Vec<Finding>>
    where
        T: IntoIterator<Item: Into<Finding>>,
        E: Into<Error>,
    {
        Infallibly::findings(Returned(self.0.map_err(|error| *error.into().0)?))
    }
}

pub trait Infallibly<T> {
    fn findings(self) -> Result<Vec<Finding>>
    where
        T: IntoIterator<Item: Into<Finding>>;
}

impl<T> Infallibly<T> for Returned<T> {
    fn findings(self) -> Result<Vec<Finding>>
    where
        T: IntoIterator<Item: Into<Finding>>,
    {
        Ok(self.0.into_iter().map(Into::into).collect())
    }
}
