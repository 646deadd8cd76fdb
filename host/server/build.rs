//! The page is compiled in, so a file that is added to it must rebuild this crate.

fn main() {
    println!("cargo::rerun-if-changed=page");
}
