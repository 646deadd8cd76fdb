//! The templates and the Rust SDK are compiled in, so a file that is added to them must rebuild this crate.

fn main() {
    for folder in ["templates", "rust/src", "macros/src"] {
        println!("cargo::rerun-if-changed=../../guest-sdk/{folder}");
    }
}
