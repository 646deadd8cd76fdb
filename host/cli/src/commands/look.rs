//! `stepwell runs`, `show` and `history`.

use anyhow::Result;
use clap::Args;
use serde::Serialize;
use stepwell::store::Query;
use stepwell::{CallRecord, Event, Moment, Status, Timestamp};

use crate::Exit;
use crate::context::{Context, Keep};
use crate::flags::{StoredArgs, word};
use crate::terminal::{self, Format, cut, outcome, print_compact, print_json, print_text, say, time};

#[derive(Args)]
pub struct RunsArgs {
    /// Only runs of the workflow with this name
    #[arg(long, value_name = "NAME")]
    pub workflow: Option<String>,
    /// Only runs that are running, waiting, completed, failed or cancelled
    #[arg(long, value_parser = word::<Status>)]
    pub status: Option<Status>,
    /// How many to list
    #[arg(long, default_value_t = 50, value_name = "N")]
    pub last: u32,
    /// Only runs older than this one
    #[arg(long, value_name = "RUN")]
    pub before: Option<String>,
}

#[derive(Args)]
pub struct ShowArgs {
    #[command(flatten)]
    pub stored: StoredArgs,
    /// Show it as it stood at this point of its history
    #[arg(long, value_name = "N")]
    pub at: Option<u64>,
}

/// Of each value in a history for people. `--json` has them whole.
const VALUE_BYTES: usize = 200;
const LINES_OF_A_KIND: usize = 10;

pub async fn runs(args: RunsArgs, context: &Context) -> Result<Exit> {
    let runs = context.engine([], Keep::Runs)?.runs(query(args)).await?;
    list(&runs, context, |run| (&run.id, &run.workflow, run.status, [run.started, run.updated]))
}

pub fn query(RunsArgs { workflow, status, last, before }: RunsArgs) -> Query {
    let mut query = Query::default().most(last);
    (query.workflow, query.status, query.before) = (workflow, status, before.map(Into::into));
    query
}

/// A run's id, its workflow, its status, and when it was started and updated.
type Row<'a> = (&'a str, &'a str, Status, [Timestamp; 2]);

pub fn list<R: Serialize>(runs: &[R], context: &Context, row: fn(&R) -> Row<'_>) -> Result<Exit> {
    if context.format == Format::Json {
        print_json(&runs)?;
    } else if runs.is_empty() {
        say("there are no such runs");
    } else {
        let width = runs.iter().map(|run| row(run).0.chars().count()).fold(3, usize::max);
        print_text(&format!("{:width$}  {:9}  {:20}  {:20}  workflow", "run", "status", "started", "updated"))?;
        for (id, workflow, status, times) in runs.iter().map(row) {
            let (status, [started, updated]) = (status.to_string(), times.map(time));
            print_text(&format!("{id:width$}  {status:9}  {started}  {updated}  {workflow}"))?;
        }
    }
    Ok(Exit::Success)
}

pub async fn show(ShowArgs { stored, at }: ShowArgs, context: &Context) -> Result<Exit> {
    #[derive(Serialize)]
    struct Shown<'a> {
        #[serde(flatten)]
        moment: &'a Moment,
        info: &'a stepwell::store::RunInfo,
    }
    let run = context.open(&stored)?.await?;
    let info = run.info().await?;
    let moment = run.at(at.unwrap_or(info.records)).await?;
    if context.format == Format::Json {
        return print_json(&Shown { moment: &moment, info: &info }).map(|()| Exit::Success);
    }
    let (id, workflow, status) = (run.id(), &info.workflow, moment.report.status);
    let wakes = info.wakes.filter(|_| at.is_none()).map(|at| format!(", next timer {}", time(at))).unwrap_or_default();
    print_text(&format!("run {id} of {workflow}: {status} at point {} of {}", moment.at, info.records))?;
    print_text(&format!("started {}, updated {}{wakes}", time(info.started), time(info.updated)))?;
    print_text(&terminal::show(&run, &moment.report, &moment.state, context)?)?;
    Ok(Exit::Success)
}

/// Prints each call as it is read, so that a long history takes no memory.
pub async fn history(args: StoredArgs, context: &Context) -> Result<Exit> {
    let (mut history, mut before) = (context.open(&args)?.await?.history().await?, "[");
    while let Some(call) = history.next().await? {
        match context.format {
            Format::Json => {
                print_compact(&format!("{}{}", std::mem::replace(&mut before, ","), serde_json::to_string(&call)?))?
            }
            Format::Text => print_text(&describe(&call))?,
        }
    }
    if context.format == Format::Json {
        print_compact(if before == "[" { "[]" } else { "]" })?;
    }
    Ok(Exit::Success)
}

fn describe(call: &CallRecord) -> String {
    let attempt = if call.attempt > 1 { format!(", attempt {}", call.attempt) } else { String::new() };
    let mut text =
        format!("{:>5}  {} #{}{attempt} {}", call.at, call.step, call.call, outcome(call.verdict, call.usage));
    let value = |text: &str| cut(text, VALUE_BYTES);
    let event = |event: &Event| format!("{} {}", event.kind, value(event.payload.as_str()));
    let resources = call.resources.iter().map(|used| {
        let result =
            used.result.as_ref().map(|result| result.as_str()).or(used.error.as_ref().map(|error| &*error.message));
        format!(
            "{}.{}({}) -> {}",
            used.resource,
            used.method,
            value(used.arguments.as_str()),
            value(result.unwrap_or(if call.verdict == stepwell::Verdict::Waiting { "waits" } else { "cut off" }))
        )
    });
    let changes = call.changes.iter().map(|change| {
        let with = change.value.as_ref().map_or("", |value| value.as_str());
        format!("{} {} {}", change.change, value(&change.path.join(".")), value(with))
    });
    let sections: [(_, Vec<_>); 5] = [
        ("takes", call.input.iter().map(event).collect()),
        ("calls", resources.collect()),
        ("state", changes.collect()),
        ("gives", call.output.iter().map(event).collect()),
        ("error", call.failure.iter().map(|failure| value(&failure.message)).collect()),
    ];
    for (title, lines) in sections {
        let more = lines.len().checked_sub(LINES_OF_A_KIND + 1).map(|more| format!("and {} more", more + 1));
        for line in lines.into_iter().take(LINES_OF_A_KIND).chain(more) {
            text += &format!("\n         {title}  {}", line.replace('\n', " ").trim_end());
        }
    }
    text
}
