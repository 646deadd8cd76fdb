use stepwell_sdk::prelude::*;

#[event(begin)]
struct UnknownOption {}

#[event(start, stop)]
struct TwoRoles {}

#[event(by_id)]
struct NotARequest {}

#[event]
struct Unnamed(u32);

#[event]
struct Generic<T> {
    value: T,
}

#[event]
enum Severity {
    Low,
}

fn main() {}
