//! What an expression refers to, and what little can be told of its value.

use std::collections::{BTreeMap, BTreeSet};

use stepwell_hcl::{Expr, Kind};

use crate::module::Module;

/// The names that `for` expressions and `dynamic` blocks have bound around an expression.
pub(super) type Bound<'a> = Vec<&'a str>;

/// Visits the references in `expr` that do not start with a bound name, and its bad templates.
pub(super) fn walk<'a>(expr: &'a Expr, bound: &mut Bound<'a>, visit: &mut impl FnMut(&'a Expr)) {
    match &expr.kind {
        Kind::Reference(names) if bound.contains(&names[0].as_str()) => {}
        Kind::Reference(_) | Kind::BadTemplate(_) => visit(expr),
        Kind::For(each) => {
            walk(&each.collection, bound, visit);
            bound.extend(each.names.iter().map(String::as_str));
            each.scoped.iter().for_each(|inner| walk(inner, bound, visit));
            bound.truncate(bound.len() - each.names.len());
        }
        // The second argument is a type, whose keywords look like references.
        Kind::Call(name, arguments) if name == "convert" => {
            arguments.iter().take(1).for_each(|value| walk(value, bound, visit));
        }
        _ => expr.for_each_child(|inner| walk(inner, bound, visit)),
    }
}

/// Whether `expr` is written as something that is neither null nor empty.
pub(super) fn is_filled(expr: &Expr) -> bool {
    match &expr.kind {
        Kind::Bool(_) | Kind::Number(_) | Kind::Text(_) | Kind::Template(_) => true,
        Kind::Tuple(items) => !items.is_empty(),
        Kind::Object(items) => !items.is_empty(),
        Kind::Call(name, arguments) => name == "toset" && arguments.iter().all(is_filled),
        _ => false,
    }
}

/// The locals whose values `tofu validate` cannot know, because they come from variables, resources or modules.
///
/// It takes an unknown value to be set, and an unknown `for_each` to have an item. A known one it evaluates.
pub(super) struct Unknowns<'a> {
    locals: BTreeSet<&'a str>,
}

impl<'a> Unknowns<'a> {
    pub fn of(module: &'a Module) -> Self {
        let mut users = BTreeMap::<_, Vec<_>>::new();
        let mut pending = Vec::new();
        for local in module.locals() {
            inputs(&local.value, |input| match input {
                Some(other) => users.entry(other).or_default().push(local.name.as_str()),
                None => pending.push(local.name.as_str()),
            });
        }
        let mut locals = BTreeSet::new();
        while let Some(name) = pending.pop() {
            locals.insert(name);
            pending.extend(users.remove(name).unwrap_or_default());
        }
        Self { locals }
    }

    /// Whether `tofu validate` will treat `expr` as neither null nor empty.
    pub fn counts_as_filled(&self, expr: &Expr) -> bool {
        let mut filled = is_filled(expr);
        inputs(expr, |input| filled |= input.is_none_or(|local| self.locals.contains(local)));
        filled
    }
}

/// Visits the name of each local that `expr` uses, and `None` for each value from outside the module's text.
fn inputs<'a>(expr: &'a Expr, mut visit: impl FnMut(Option<&'a str>)) {
    walk(expr, &mut Bound::new(), &mut |found| {
        let Kind::Reference(names) = &found.kind else { return };
        match names[0].as_str() {
            "local" => visit(names.get(1).map(String::as_str)),
            "path" | "terraform" | "tofu" => {}
            _ => visit(None),
        }
    });
}
