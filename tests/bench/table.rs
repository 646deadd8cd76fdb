//! The lines of the headline table, in Markdown.

use std::fmt;

/// How a figure is shown. A time is given in seconds.
#[derive(Clone, Copy)]
pub enum Unit {
    PerSecond(&'static str),
    Micros,
    Millis,
}

impl Unit {
    fn show(self, figure: f64) -> String {
        match self {
            Self::PerSecond(what) => format!("{figure:.0} {what}/s"),
            Self::Micros => format!("{:.1} µs", figure * 1e6),
            Self::Millis => format!("{:.1} ms", figure * 1e3),
        }
    }
}

pub struct Line {
    name: &'static str,
    ours: String,
    others: String,
    ratio: String,
}

impl Line {
    pub const HEADING: &str = "| Benchmark | Stepwell | Beside | Ratio |\n|---|---|---|---|";

    /// How many times as fast ours is as the fastest of the others.
    pub fn against(name: &'static str, unit: Unit, ours: f64, others: &[(&str, f64)]) -> Self {
        let lead = |&(_, other): &(_, f64)| if let Unit::PerSecond(_) = unit { ours / other } else { other / ours };
        let ratio = format!("{:.2} times as fast", others.iter().map(lead).fold(f64::INFINITY, f64::min));
        let others: Vec<_> = others.iter().map(|(name, figure)| format!("{name} {}", unit.show(*figure))).collect();
        Self { name, ours: unit.show(ours), others: others.join(", "), ratio }
    }

    /// How many times as long ours takes as the least that it could.
    pub fn cost(name: &'static str, unit: Unit, ours: f64, floor: (&str, f64)) -> Self {
        Self { ratio: format!("{:.2} times as long", ours / floor.1), ..Self::against(name, unit, ours, &[floor]) }
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, ours, others, ratio } = self;
        write!(f, "| `{name}` | {ours} | {others} | {ratio} |")
    }
}
