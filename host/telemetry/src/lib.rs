//! Prometheus metrics and OpenTelemetry spans for an engine's runs, calls and resource calls.
//!
//! ```no_run
//! use stepwell::Engine;
//! use stepwell_telemetry::{Metrics, Spans};
//!
//! # fn example() -> Result<(), Box<dyn std::error::Error>> {
//! let (metrics, spans) = (Metrics::default(), Spans::from_env(|warning| eprintln!("{warning}"))?);
//! let builder = Engine::builder().observer(metrics.clone());
//! let engine = spans.iter().cloned().fold(builder, |builder, spans| builder.observer(spans)).build()?;
//! // Runs go here.
//! println!("{}", metrics.text(&engine));
//! spans.iter().for_each(Spans::finish);
//! # Ok(())
//! # }
//! ```

#![warn(missing_debug_implementations, missing_docs)]

mod metrics;
mod spans;
mod words;

pub use metrics::Metrics;
pub use spans::{SetupError, Spans};
