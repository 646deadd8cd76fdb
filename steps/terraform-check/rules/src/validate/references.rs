//! Checks that what the module's expressions refer to is declared.

use stepwell_hcl::{Block, Body, Expr, Kind, Pos};

use super::names::Names;
use super::providers::Providers;
use super::report::{Basis, MAY_BE_EMPTY, MAY_BE_UNUSED, Report, Rule};
use super::scope::{Bound, is_filled, walk};
use crate::module::Module;

struct Walker<'a, 'r> {
    names: &'a Names,
    report: &'r mut Report,
    bound: Bound<'a>,
}

pub(super) fn check<'a>(module: &'a Module, names: &'a Names, providers: &Providers, report: &mut Report) {
    let mut walker = Walker { names, report, bound: Bound::new() };
    for block in module.resources() {
        walker.bound = vec!["self"];
        walker.bound.extend(block.body.attribute("count").map(|_| "count"));
        walker.bound.extend(block.body.attribute("for_each").map(|_| "each"));
        walker.resource(&block.body);
    }
    for Block { kind, body, pos, .. } in &module.body.blocks {
        walker.bound = if matches!(kind.as_str(), "module" | "provider") { vec!["count", "each"] } else { Vec::new() };
        match kind.as_str() {
            "locals" => walker.body(body, &[], Basis::FIRM),
            "output" => walker.body(body, &["type"], Basis::FIRM),
            "module" => walker.body(body, &["providers"], Basis::FIRM),
            "provider" => walker.body(body, &[], Basis::FIRM.unless(providers.is_used(*pos), MAY_BE_UNUSED)),
            "variable" | "check" => {
                let rules = body.blocks_of("validation").chain(body.blocks_of("assert"));
                rules.for_each(|rule| walker.body(&rule.body, &[], Basis::FIRM));
            }
            _ => {}
        }
    }
}

impl<'a> Walker<'a, '_> {
    fn resource(&mut self, body: &'a Body) {
        self.arguments(body, &["provider"], Basis::FIRM);
        let provisioners = || body.blocks_of("provisioner");
        let connects = provisioners().any(|provisioner| provisioner.body.blocks_of("connection").next().is_none());
        for block in &body.blocks {
            match block.kind.as_str() {
                "lifecycle" => self.lifecycle(&block.body),
                "provisioner" => self.body(&block.body, &["when", "on_failure"], Basis::FIRM),
                "connection" => {
                    self.body(&block.body, &[], Basis::FIRM.unless(connects, "no provisioner relies on this block"));
                }
                _ => self.block(block, Basis::FIRM),
            }
        }
    }

    fn lifecycle(&mut self, body: &'a Body) {
        if let Some(enabled) = body.value("enabled") {
            self.expression(enabled, Basis::FIRM);
        }
        if let Some(triggers) = body.value("replace_triggered_by") {
            self.expression(triggers, Basis::FIRM.unless(false, "only a plan evaluates this"));
        }
        for condition in body.blocks_of("precondition").chain(body.blocks_of("postcondition")) {
            self.body(&condition.body, &[], Basis::FIRM);
        }
    }

    /// `keywords` are the arguments that take keywords or addresses in place of expressions.
    fn body(&mut self, body: &'a Body, keywords: &[&str], basis: Basis) {
        self.arguments(body, keywords, basis);
        body.blocks.iter().for_each(|block| self.block(block, basis));
    }

    fn arguments(&mut self, body: &'a Body, keywords: &[&str], basis: Basis) {
        for attribute in body.attributes.iter().filter(|attribute| !keywords.contains(&attribute.name.as_str())) {
            self.expression(&attribute.value, basis);
        }
    }

    fn block(&mut self, block: &'a Block, basis: Basis) {
        if block.kind != "dynamic" {
            return self.body(&block.body, &[], basis);
        }
        self.arguments(&block.body, &["iterator", "labels"], basis);
        self.bound.push(match block.body.value("iterator").map(|iterator| &iterator.kind) {
            Some(Kind::Reference(names)) => &names[0],
            Some(Kind::Text(name)) => name,
            _ => block.label(0),
        });
        let basis = basis.unless(block.body.value("for_each").is_some_and(is_filled), MAY_BE_EMPTY);
        block.body.blocks.iter().for_each(|content| self.body(&content.body, &[], basis));
        self.bound.pop();
    }

    fn expression(&mut self, expr: &'a Expr, basis: Basis) {
        walk(expr, &mut self.bound, &mut |found| match &found.kind {
            Kind::Reference(path) => resolve(path, found.pos, self.names, basis, self.report),
            Kind::BadTemplate(message) => self.report.add(found.pos, Rule::Syntax, basis, message),
            _ => {}
        });
    }
}

fn resolve(path: &[String], pos: Pos, names: &Names, basis: Basis, report: &mut Report) {
    let path = if path[0] == "resource" && path.len() > 1 { &path[1..] } else { path };
    let root = path[0].as_str();
    let length = if matches!(root, "data" | "ephemeral") { 3 } else { 2 };
    let message = match (root, path.get(..length)) {
        ("path" | "terraform" | "tofu", Some(_)) => return,
        ("count", _) => "`count` can be used only in a block that sets `count`".into(),
        ("each", _) => "`each` can be used only in a block that sets `for_each`".into(),
        ("self", _) => "`self` can be used only in a resource's provisioners, connections and postconditions".into(),
        (_, None) => format!("`{}` is not a whole reference; if it is text, put it in double quotes", path.join(".")),
        (_, Some(address)) => {
            let address = address.join(".");
            if names.contains(&address) {
                return;
            }
            // Prefer a name of the same type, then any that is near, which finds a forgotten `data.` or `vars.`.
            let prefix = format!("{}.", path[..length - 1].join("."));
            let mut hint = report.hint(&address, names.starting_with(&prefix));
            if hint.is_empty() {
                hint = report.hint(&address, names.starting_with(""));
            }
            format!("`{address}` is not declared in this module{hint}")
        }
    };
    report.add(pos, Rule::UndeclaredReference, basis, &message);
}
