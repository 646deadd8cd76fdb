use stepwell_sdk::prelude::*;

#[step(worker = 2)]
fn unknown(_: StartEvent) {}

#[step(workers = 0)]
fn none(_: StartEvent) {}

#[step(workers = 1, workers = 2)]
fn twice(_: StartEvent) {}

#[step(retry = 3)]
fn flat(_: StartEvent) {}

#[step(retry(delay = "soon"))]
fn vague(_: StartEvent) {}

export_steps!(unknown, none, twice, flat, vague);

fn main() {}
