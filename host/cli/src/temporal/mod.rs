//! `stepwell worker`, and the commands that are given `--temporal`.

mod watched;

use anyhow::{Result, bail, ensure};
use stepwell::Status;
use stepwell_temporal::{Cluster, ClusterBuilder, Moment, Run};

use crate::Exit;
use crate::args::Command;
use crate::commands::{RunArgs, ShowArgs, act, look, run};
use crate::context::{Context, Keep};
use crate::flags::{Anywhere, GoOnArgs, StoredArgs, TemporalArgs, WorkerArgs};
use crate::terminal::{self, Format, Watcher, interrupted, print_compact, print_json, print_text, say, time};

pub async fn execute(command: Command, flags: &TemporalArgs, context: &Context) -> Result<Exit> {
    let cluster = flags.address.iter().fold(Cluster::builder(), ClusterBuilder::address);
    let cluster = flags.namespace.iter().fold(cluster, ClusterBuilder::namespace);
    let cluster = flags.task_queue.iter().fold(cluster, ClusterBuilder::task_queue);
    let shared = flags.shared_storage.iter().filter(|place| !place.is_empty());
    let cluster = &shared.fold(cluster, ClusterBuilder::shared_storage).connect().await?;
    match command {
        Command::Worker(Anywhere { args, .. }) => worker(args, cluster, context).await,
        Command::Run(Anywhere { args, .. }) => start(args, cluster, context).await,
        Command::Show(Anywhere { args, .. }) => show(args, cluster, context).await,
        Command::Runs(Anywhere { args, .. }) => {
            let runs = cluster.runs(look::query(args)).await?;
            look::list(&runs, context, |run| (&run.id, &run.workflow, run.status, [run.started, run.updated]))
        }
        Command::Send(Anywhere { args, .. }) => {
            let (run, watcher) = go_on(&args.go_on, cluster, context).await?;
            run.send(act::answer(&args, run.event_size())?).await?;
            watcher.follow(&run).await
        }
        Command::Resume(Anywhere { args, .. }) => {
            let (run, watcher) = go_on(&args, cluster, context).await?;
            run.resume().await?;
            watcher.follow(&run).await
        }
        Command::Cancel(Anywhere { args, .. }) => {
            let run = open(&args, cluster).await?;
            warn_if_unattended(&run, context).await?;
            run.cancel().await?;
            terminal::cancelled(&run.report().await?, context)
        }
        _ => bail!("this command does not take `--temporal`"),
    }
}

async fn worker(WorkerArgs { workflows, loading }: WorkerArgs, cluster: &Cluster, context: &Context) -> Result<Exit> {
    let (engine, mut loaded) = (loading.engine(&workflows, context, Keep::Nothing)?, Vec::new());
    loading.prepare(&workflows, &engine).await?;
    for workflow in &workflows {
        loaded.push(engine.load(loading.manifest(workflow)?).await?);
    }
    let (worker, stop) = (cluster.worker(loaded).await?, interrupted());
    for (workflow, queue) in worker.task_queues() {
        match context.format {
            Format::Json => {
                print_compact(&serde_json::json!({ "workflow": workflow, "task_queue": queue }).to_string())?
            }
            Format::Text => say(format_args!("working for `{workflow}` on the task queue {queue}")),
        }
    }
    worker.on_trouble(|trouble| say(format_args!("warning: {trouble}"))).run(stop).await?;
    Ok(Exit::Success)
}

async fn start(args: RunArgs, cluster: &Cluster, context: &Context) -> Result<Exit> {
    ensure!(!args.ephemeral, "a run on Temporal is kept there, so it cannot be `--ephemeral`");
    let mut start = run::start(&args, context, Keep::Nothing).await?;
    if let Some(earlier) = &args.state_from {
        start = start.state(cluster.open(earlier).await?.state().await?);
    }
    let run = cluster.start(start).await?;
    warn_if_unattended(&run, context).await?;
    Watcher { context, keep: Keep::Runs, verbose: args.verbose, from: 0 }.follow(&run).await
}

async fn show(ShowArgs { stored, at }: ShowArgs, cluster: &Cluster, context: &Context) -> Result<Exit> {
    ensure!(at.is_none(), "a run on Temporal keeps no earlier points, so it cannot be shown `--at` one");
    let run = open(&stored, cluster).await?;
    let moment @ Moment { report, state, info, .. } = &run.moment().await?;
    if context.format == Format::Json {
        return print_json(moment).map(|()| Exit::Success);
    }
    print_text(&format!("run {} of {}: {}", info.id, info.workflow, info.status))?;
    print_text(&format!(
        "started {}, updated {}, task queue {}",
        time(info.started),
        time(info.updated),
        info.task_queue
    ))?;
    print_text(&terminal::show(&run, report, state, context)?)?;
    Ok(Exit::Success)
}

async fn open(StoredArgs { run, limit }: &StoredArgs, cluster: &Cluster) -> Result<Run> {
    Ok(limit.iter().fold(cluster.open(run).await?, |run, &(limit, value)| run.limit(limit, value)))
}

/// A run, and a watcher for what it does from now on.
async fn go_on<'a>(args: &GoOnArgs, cluster: &Cluster, context: &'a Context) -> Result<(Run, Watcher<'a>)> {
    let run = open(&args.stored, cluster).await?;
    warn_if_unattended(&run, context).await?;
    let from = run.entries().await?;
    Ok((run, Watcher { context, keep: Keep::Runs, verbose: args.verbose, from }))
}

async fn warn_if_unattended(run: &Run, context: &Context) -> Result<()> {
    if !run.has_workers().await? && run.report().await?.status != Status::Completed {
        say(format_args!(
            "run `{}` needs a worker on the task queue {}, and there is none yet. One with the same code, settings and \
             grants has that queue: {}",
            run.id(),
            run.task_queue(),
            context.command(["worker", "WORKFLOW"])
        ));
    }
    Ok(())
}
