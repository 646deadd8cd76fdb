//! The SDKs are compiled in, so a file that is added to one must rebuild this crate.
//!
//! `embedded` has only links, which `cargo package` replaces with what they lead to.

fn main() {
    println!("cargo::rerun-if-changed=embedded");
}
