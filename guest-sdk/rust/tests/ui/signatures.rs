use stepwell_sdk::prelude::*;

#[step]
async fn waits(_: StartEvent) {}

#[step]
fn nothing(_: &mut Context) {}

#[step]
fn borrows(_: &StartEvent) {}

#[step]
fn owns(_: Context, _: StartEvent) {}

fn main() {}
