//! Firewall rules that open a sensitive port to every address.

use std::ops::RangeInclusive;

use stepwell_hcl::{Block, Body, Pos};

use super::values::{Values, nested};
use crate::findings::Findings;

type Ports = RangeInclusive<u16>;

const ALL_PORTS: Ports = 0..=u16::MAX;
pub(super) const WORLD: &[&str] = &["0.0.0.0/0", "::/0", "*", "Internet", "Any"];

const SERVICES: [(&str, &[(u16, &str)]); 2] = [
    (
        "open-admin-port",
        &[(22, "SSH"), (3389, "RDP"), (23, "Telnet"), (5985, "WinRM"), (5986, "WinRM"), (2375, "Docker")],
    ),
    (
        "open-database-port",
        &[
            (1433, "SQL Server"),
            (1521, "Oracle"),
            (3306, "MySQL"),
            (5432, "PostgreSQL"),
            (6379, "Redis"),
            (9200, "Elasticsearch"),
            (27017, "MongoDB"),
        ],
    ),
];

/// Where a rule names the whole internet as its source, and the ports that it lets in.
type Opening = (Pos, Vec<Ports>);

pub(super) fn check(block: &Block, values: &Values, findings: &mut Findings) {
    let body = &block.body;
    let each = |kind, rule: fn(&Body, &Values) -> Option<Opening>| -> Vec<_> {
        nested(body, kind).filter_map(|inner| rule(&inner, values)).collect()
    };
    let openings = match block.label(0) {
        "aws_security_group" | "aws_default_security_group" => each("ingress", aws),
        "aws_security_group_rule" if values.read(body, &["type"]) != ["ingress"] => return,
        "aws_security_group_rule" | "aws_vpc_security_group_ingress_rule" => Vec::from_iter(aws(body, values)),
        "azurerm_network_security_group" => each("security_rule", azure),
        "azurerm_network_security_rule" => Vec::from_iter(azure(body, values)),
        "google_compute_firewall" => Vec::from_iter(google(body, values)),
        _ => return,
    };
    for (pos, ranges) in openings {
        let is_open = |(port, _): &&(u16, &str)| ranges.iter().any(|range| range.contains(port));
        // A rule that opens everything needs one warning, not one for each service.
        let open = SERVICES.iter().find_map(|(rule, services)| Some((rule, services.iter().find(is_open)?)));
        if let Some((rule, (port, service))) = open {
            let what =
                if ranges.contains(&ALL_PORTS) { "every port".into() } else { format!("port {port} ({service})") };
            findings.warn(
                pos,
                rule,
                format!("{what} is open to the whole internet; allow only the addresses that need it"),
            );
        }
    }
}

fn aws(rule: &Body, values: &Values) -> Option<Opening> {
    let (pos, _) = values.find(rule, &["cidr_blocks", "ipv6_cidr_blocks", "cidr_ipv4", "cidr_ipv6"], WORLD)?;
    let protocol = ["protocol", "ip_protocol"];
    if values.find(rule, &protocol, &["-1", "all"]).is_some() {
        return Some((pos, vec![ALL_PORTS]));
    }
    values.find(rule, &protocol, &["tcp", "6"])?;
    let port = |name| values.read(rule, &[name]).first()?.parse().ok();
    Some((pos, vec![port("from_port")?..=port("to_port")?]))
}

fn azure(rule: &Body, values: &Values) -> Option<Opening> {
    values.find(rule, &["direction"], &["Inbound"])?;
    values.find(rule, &["access"], &["Allow"])?;
    values.find(rule, &["protocol"], &["Tcp", "*"])?;
    let (pos, _) = values.find(rule, &["source_address_prefix", "source_address_prefixes"], WORLD)?;
    Some((pos, ranges(&values.read(rule, &["destination_port_range", "destination_port_ranges"]))))
}

fn google(firewall: &Body, values: &Values) -> Option<Opening> {
    let (pos, _) = values.find(firewall, &["source_ranges"], WORLD)?;
    let allowed =
        nested(firewall, "allow").filter(|allow| values.find(allow, &["protocol"], &["tcp", "all"]).is_some());
    let ports = allowed.flat_map(|allow| match allow.value("ports") {
        Some(ports) => ranges(&values.literals(ports)),
        None => vec![ALL_PORTS],
    });
    values.find(firewall, &["direction"], &["EGRESS"]).is_none().then(|| (pos, ports.collect()))
}

/// Reads `22`, `20-25` and `*`.
fn ranges(texts: &[String]) -> Vec<Ports> {
    let range = |text: &String| {
        let (from, to) = text.split_once('-').unwrap_or((text, text));
        if text == "*" { Some(ALL_PORTS) } else { Some(from.parse().ok()?..=to.parse().ok()?) }
    };
    texts.iter().filter_map(range).collect()
}
