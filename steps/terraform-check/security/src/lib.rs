//! The step that warns of unsafe settings.

use stepwell_sdk::prelude::*;
use terraform_rules::{Checked, ModuleFound, Tree};

#[step(workers = 16, mounts("input"))]
fn audit(module: ModuleFound) -> Result<Checked> {
    Ok(terraform_rules::audit(&Tree::new("/input").or_given(module.files)?.sources(&module.dir)?))
}

export_steps!(audit);
