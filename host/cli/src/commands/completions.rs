//! `stepwell completions`

use anyhow::Result;
use clap::{Args, CommandFactory};
use clap_complete::Shell;

use crate::Exit;
use crate::args::Cli;
use crate::terminal::print_text;

#[derive(Args)]
pub struct CompletionsArgs {
    /// The shell that will read it
    shell: Shell,
}

pub fn completions(CompletionsArgs { shell }: &CompletionsArgs) -> Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(*shell, &mut Cli::command(), "stepwell", &mut script);
    print_text(&String::from_utf8(script)?).map(|()| Exit::Success)
}
