//! The black-box suites of the library, in one binary so that they link once.

mod terraform;

mod agents;
mod checks;
mod embedding;
mod examples;
mod manifest;
mod resources;
#[cfg(unix)]
mod sandbox;
mod scripts;
#[cfg(unix)]
mod stored;
#[cfg(unix)]
mod temporal;

mod in_memory {
    use stepwell_tests::conformance::{Embedded, InMemory};

    stepwell_tests::conformance_suite!(Embedded<InMemory>);
}

mod in_python {
    use stepwell_tests::conformance::{Embedded, InMemory};

    stepwell_tests::conformance_suite!(Embedded<InMemory>, "scenarios.py");
}

mod in_js {
    use stepwell_tests::conformance::{Embedded, InMemory};

    stepwell_tests::conformance_suite!(Embedded<InMemory>, "scenarios.js");
}

mod on_sqlite {
    use stepwell::store::Sqlite;
    use stepwell_tests::conformance::Embedded;

    stepwell_tests::conformance_suite!(Embedded<Sqlite>);
    stepwell_tests::durable_suite!(Sqlite);
    stepwell_tests::store_suite!(Sqlite);
}
