//! Reads a block's settings however they are written: directly, through locals and defaults, or in `dynamic` blocks.

use std::borrow::Cow;
use std::collections::BTreeMap;

use stepwell_hcl::{Body, Expr, Kind, Pos, json_bodies};

use crate::module::Module;

/// How many references are followed in a row, which also ends a cycle.
const MAX_HOPS: usize = 16;

/// How many items of a list are judged, so that a long one that many resources share is not read whole for each.
const MAX_ITEMS: usize = 256;

pub(super) struct Values<'a> {
    /// The locals, and the variables' defaults, by the two parts of a reference.
    named: BTreeMap<(&'a str, &'a str), &'a Expr>,
}

impl<'a> Values<'a> {
    pub fn of(module: &'a Module) -> Self {
        let variables = module.body.blocks_of("variable");
        let defaults = variables.filter_map(|block| Some((("var", block.label(0)), block.body.value("default")?)));
        let locals = module.locals().map(|local| (("local", local.name.as_str()), &local.value));
        Self { named: defaults.chain(locals).collect() }
    }

    pub fn resolve(&self, mut expr: &'a Expr) -> &'a Expr {
        for _ in 0..MAX_HOPS {
            let Kind::Reference(path) = &expr.kind else { break };
            let [root, name] = path.as_slice() else { break };
            let Some(value) = self.named.get(&(root, name)) else { break };
            expr = value;
        }
        expr
    }

    /// The literal values of a list, or the one value, as text: Terraform converts freely between `22` and `"22"`.
    pub fn literals(&self, expr: &Expr) -> Vec<String> {
        let literal = |item| match &self.resolve(item).kind {
            Kind::Text(text) => Some(text.clone()),
            Kind::Bool(value) => Some(value.to_string()),
            Kind::Number(value) => Some(value.to_string()),
            _ => None,
        };
        self.resolve(expr).items().iter().take(MAX_ITEMS).filter_map(literal).collect()
    }

    /// The literal values of the arguments `names`.
    pub fn read(&self, body: &Body, names: &[&str]) -> Vec<String> {
        names.iter().filter_map(|name| body.value(name)).flat_map(|value| self.literals(value)).collect()
    }

    /// The position of the first of the arguments `names` that has one of the values `wanted`, and that value.
    pub fn find(&self, body: &Body, names: &[&str], wanted: &[&str]) -> Option<(Pos, String)> {
        names.iter().filter_map(|name| body.attribute(name)).find_map(|attribute| {
            let is_wanted = |value: &String| wanted.iter().any(|wanted| wanted.eq_ignore_ascii_case(value));
            self.literals(&attribute.value).into_iter().find(is_wanted).map(|value| (attribute.pos, value))
        })
    }
}

/// The bodies of the blocks of one kind, whether plain, `dynamic`, or given as objects.
pub(super) fn nested<'b>(body: &'b Body, kind: &'b str) -> impl Iterator<Item = Cow<'b, Body>> {
    let dynamic = body.blocks_of("dynamic").filter(move |block| block.label(0) == kind);
    let blocks = body.blocks_of(kind).chain(dynamic.flat_map(|block| block.body.blocks_of("content")));
    let objects = body.value(kind).into_iter().flat_map(json_bodies);
    blocks.map(|block| Cow::Borrowed(&block.body)).chain(objects.map(|(_, body)| Cow::Owned(body)))
}
