//! An attempt's problems: what `terraform-check` finds, and what would let text pass it unchecked.

use std::collections::BTreeMap;

use stepwell_hcl::{Body, Pos};
use stepwell_sdk::prelude::*;
use terraform_rules::{Finding, Review, Severity, Verdict};

use crate::seed::KINDS;
use crate::{Place, Problem, Provider};

pub fn cut_off() -> Problem {
    own("cut-off", "the reply was cut off before its end; write less".into())
}

fn own(rule: &str, message: String) -> Problem {
    Problem { line: None, rule: rule.into(), message, is_warning: false, place: None }
}

/// Errors first.
pub fn problems(ctx: &mut Context, provider: Provider, code: &str) -> Result<Vec<Problem>> {
    let prefix = format!("{}_", provider.name());
    let no_resource =
        own("no-resource", format!("the reply has no `resource` block whose type begins with `{prefix}`"));
    // To be told of the syntax of a refusal or an apology helps nobody.
    if !code.lines().any(|line| line.trim_start().starts_with("resource")) {
        return Ok(vec![no_resource]);
    }
    let files = Some(BTreeMap::from([("main.tf".into(), code.into())]));
    let verdict: Verdict = ctx.workflow("check").run(Review { files })?;
    let body = stepwell_hcl::parse(code, Pos(0)).ok();
    let problem = |finding: Finding| {
        let end_of_line = code.split_inclusive('\n').take(finding.line).map(str::len).sum();
        let place = body.as_ref().and_then(|body| place_before(body, Pos(end_of_line)));
        problem(finding, place, provider)
    };
    let mut problems: Vec<_> = verdict.findings.into_iter().map(problem).collect();
    if let Some(body) = body {
        if !body.blocks_of("resource").any(|block| block.label(0).starts_with(&prefix)) {
            problems.push(no_resource);
        }
        if body.blocks_of("module").next().is_some() {
            problems.push(own("module", "a `module` block cannot be checked; write its resources out".into()));
        }
    }
    problems.sort_by_key(|problem| problem.is_warning);
    Ok(problems)
}

/// A note counts as an error, as does a limit of the check. Otherwise a type of no known provider would pass, and so
/// would anything at all under a constraint on the provider's version.
fn problem(finding: Finding, place: Option<Place>, provider: Provider) -> Problem {
    let Finding { line, rule, severity, mut message, provider: basis, .. } = finding;
    let has_no_schema = rule == "no-schema";
    if has_no_schema && let Some(place) = &place {
        message = format!("`{}` is not a type of the {} provider", place.name, provider.name());
    }
    Problem {
        line: Some(line),
        is_warning: severity == Severity::Warning && rule != "incomplete",
        place: place.filter(|_| has_no_schema || basis == Some(provider.source())),
        rule,
        message,
    }
}

/// The way down to the last argument or block that starts before `end`.
fn place_before(body: &Body, end: Pos) -> Option<Place> {
    let top = body.blocks.iter().rfind(|block| block.pos < end).filter(|block| KINDS.contains(&&*block.kind))?;
    let (mut body, mut path) = (&top.body, Vec::new());
    loop {
        let argument = body.attributes.iter().rfind(|argument| argument.pos < end);
        let block = body.blocks.iter().rfind(|block| block.pos < end);
        let Some(block) = block.filter(|block| argument.is_none_or(|argument| argument.pos < block.pos)) else {
            // It may be a block that was written as an argument.
            path.extend(argument.map(|argument| argument.name.clone()));
            return Some(Place { kind: top.kind.clone(), name: top.label(0).into(), path });
        };
        path.push(block.expanded_kind().to_owned());
        body = &block.body.blocks_of("content").next().filter(|_| block.kind == "dynamic").unwrap_or(block).body;
    }
}
