//! The SDKs are compiled in, so a file that is added to one must rebuild this crate.

fn main() {
    println!("cargo::rerun-if-changed=../../guest-sdk/python");
    println!("cargo::rerun-if-changed=../../guest-sdk/js");
}
