//! Checks a block's arguments and nested blocks against its shape.

use std::collections::BTreeSet;

use stepwell_hcl::{Attribute, Block, Body, Kind, Pos, json_bodies};

use super::report::{Basis, MAY_BE_EMPTY, Report, Rule};
use super::scope::{Unknowns, is_filled};
use crate::schema::{Entry, Form, Need, Shape, Table};

/// The names in a block that belong to the language, and that its shape therefore does not have.
#[derive(Clone, Copy)]
pub(super) struct Meta {
    pub arguments: &'static [&'static str],
    pub blocks: &'static [&'static str],
}

impl Meta {
    pub const NONE: Self = Self { arguments: &[], blocks: &[] };
}

/// The block being checked.
#[derive(Clone, Copy)]
pub(super) struct Subject<'a> {
    /// How messages name it.
    pub name: &'a str,
    pub pos: Pos,
    pub meta: Meta,
    pub basis: Basis<'a>,
    /// Whether the provider is sure to see its values, which it does not under a `for_each` that is unknown.
    pub values_seen: bool,
}

impl<'a> Subject<'a> {
    pub fn new(name: &'a str, pos: Pos, meta: Meta, basis: Basis<'a>) -> Self {
        Self { name, pos, meta, basis, values_seen: true }
    }
}

pub(super) struct Checker<'a> {
    pub table: &'a Table,
    pub unknowns: &'a Unknowns<'a>,
    pub report: &'a mut Report,
}

impl Checker<'_> {
    /// Checks `body` against the line `key` of the table. Without such a line, it may hold anything.
    pub fn check(&mut self, body: &Body, key: &str, subject: Subject) {
        let Some(shape) = self.table.shape(key) else { return };
        let mut present = BTreeSet::new();
        self.contents(body, &shape, subject, &mut present);
        for entry in &shape.entries {
            if entry.need == Need::Required && !present.contains(entry.name.as_str()) {
                let what = if matches!(entry.form, Form::Block(_)) { "block" } else { "argument" };
                let message = format!("{} requires the {what} `{}`", subject.name, entry.name);
                self.report.add(subject.pos, Rule::MissingArgument, subject.basis, &message);
            }
        }
    }

    fn contents<'b>(&mut self, body: &'b Body, shape: &Shape, subject: Subject, present: &mut BTreeSet<&'b str>) {
        for attribute in &body.attributes {
            if !subject.meta.arguments.contains(&attribute.name.as_str()) {
                present.insert(&attribute.name);
                self.argument(attribute, shape, subject);
            }
        }
        for block in &body.blocks {
            if !subject.meta.blocks.contains(&block.kind.as_str()) {
                present.insert(block.expanded_kind());
                self.block(block, shape, subject);
            } else if block.kind == "_" {
                // This block holds the provider's arguments whose names the language has taken.
                self.contents(&block.body, shape, Subject { meta: Meta::NONE, ..subject }, present);
            }
        }
    }

    fn argument(&mut self, attribute: &Attribute, shape: &Shape, subject: Subject) {
        let Attribute { pos, name, value, from_json } = attribute;
        match shape.entry(name) {
            None => {
                let hint = self.hint(name, settable(shape).chain(subject.meta.arguments.iter().copied()));
                let message = format!("{} has no argument `{name}`{hint}", subject.name);
                self.report.add(*pos, Rule::UnknownArgument, subject.basis, &message);
            }
            Some(Entry { need: Need::ReadOnly, .. }) if !matches!(value.kind, Kind::Null) => {
                let basis = subject.basis.unless(self.unknowns.counts_as_filled(value), "unless the value is null");
                self.read_only(name, *pos, Subject { basis, ..subject });
            }
            Some(Entry { form: Form::Block(key), .. }) if *from_json => {
                json_bodies(value).for_each(|(pos, body)| self.nested(&body, name, key, Subject { pos, ..subject }));
            }
            Some(Entry { form: Form::Block(_), .. }) => {
                let message = format!("`{name}` is a block of {}; write `{name} {{ … }}`, with no `=`", subject.name);
                self.report.add(*pos, Rule::UnknownArgument, subject.basis, &message);
            }
            Some(_) => {}
        }
    }

    fn block(&mut self, block: &Block, shape: &Shape, subject: Subject) {
        let name = block.expanded_kind();
        let message = match shape.entry(name) {
            Some(Entry { form: Form::Block(key) | Form::Either(key), .. }) => {
                let subject = Subject { pos: block.pos, ..subject };
                return match block.kind.as_str() {
                    "dynamic" => self.dynamic(block, key, subject),
                    _ => self.nested(&block.body, name, key, subject),
                };
            }
            Some(Entry { need: Need::ReadOnly, .. }) => return self.read_only(name, block.pos, subject),
            Some(_) => format!("`{name}` is an argument of {}; write `{name} = …`", subject.name),
            None => {
                let hint = self.hint(name, settable(shape).chain(subject.meta.blocks.iter().copied()));
                format!("{} has no block `{name}`{hint}", subject.name)
            }
        };
        self.report.add(block.pos, Rule::UnknownBlock, subject.basis, &message);
    }

    fn dynamic(&mut self, block: &Block, key: &str, subject: Subject) {
        let (Some(items), Some(content)) = (block.body.value("for_each"), block.body.blocks_of("content").next())
        else {
            let message = "a `dynamic` block requires `for_each` and a `content` block";
            return self.report.add(block.pos, Rule::MissingArgument, subject.basis, message);
        };
        let basis = subject.basis.unless(self.unknowns.counts_as_filled(items), MAY_BE_EMPTY);
        let values_seen = subject.values_seen && is_filled(items);
        self.nested(&content.body, block.label(0), key, Subject { pos: content.pos, basis, values_seen, ..subject });
    }

    fn nested(&mut self, body: &Body, kind: &str, key: &str, subject: Subject) {
        let name = format!("`{kind}` in {}", subject.name);
        self.check(body, key, Subject { name: &name, meta: Meta::NONE, ..subject });
    }

    /// With no name near to it, it may be one that a later version has, so this says which version lacks it.
    fn hint<'b>(&mut self, name: &str, candidates: impl Iterator<Item = &'b str>) -> String {
        match (self.report.hint(name, candidates), self.table.version()) {
            (hint, Some(version)) if hint.is_empty() => format!(" in version {version}"),
            (hint, _) => hint,
        }
    }

    fn read_only(&mut self, name: &str, pos: Pos, subject: Subject) {
        let message = format!("`{name}` of {} is set by the provider; remove it", subject.name);
        self.report.add(pos, Rule::ReadOnlyArgument, subject.basis.unless(subject.values_seen, MAY_BE_EMPTY), &message);
    }
}

fn settable(shape: &Shape) -> impl Iterator<Item = &str> {
    shape.entries.iter().filter(|entry| entry.need != Need::ReadOnly).map(|entry| entry.name.as_str())
}
