//! What stands behind a `Context` in a component: the WIT's imports.

use crate::bindings::stepwell::step::context::{self, CallInfo, Change, WaitRequest};
use crate::private::{RawEvent, RawFailure};

pub(crate) struct Host;

macro_rules! imports {
    ($($name:ident($($parameter:ident: $type:ty),*) -> $output:ty;)+) => {$(
        pub fn $name(&self, $($parameter: $type),*) -> $output {
            context::$name($($parameter),*)
        }
    )+};
}

impl Host {
    pub fn new() -> Self {
        Self
    }

    imports! {
        get(path: &[String]) -> Result<Option<String>, RawFailure>;
        update(path: &[String], change: &Change) -> Result<(), RawFailure>;
        send(event: &RawEvent, step: Option<&str>) -> Result<(), RawFailure>;
        publish(event: &RawEvent) -> Result<(), RawFailure>;
        collect(kinds: &[String], buffer: &str) -> Result<Option<Vec<RawEvent>>, RawFailure>;
        wait(request: &WaitRequest) -> Result<Option<RawEvent>, RawFailure>;
        call(resource: &str, method: &str, arguments: &str) -> Result<String, RawFailure>;
        info() -> CallInfo;
        settings() -> String;
    }
}
