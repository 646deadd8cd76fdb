//! The steps that find the modules, validate each one, and give the verdict.

use std::collections::BTreeMap;

use stepwell_sdk::prelude::*;
use terraform_rules::schema::Catalog;
use terraform_rules::{Checked, ModuleFound, Review, Tree, Verdict, excerpts};

/// Reduces the user's own schemas here, once, and sends each module only the part that it uses.
#[step(mounts("input", "schemas"))]
fn discover(review: Review) -> Result<Vec<ModuleFound>> {
    let none_found = match review.files {
        Some(_) => "`files` has no .tf, .tofu or .tf.json file",
        None => "the `input` mount has no .tf, .tofu or .tf.json file; name a folder with `--mount input=DIR`",
    };
    let input = Tree::new("/input").or_given(review.files)?;
    let dirs = input.modules()?;
    if dirs.is_empty() {
        return Err(Failure::new("no-modules", none_found).into());
    }
    let own = Tree::new("/schemas").schemas()?;
    let found = |dir: String| {
        let schemas = if own.is_empty() { BTreeMap::new() } else { excerpts(&input.sources(&dir)?, &own) };
        Ok(ModuleFound { files: input.given_for(&dir)?, dir, schemas })
    };
    dirs.into_iter().map(found).collect()
}

#[step(workers = 16, mounts("input"))]
fn validate(module: ModuleFound) -> Result<Checked> {
    let input = Tree::new("/input").or_given(module.files)?;
    let catalog = Catalog::shipped().with(module.schemas);
    Ok(terraform_rules::validate(&input.sources(&module.dir)?, &catalog, |dir| input.sources(dir).ok()))
}

#[step]
fn report(all: Vec<Checked>) -> Verdict {
    Verdict::of(&all)
}

export_steps!(discover, validate, report);
