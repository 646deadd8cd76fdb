use stepwell_sdk::check::*;

fn validate(_: &Document) -> Vec<Finding> {
    Vec::new()
}

export_check!(validate, patterns = ["*.yaml"]);

fn main() {}
