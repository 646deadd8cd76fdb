//! Runs a test once for each seed, and names the one that fails.

use std::panic::{AssertUnwindSafe, catch_unwind};

use rand::prelude::*;

pub type Dice = rand::rngs::ChaCha8Rng;

/// Gives the number of seeds that were run.
pub fn each(usual: u64, mut test: impl FnMut(Dice)) -> u64 {
    let number = |name| std::env::var(name).ok().map(|text| text.parse::<u64>().expect("a whole number"));
    let seeds = number("STEPWELL_SEED").map_or(0..number("STEPWELL_SEEDS").unwrap_or(usual), |seed| seed..seed + 1);
    for seed in seeds.clone() {
        let outcome = catch_unwind(AssertUnwindSafe(|| test(Dice::seed_from_u64(seed))));
        assert!(outcome.is_ok(), "seed {seed} failed; run it alone with STEPWELL_SEED={seed}");
    }
    seeds.end - seeds.start
}

pub fn pick<T: Clone>(dice: &mut Dice, among: &[T]) -> T {
    among.choose(dice).expect("there is a choice").clone()
}
