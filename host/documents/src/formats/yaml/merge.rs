//! Merge keys. Unlike an alias, `<<` copies entries, so its work has a limit of its own.

use super::events::Open;
use crate::Bounds;
use crate::error::{Fault, Parsed, syntax};
use crate::scalars::Scalar;
use crate::tree::{Node, Origin, Tree, Value};

/// What copying an entry costs, besides the bytes of its key.
const ENTRY: u64 = 16;

/// The work that a file may still spend on keys that it does not write out.
pub(super) struct Allowance(u64);

impl Allowance {
    /// About a million entries for a small file, or fewer if so many could never be within `bounds`.
    pub fn new(text: &str, bounds: Bounds) -> Self {
        Self(bounds.size.saturating_mul(8).min(32 << 20) + 4 * text.len() as u64)
    }

    pub fn bytes(&self) -> u64 {
        self.0
    }

    pub fn spend(&mut self, key: Scalar) -> Parsed<()> {
        self.0 = self.0.checked_sub(ENTRY + key.length() as u64).ok_or(Fault::TooLarge)?;
        Ok(())
    }
}

/// Merges a map, or a list of maps. The target's own keys win, then those of a later `<<`, then those of an earlier map.
pub(super) fn merge(
    tree: &mut Tree,
    target: &mut Open,
    at: usize,
    from: Value,
    allowance: &mut Allowance,
) -> Parsed<()> {
    let mut sources = match from {
        Value::List(list) => tree.members(list).map(|id| tree[id].value).collect(),
        _ => vec![from],
    };
    let overriding = std::mem::replace(&mut target.has_merged, true);
    if overriding {
        sources.reverse();
    }
    for source in sources {
        let Value::Map(source) = source else {
            return syntax(at, "`<<` merges a mapping or a list of mappings; for an ordinary key, put it in quotes");
        };
        allowance.spend(Scalar::default())?;
        let mut next = source.first;
        for _ in 0..source.length {
            let node = Node { origin: Origin::Merge, ..tree[next] };
            next = node.next;
            allowance.spend(node.key)?;
            match tree.find(target.value, node.key) {
                None => _ = tree.push(&mut target.value, node),
                Some(id) if overriding && tree[id].origin == Origin::Merge => tree.set(&mut target.value, node),
                Some(_) => {}
            }
        }
    }
    Ok(())
}
