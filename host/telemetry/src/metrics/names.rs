//! Keeps the sets of labels bounded. A component chooses its steps' names, and a server may load any number in its life.

use std::collections::HashSet;

use parking_lot::RwLock;
use stepwell::Name;

const MOST: usize = 1000;
const OTHER: &str = "(other)";

/// The lists of names that have series of their own.
#[derive(Default)]
pub struct Names<const N: usize>(RwLock<HashSet<[Name; N]>>);

impl<const N: usize> Names<N> {
    /// `names`, or what stands for all that came too late.
    pub fn admit(&self, names: [Name; N]) -> [Name; N] {
        if self.0.read().contains(&names) {
            return names;
        }
        let mut known = self.0.write();
        if known.len() >= MOST {
            return names.map(|_| OTHER.into());
        }
        known.insert(names.clone());
        names
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_past_the_bound_share_one_series_and_earlier_ones_keep_theirs() {
        let names = Names::default();
        let admit = |number: usize| names.admit([number.to_string().into()])[0].to_string();
        assert!((0..MOST).all(|number| admit(number) == number.to_string()));
        assert_eq!([admit(MOST), admit(0)], [OTHER, "0"]);
    }
}
