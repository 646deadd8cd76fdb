//! `stepwell fork` and `replay`.

use anyhow::Result;
use clap::Args;
use stepwell::Limit;

use crate::context::Context;
use crate::flags::{GoOnArgs, StoredArgs, pair};
use crate::terminal::{Format, cut, print_json, print_text, say};
use crate::{Exit, fields};

#[derive(Args)]
pub struct ForkArgs {
    #[command(flatten)]
    pub go_on: GoOnArgs,
    /// The point of its history to go on from
    #[arg(long, value_name = "N")]
    pub at: u64,
    /// The new run's id
    #[arg(long)]
    pub id: Option<String>,
    /// Replace the state: a JSON object, @FILE, or - for standard input
    #[arg(long, value_name = "JSON|@FILE|-")]
    pub state: Option<String>,
    /// Change one key of the state. A.B sets a field of a field
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair)]
    pub set: Vec<(String, String)>,
    /// Go on with today's code and settings, not those that the run began with
    #[arg(long)]
    pub latest: bool,
}

#[derive(Args)]
pub struct ReplayArgs {
    #[command(flatten)]
    pub stored: StoredArgs,
    /// Use today's code and settings, as a regression test
    #[arg(long)]
    pub latest: bool,
}

pub async fn fork(args: ForkArgs, context: &Context) -> Result<Exit> {
    let (original, mut watcher) = super::act::open(&args.go_on, context).await?;
    let (mut fork, moment) = (original.fork(args.at), original.at(args.at).await?);
    if args.state.is_some() || !args.set.is_empty() {
        let state = args.state.unwrap_or_else(|| moment.state.to_string());
        fork = fork.state(fields::input(Some(&state), &args.set, None, original.limit(Limit::EventSize))?);
    }
    if let Some(id) = &args.id {
        fork = fork.id(id);
    }
    if args.latest {
        fork = fork.on(&original.latest().await?);
    }
    let run = fork.await?;
    say(format_args!("forked as run {}", run.id()));
    watcher.from = moment.entries;
    watcher.follow(&run).await
}

pub async fn replay(ReplayArgs { stored, latest }: ReplayArgs, context: &Context) -> Result<Exit> {
    let run = context.open(&stored)?.await?;
    let replay = if latest { run.replay_on(&run.latest().await?).await? } else { run.replay().await? };
    match (context.format, &replay.difference) {
        (Format::Json, _) => print_json(&replay)?,
        (Format::Text, None) => print_text(&format!("no difference in {} executions", replay.matched))?,
        (Format::Text, Some(difference)) => {
            let input =
                difference.input.first().map(|event| format!("{} {}", event.kind, cut(event.payload.as_str(), 600)));
            print_text(&format!("{} #{} differs at point {}", difference.step, difference.call, difference.at))?;
            for (title, line) in
                [("input", &input.unwrap_or_default()), ("then", &difference.recorded), ("now", &difference.replayed)]
            {
                print_text(&format!("  {title:5}  {}", line.replace('\n', " ")))?;
            }
        }
    }
    Ok(if replay.difference.is_some() { Exit::Failed } else { Exit::Success })
}
