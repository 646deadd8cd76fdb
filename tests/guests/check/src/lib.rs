//! A check in Rust. A document's `act` makes it misbehave.

use std::collections::BTreeSet;

use stepwell_sdk::check::*;

#[data]
struct Params {
    lowest: Option<u64>,
}

#[data]
struct Serial {
    serial: u128,
}

fn validate(doc: &Document) -> Result<Vec<Finding>> {
    match doc.data()["act"].as_str() {
        Some("fail") => Err("no good")?,
        Some("panic") => panic!("no good"),
        Some("serial") => return Ok(vec![Finding::new(doc.parse::<Serial>()?.serial)]),
        Some("echo") => {
            let message = format!("{} {} {} {}", doc.path, doc.index, doc.format, doc.text);
            return Ok(vec![Finding::new(message).severity(Severity::Note).line(2).column(3)]);
        }
        _ => {}
    }
    let lowest = doc.params::<Params>()?.lowest.unwrap_or(1024);
    let low = doc.data()["port"].as_u64().filter(|port| *port < lowest);
    let finding = |_| Finding::new(format_args!("use a port from {lowest}")).rule("privileged-port").at(["port"]);
    Ok(low.map(finding).into_iter().collect())
}

fn validate_all(docs: &[Document]) -> impl Iterator<Item = Finding> {
    let mut seen = BTreeSet::new();
    docs.iter()
        .filter(move |doc| doc.data()["port"].as_u64().is_some_and(|port| !seen.insert(port)))
        .map(|doc| Finding::new("this port is taken").rule("same-port").at(["port"]).document(doc))
}

export_check!(validate, files = ["*.json", "*.yaml"], all = validate_all);
