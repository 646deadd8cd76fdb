//! `stepwell parse`, and the flags that say how files are read.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::Args;
use stepwell::{Limit, Limits};
use stepwell_validate::{Format, Input};

use crate::Exit;
use crate::flags::{limit, word};
use crate::terminal::print_json;

#[derive(Args)]
pub struct ParseArgs {
    /// The file, or - for standard input. Each document of a YAML stream is printed in turn
    file: PathBuf,
    #[command(flatten)]
    reading: Reading,
}

#[derive(Args)]
pub struct Reading {
    /// Read every file as json, jsonc, yaml, toml, hcl or text, whatever its name
    #[arg(long, value_name = "FORMAT", value_parser = word::<Format>)]
    pub parser: Option<Format>,
    /// Treat standard input as a file with this name. Without one it is JSON or YAML, and goes to every check
    #[arg(long, value_name = "NAME")]
    stdin_name: Option<PathBuf>,
    /// Set a limit, such as fuel=1e9, memory=64MiB or event_size=64MiB
    #[arg(long, value_name = "NAME=VALUE", value_parser = limit)]
    pub limit: Vec<(Limit, u64)>,
}

impl Reading {
    pub fn limits(&self) -> Limits {
        self.limit.iter().fold(Limits::default(), |limits, &(limit, value)| limits.with(limit, value))
    }

    pub fn input(&self, path: &Path) -> Result<Input> {
        if path != "-" {
            return Ok(Input::path(path));
        }
        let (mut bytes, most) = (Vec::new(), self.limits().get(Limit::EventSize));
        std::io::stdin().take(most + 1).read_to_end(&mut bytes).context("cannot read standard input")?;
        if bytes.is_empty() {
            // Most likely the command before the pipe has failed, and that must not look like a pass.
            bail!("standard input is empty");
        }
        Ok(match &self.stdin_name {
            Some(name) => Input::named(name, bytes),
            None => Input::unnamed(bytes),
        })
    }
}

pub fn parse(ParseArgs { file, reading }: &ParseArgs) -> Result<Exit> {
    for document in reading.input(file)?.parse(reading.parser, &reading.limits())?.documents() {
        let data = document.data().with_context(|| {
            format!(
                "{}: a check gets only its text, because its name is of no data format. Give `--parser`",
                file.display()
            )
        })?;
        print_json(&data)?;
    }
    Ok(Exit::Success)
}
