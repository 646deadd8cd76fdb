//! Reads files through the public API.

mod bounds;
mod damage;
mod formats;
mod hcl;
mod json;
mod places;
mod text;
mod toml;
mod yaml;

use stepwell_documents::{Bounds, File, Format, ReadError};

const BOUNDS: Bounds = Bounds { size: 16 << 20, depth: 117 };

fn read(format: Format, bytes: impl AsRef<[u8]>) -> Result<File, ReadError> {
    File::read(bytes.as_ref(), format, BOUNDS)
}

/// Each document's JSON, a line each.
#[track_caller]
fn data(format: Format, bytes: impl AsRef<[u8]>) -> String {
    let file = read(format, bytes).unwrap();
    file.documents().map(|document| document.data().unwrap().get()).collect::<Vec<_>>().join("\n")
}

#[track_caller]
fn fault(format: Format, bytes: impl AsRef<[u8]>) -> String {
    match read(format, bytes) {
        Err(ReadError::Syntax { place, message }) => format!("{}:{}: {message}", place.line, place.column),
        other => panic!("expected a syntax error, got {other:?}"),
    }
}
