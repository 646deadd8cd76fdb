//! Writes the tables that ship in `schemas/`. `schemas/update` runs it.

use std::error::Error;
use std::path::Path;

use terraform_rules::Tree;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [from, to] = arguments.as_slice() else {
        return Err("usage: reduce_schemas FOLDER_WITH_SCHEMA_JSON_AND_LOCK_FILE OUTPUT_FOLDER".into());
    };
    for (source, table) in Tree::new(from).schemas()? {
        let name = source.rsplit('/').next().unwrap_or_default();
        std::fs::write(Path::new(to).join(format!("{name}.txt")), table.text())?;
    }
    Ok(())
}
