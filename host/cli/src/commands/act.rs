//! `stepwell send`, `resume` and `cancel`.

use anyhow::Result;
use stepwell::{Answer, Limit, Run, Status};

use crate::args::{GoOnArgs, SendArgs, StoredArgs};
use crate::context::{Context, Keep};
use crate::terminal::{Format, Watcher, print_json, say};
use crate::{Exit, fields};

/// A stored run, and a watcher for what it does from now on.
pub async fn open<'a>(args: &GoOnArgs, context: &'a Context) -> Result<(Run, Watcher<'a>)> {
    let open = context.open(&args.stored)?;
    let run = if args.verbose { open.trace() } else { open }.await?;
    let from = run.info().await?.entries;
    Ok((run, Watcher { context, keep: Keep::Runs, verbose: args.verbose, from }))
}

pub async fn send(args: SendArgs, context: &Context) -> Result<Exit> {
    let (run, watcher) = open(&args.go_on, context).await?;
    let answer = Answer::new(args.kind, fields::input(Some(&args.payload), &[], None, run.limit(Limit::EventSize))?);
    run.send(args.request.into_iter().fold(answer, Answer::to)).await?;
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
    let report = run.report().await?;
    match (context.format, report.status) {
        (Format::Json, _) => print_json(&report)?,
        (Format::Text, Status::Cancelled) => say(format_args!("run `{}` is cancelled", run.id())),
        (Format::Text, status) => say(format_args!("run `{}` had {status} already", run.id())),
    }
    Ok(Exit::Success)
}
