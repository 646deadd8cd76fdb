//! The SDKs are compiled in, so a file that is added to one must rebuild this crate.

fn main() {
    for folder in ["python/stepwell", "python/interpreter", "js/stepwell", "js/interpreter"] {
        println!("cargo::rerun-if-changed=../../guest-sdk/{folder}");
    }
}
