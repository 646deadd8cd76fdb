//! `stepwell send`, `resume` and `cancel`.

use anyhow::Result;
use clap::Args;
use stepwell::{Answer, Limit, Run, Status};

use crate::context::{Context, Keep};
use crate::flags::{GoOnArgs, StoredArgs};
use crate::terminal::{Watcher, cancelled};
use crate::{Exit, fields};

#[derive(Args)]
pub struct SendArgs {
    #[command(flatten)]
    pub go_on: GoOnArgs,
    /// The answer's kind, which must have the role `response`
    pub kind: String,
    /// Its fields: a JSON object, @FILE, or - for standard input
    #[arg(value_name = "JSON")]
    pub payload: String,
    /// The request that it answers
    #[arg(long, value_name = "ID")]
    pub request: Option<String>,
}

/// A stored run, and a watcher for what it does from now on.
pub async fn open<'a>(args: &GoOnArgs, context: &'a Context) -> Result<(Run, Watcher<'a>)> {
    let open = context.open(&args.stored)?;
    let run = if args.verbose { open.trace() } else { open }.await?;
    let from = run.info().await?.entries;
    Ok((run, Watcher { context, keep: Keep::Runs, verbose: args.verbose, from }))
}

/// The answer that the command line gives, if it is no longer than `most`.
pub fn answer(args: &SendArgs, most: u64) -> Result<Answer> {
    let answer = Answer::new(&args.kind, fields::input(Some(&args.payload), &[], None, most)?);
    Ok(args.request.iter().fold(answer, Answer::to))
}

pub async fn send(args: SendArgs, context: &Context) -> Result<Exit> {
    let (run, watcher) = open(&args.go_on, context).await?;
    run.send(answer(&args, run.limit(Limit::EventSize))?).await?;
    watcher.follow(&run).await
}

pub async fn resume(args: GoOnArgs, context: &Context) -> Result<Exit> {
    let (run, watcher) = open(&args, context).await?;
    if run.info().await?.status != Status::Completed {
        run.resume().await?;
    }
    watcher.follow(&run).await
}

pub async fn cancel(args: StoredArgs, context: &Context) -> Result<Exit> {
    let run = context.open(&args)?.await?;
    run.cancel().await?;
    cancelled(&run.report().await?, context)
}
