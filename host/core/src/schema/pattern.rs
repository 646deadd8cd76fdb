//! What matching a pattern can cost for each byte of text.
//!
//! The matcher never backtracks, but once its table of states overflows it steps every live position of the pattern
//! for every byte: `a[ab]{3000}c` has 3,000 of them.

use std::collections::HashSet;

use regex_automata::hybrid::dfa::DFA;
use regex_automata::nfa::thompson;
use regex_automata::{Anchored, Input};
use regex_syntax::hir::{Hir, HirKind, Look};

/// In bytes, compiled.
pub const LARGEST: usize = 1 << 20;
/// No pattern within [`LARGEST`] costs more.
pub const MOST_COST: u64 = POSITION * LARGEST as u64 / 8;

/// Costs are in readings of a byte, each under a nanosecond.
const TABLE_LOOKUP: u64 = 3;
const POSITION: u64 = 16;
/// Half of the matcher's own table.
const TABLE_SIZE: usize = 1 << 20;
/// Transitions tried, times the size of a state.
const MOST_EXPLORING: usize = 4 << 20;

pub fn cost(pattern: &str) -> u64 {
    let translated = jsonschema_regex::to_standard_regex(pattern).ok();
    match translated.and_then(|pattern| regex_syntax::parse(&pattern).ok()) {
        Some(pattern) if fill_table(&pattern).is_some() => TABLE_LOOKUP,
        Some(pattern) => positions(&pattern).saturating_mul(POSITION).min(MOST_COST),
        None => MOST_COST,
    }
}

fn positions(pattern: &Hir) -> u64 {
    let sum = |parts: &[Hir]| parts.iter().map(positions).fold(0, u64::saturating_add);
    match pattern.kind() {
        HirKind::Empty | HirKind::Class(_) | HirKind::Look(_) => 1,
        HirKind::Literal(literal) => literal.0.len() as u64,
        HirKind::Capture(group) => positions(&group.sub).saturating_add(1),
        HirKind::Concat(parts) | HirKind::Alternation(parts) => sum(parts),
        HirKind::Repetition(repeat) => {
            let copies = repeat.max.unwrap_or(repeat.min).max(1);
            let choices = repeat.max.map_or(1, |max| max - repeat.min);
            positions(&repeat.sub).saturating_mul(copies.into()).saturating_add(choices.into())
        }
    }
}

/// Succeeds if no text can overflow the table. A pattern with no `^` may be matched backwards, by other tables.
fn fill_table(pattern: &Hir) -> Option<()> {
    if !pattern.properties().look_set_prefix().contains(Look::Start) {
        return None;
    }
    let limit = thompson::Config::new().nfa_size_limit(Some(LARGEST));
    let nfa = thompson::Compiler::new().configure(limit).build_from_hir(pattern).ok()?;
    let never_cleared = DFA::config().cache_capacity(TABLE_SIZE).minimum_cache_clear_count(Some(0));
    let dfa = DFA::builder().configure(never_cleared).build_from_nfa(nfa).ok()?;
    let (mut table, row) = (dfa.create_cache(), 4 << dfa.byte_classes().stride2());
    let empty = table.memory_usage();
    let start = dfa.start_state_forward(&mut table, &Input::new("").anchored(Anchored::Yes)).ok()?;
    let (mut seen, mut open) = (HashSet::from([start]), vec![start]);
    let (mut work, mut largest) = (0, table.memory_usage().saturating_sub(empty + row));
    while let Some(state) = open.pop() {
        for byte in dfa.byte_classes().representatives(..).filter_map(|unit| unit.as_u8()) {
            let before = table.memory_usage();
            let next = dfa.next_state(&mut table, state, byte).ok()?;
            largest = largest.max(table.memory_usage().saturating_sub(before + row));
            work += largest;
            if work > MOST_EXPLORING {
                return None;
            }
            open.extend(seen.insert(next).then_some(next));
        }
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ordinary_anchored_patterns_cost_one_lookup() {
        for pattern in [
            r"^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$",
            r"^(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$",
            r"^[\w.%+-]+@[\w.-]+\.[a-zA-Z]{2,}$",
            r"^\d{4}-\d{2}-\d{2}T\d{2}:\d{2}:\d{2}(\.\d+)?Z$",
            r"^.{1,100}$",
        ] {
            assert_eq!(cost(pattern), TABLE_LOOKUP, "{pattern}");
        }
    }

    #[test]
    fn others_cost_their_positions() {
        assert_eq!(cost(r"\.tf$"), 4 * POSITION);
        assert_eq!(cost("^[ab]*a[ab]{30}c"), 35 * POSITION);
    }
}
