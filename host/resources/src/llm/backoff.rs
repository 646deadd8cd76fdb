//! How long to wait before another attempt.

use std::time::{Duration, SystemTime};

use reqwest::header::HeaderMap;

use super::failure::Again;

const FIRST: Duration = Duration::from_secs(1);
const LONGEST: Duration = Duration::from_secs(30);
/// A server that asks for more has a daily limit or an outage, which is the workflow's to deal with.
const LONGEST_ASKED: Duration = Duration::from_secs(120);

/// `None` if there is to be no other attempt. The jitter keeps calls that failed together from coming back together.
pub fn wait(again: Again, retries: u8) -> Option<Duration> {
    match again {
        Again::Soon => Some((FIRST * (1 << retries.min(8))).min(LONGEST).mul_f64(rand::random_range(0.5..1.0))),
        Again::After(asked) if asked <= LONGEST_ASKED => Some(asked.mul_f64(rand::random_range(1.0..1.2))),
        Again::After(_) | Again::Never => None,
    }
}

/// What a response's headers say of another attempt.
#[derive(Clone, Copy, Default)]
pub struct Advice {
    /// It overrides what the status implies.
    pub should_retry: Option<bool>,
    pub wait: Option<Duration>,
}

impl Advice {
    pub fn of(headers: &HeaderMap) -> Self {
        let should_retry = headers.get("x-should-retry").and_then(|value| value.to_str().ok()?.parse().ok());
        Self { should_retry, wait: asked(headers) }
    }
}

fn asked(headers: &HeaderMap) -> Option<Duration> {
    let header = |name: &str| headers.get(name)?.to_str().ok();
    let number = |name, unit: f64| Duration::try_from_secs_f64(header(name)?.parse::<f64>().ok()? * unit).ok();
    let date = |name| httpdate::parse_http_date(header(name)?).ok();
    number("retry-after-ms", 0.001).or_else(|| number("retry-after", 1.0)).or_else(|| {
        // By the server's clock, since ours may differ.
        Some(date("retry-after")?.duration_since(date("date").unwrap_or_else(SystemTime::now)).unwrap_or_default())
    })
}
