//! The generated side of the WIT contract.

wasmtime::component::bindgen!({
    path: "wit",
    world: "steps",
    imports: {
        "stepwell:step/context.call": async | trappable,
        "stepwell:step/context.collect": async | trappable,
        default: trappable,
    },
    exports: { default: async },
});

/// The contract's types.
pub mod wit {
    pub use super::exports::stepwell::step::handler::{Description, EventInfo, Output, Role, StepInfo, Trigger};
    pub use super::stepwell::step::context::{CallInfo, Change, WaitRequest};
    pub use super::stepwell::step::types::{Event, Failure};
}
