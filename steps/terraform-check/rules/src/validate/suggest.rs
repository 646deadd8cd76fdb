//! Finds the name that was probably meant.

/// Comparing every fault with every name is quadratic, so a module's suggestions stop after this many pairs of
/// characters: enough for about a hundred searches through all of aws's types.
const BUDGET: usize = 30_000_000;

#[derive(Default)]
pub(super) struct Suggester {
    spent: usize,
}

impl Suggester {
    pub fn nearest<'a>(&mut self, name: &str, candidates: impl Iterator<Item = &'a str>) -> Option<&'a str> {
        let mut best = None;
        let mut allowed = (name.len() / 3).clamp(1, 5);
        for candidate in candidates {
            let comparable = candidate.len().abs_diff(name.len()) <= allowed;
            let cost = if comparable { name.len().saturating_mul(candidate.len()) } else { 0 };
            self.spent = self.spent.saturating_add(cost).saturating_add(50);
            if self.spent > BUDGET {
                return None;
            }
            if comparable
                && let distance @ 1.. = strsim::osa_distance(name, candidate)
                && distance <= allowed
            {
                (best, allowed) = (Some(candidate), distance - 1);
            }
        }
        best
    }
}
