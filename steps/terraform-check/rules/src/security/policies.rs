//! AWS policies that allow every action, or that allow everyone.

use std::collections::BTreeSet;

use stepwell_hcl::{Attribute, Body, Expr, Kind, Pos, json_bodies};

use super::values::{Values, nested};
use crate::findings::Findings;
use crate::module::Module;

/// The policies that limit what others grant, in which allowing everything is the neutral setting.
const LIMITING: &[&str] = &["aws_organizations_policy", "aws_vpc_endpoint", "aws_vpc_endpoint_policy"];

/// What is wrong with one statement, and where.
type Fault = (Pos, &'static str, String);

pub(super) fn check(module: &Module, values: &Values, findings: &mut Findings) {
    let mut faults = Vec::new();
    let mut seen = BTreeSet::new();
    for block in module.resources() {
        match block.label(0) {
            "aws_iam_policy_document" => {
                faults.extend(nested(&block.body, "statement").flat_map(|body| block_statement(&body, values)));
            }
            name if name.starts_with("aws_") && !LIMITING.contains(&name) => {
                let inline: Vec<_> = nested(&block.body, "inline_policy").collect();
                let arguments = block.body.attributes.iter().chain(inline.iter().flat_map(|body| &body.attributes));
                let policies = arguments.filter(|set| set.name.ends_with("policy") || set.name == "access_policies");
                faults.extend(policies.flat_map(|policy| document(&policy.value, values, &mut seen)));
            }
            _ => {}
        }
    }
    faults.into_iter().for_each(|(pos, rule, message)| findings.warn(pos, rule, message));
}

/// Checks a policy given to `jsonencode`, or as JSON text, unless it is one of those `seen`.
fn document(policy: &Expr, values: &Values, seen: &mut BTreeSet<Pos>) -> Vec<Fault> {
    let statements = |document: &Expr| -> Vec<_> {
        let all = document.field("Statement").into_iter().flat_map(json_bodies);
        all.flat_map(|(_, statement)| json_statement(&statement, values)).collect()
    };
    let mut policy = values.resolve(policy);
    if let Kind::Call(name, arguments) = &policy.kind
        && let ("jsonencode", [argument]) = (name.as_str(), arguments.as_slice())
    {
        policy = values.resolve(argument);
    }
    let text: String = match &policy.kind {
        _ if !seen.insert(policy.pos) => return Vec::new(),
        Kind::Text(text) => text.clone(),
        // `null` is JSON both inside a string and in place of one.
        Kind::Template(parts) => parts.iter().map(|part| part.text().unwrap_or("null")).collect(),
        _ => return statements(policy),
    };
    let parsed = stepwell_hcl::parse_json(&format!(r#"{{"policy":{text}}}"#), Pos::default(), |_, _| None);
    let faults = parsed.ok().and_then(|body| body.value("policy").map(statements)).unwrap_or_default();
    faults.into_iter().map(|(_, rule, message)| (policy.pos, rule, message)).collect()
}

fn block_statement(statement: &Body, values: &Values) -> Option<Fault> {
    let principals: Vec<_> = nested(statement, "principals").collect();
    if statement.value("effect").is_some() {
        values.find(statement, &["effect"], &["Allow"])?;
    }
    if principals.is_empty() {
        return wildcard(statement.attribute("actions")?, values);
    }
    let (pos, _) = principals.iter().find_map(|principal| values.find(principal, &["identifiers"], &["*"]))?;
    nested(statement, "condition").next().is_none().then(|| public(pos))
}

fn json_statement(statement: &Body, values: &Values) -> Option<Fault> {
    values.find(statement, &["Effect"], &["Allow"])?;
    let Some(principal) = statement.attribute("Principal") else {
        return wildcard(statement.attribute("Action")?, values);
    };
    let who = values.literals(principal.value.field("AWS").unwrap_or(&principal.value));
    (who.iter().any(|name| name == "*") && statement.value("Condition").is_none()).then(|| public(principal.pos))
}

fn wildcard(actions: &Attribute, values: &Values) -> Option<Fault> {
    let action = values.literals(&actions.value).into_iter().find(|action| action == "*" || action.ends_with(":*"))?;
    Some((actions.pos, "wildcard-iam", format!("the policy allows `{action}`; list the actions that are needed")))
}

fn public(pos: Pos) -> Fault {
    (pos, "public-policy", "the policy allows everyone (`*`), with no condition; name the principals".into())
}
