//! Checks, and validating files with them.

mod embedded;
mod guests;
