//! A branch and a loop: `judge` either ends the run or sends the guess round again.

use stepwell_sdk::prelude::*;

/// The number to find the root of.
#[event(start)]
struct Problem {
    #[schemars(range(min = 0))]
    number: f64,
}

#[event]
struct Guess {
    number: f64,
    root: f64,
    round: u32,
}

#[event]
struct TooRough {
    guess: Guess,
}

#[event(stop)]
struct Solved {
    root: f64,
    rounds: u32,
}

#[event]
enum Judgement {
    Again(TooRough),
    Done(Solved),
}

/// Makes a first guess.
#[step]
fn begin(Problem { number }: Problem) -> Guess {
    Guess { number, root: if number == 0.0 { 0.0 } else { number.max(1.0) }, round: 0 }
}

/// Ends the run if another round would bring the guess no closer.
#[step]
fn judge(guess: Guess) -> Judgement {
    if better(&guess) < guess.root {
        TooRough { guess }.into()
    } else {
        Solved { root: guess.root, rounds: guess.round }.into()
    }
}

/// Takes one step of Newton's method.
#[step]
fn refine(TooRough { guess }: TooRough) -> Guess {
    Guess { root: better(&guess), round: guess.round + 1, ..guess }
}

fn better(guess: &Guess) -> f64 {
    guess.root.midpoint(guess.number / guess.root)
}

export_steps!(begin, judge, refine);

#[test]
fn an_exact_guess_is_not_refined() {
    assert!(matches!(judge(Guess { number: 9.0, root: 3.0, round: 0 }), Judgement::Done(_)));
    assert!(matches!(judge(Guess { number: 9.0, root: 3.1, round: 0 }), Judgement::Again(_)));
}
