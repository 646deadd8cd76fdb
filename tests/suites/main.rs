//! The black-box suites of the library, in one binary so that they link once.

mod terraform;

mod embedding;
mod examples;
mod manifest;
#[cfg(unix)]
mod sandbox;
#[cfg(unix)]
mod stored;

mod in_memory {
    use stepwell_tests::conformance::{Embedded, InMemory};

    stepwell_tests::conformance_suite!(Embedded<InMemory>);
}

mod on_sqlite {
    use stepwell::store::Sqlite;
    use stepwell_tests::conformance::Embedded;

    stepwell_tests::conformance_suite!(Embedded<Sqlite>);
    stepwell_tests::durable_suite!(Sqlite);
    stepwell_tests::store_suite!(Sqlite);
}
