use stepwell_sdk::prelude::*;

struct Plain;

#[step]
fn takes(_: Plain) {}

#[step]
fn gives(_: StartEvent) -> Plain {
    Plain
}

fn main() {}
