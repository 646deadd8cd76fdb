//! The black-box suites of the library, in one binary so that they link once.

mod terraform;

mod embedding;
mod examples;
mod manifest;
#[cfg(unix)]
mod sandbox;

mod in_memory {
    stepwell_tests::conformance_suite!(stepwell_tests::conformance::InMemory);
}
