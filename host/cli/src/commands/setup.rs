//! `stepwell setup`

use std::path::PathBuf;

use anyhow::{Context as _, Result};
use clap::Args;
use stepwell::{Engine, Language};

use crate::Exit;
use crate::context::{Context, Keep};
use crate::flags::word;
use crate::terminal::{Format, print_json, say};

#[derive(Args)]
pub struct SetupArgs {
    /// python or js
    #[arg(value_parser = word::<Language>)]
    pub language: Language,
    /// Take it from a folder that --to has filled, with no network
    #[arg(long, value_name = "DIR")]
    pub from: Option<PathBuf>,
    /// Also copy it to this folder
    #[arg(long, value_name = "DIR")]
    pub to: Option<PathBuf>,
}

pub async fn setup(SetupArgs { language, from, to }: SetupArgs, context: &Context) -> Result<Exit> {
    let engine = context.engine([], Keep::Nothing)?;
    let mut path = match from {
        Some(folder) => engine.setup_from(language, &folder).await?,
        None => {
            announce(&engine, language)?;
            engine.setup(language).await?
        }
    };
    if let Some(folder) = to {
        let copy = folder.join(language.interpreter_name());
        let copied = std::fs::create_dir_all(&folder).and_then(|()| std::fs::write(&copy, std::fs::read(&path)?));
        copied.with_context(|| format!("cannot write `{}`", copy.display()))?;
        path = copy;
    }
    match context.format {
        Format::Json => print_json(&serde_json::json!({ "language": language, "path": path }))?,
        Format::Text => say(format_args!("the {language} interpreter is at {}", path.display())),
    }
    Ok(Exit::Success)
}

/// Says so if the interpreter is about to be built, which takes a while.
pub fn announce(engine: &Engine, language: Language) -> Result<()> {
    if !engine.interpreter(language)?.exists() {
        say(format_args!("building the {language} interpreter; this happens once, and can take a minute"));
    }
    Ok(())
}
