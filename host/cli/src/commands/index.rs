//! `stepwell index`

use std::fmt::Write;
use std::path::PathBuf;

use anyhow::{Context as _, Result, anyhow, bail};
use clap::Args;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use stepwell::text::list;
use stepwell::{Lent, Manifest, ResourceCall};
use stepwell_resources::index::{Folder, Loaded};

use crate::Exit;
use crate::context::{Context, Keep};
use crate::terminal::{Format, files_bar, print_json, print_text, say};

const MOST_SKIPPED_SHOWN: usize = 10;

#[derive(Args)]
pub struct IndexArgs {
    /// A folder with a stepwell.toml, or a manifest
    workflow: PathBuf,
    /// Folders of documents. Loading one again writes what has changed, and removes what is gone
    #[arg(value_name = "FOLDER", required_unless_present = "search")]
    folders: Vec<PathBuf>,
    /// The index, if the workflow has several
    #[arg(long, value_name = "NAME")]
    resource: Option<String>,
    /// Remove what was loaded from the folders, which need not exist any more
    #[arg(long, requires = "folders")]
    remove: bool,
    /// Then print the best matches, as a step would get them
    #[arg(long, value_name = "QUERY")]
    search: Option<String>,
}

#[derive(Serialize)]
struct Done {
    folder: String,
    #[serde(flatten)]
    loaded: Loaded,
}

#[derive(Serialize, Deserialize)]
struct Hit {
    id: String,
    text: String,
    score: f64,
    payload: Value,
}

pub async fn index(args: IndexArgs, context: &Context) -> Result<Exit> {
    let manifest = Manifest::open(&args.workflow)?;
    let name = choose(&manifest, args.resource.as_deref())?;
    let index = context.engine([], Keep::Nothing)?.resource(&manifest, name)?;
    let folders = load(&args, &index).await?;
    let documents = ask(&index, "count", json!({})).await?["count"].take();
    let hits: Option<Vec<Hit>> = match &args.search {
        Some(query) => serde_json::from_value(ask(&index, "search", json!({ "query": query })).await?["hits"].take())?,
        None => None,
    };
    match context.format {
        Format::Json => {
            print_json(&json!({ "resource": name, "folders": folders, "documents": documents, "hits": hits }))?
        }
        Format::Text => {
            folders.iter().for_each(summarise);
            say(format_args!("`{name}` has {}", counted(documents.as_u64().unwrap_or(0) as usize, "document")));
            match hits.as_deref() {
                Some([]) => say("nothing matches"),
                Some(hits) => print_text(&describe(hits)?)?,
                None => {}
            }
        }
    }
    Ok(Exit::Success)
}

fn choose<'a>(manifest: &'a Manifest, wanted: Option<&'a str>) -> Result<&'a str> {
    match (wanted, &manifest.resources_of("index").collect::<Vec<_>>()[..]) {
        (_, []) => bail!("the workflow has no index. Declare one under `[resources]`, with `kind = \"index\"`"),
        (None, [only]) => Ok(only),
        (None, all) => bail!("the workflow has the indexes {}. Choose one with `--resource`", list(all)),
        (Some(name), all) if all.contains(&name) => Ok(name),
        (Some(name), all) => bail!("the workflow has no index `{name}`; it has {}", list(all)),
    }
}

async fn load(args: &IndexArgs, index: &Lent) -> Result<Vec<Done>> {
    let mut listed = Vec::new();
    for path in &args.folders {
        let folder = if args.remove { Folder::emptied(path) } else { Folder::list(path).await? };
        if folder.files() == 0 && !args.remove {
            // It may be a drive that is not mounted, and its chunks may have taken hours to embed.
            let remedy = "To remove what was loaded from it, give `--remove`";
            bail!("`{}` has no file that is not hidden or ignored. {remedy}", path.display());
        }
        listed.push((path.display().to_string(), folder));
    }
    let (bar, mut done) = (files_bar(), Vec::new());
    bar.set_length(listed.iter().map(|(_, folder)| folder.files() as u64).sum());
    for (name, folder) in listed {
        let loaded = folder.load(index, || bar.inc(1)).await.with_context(|| format!("`{name}` is not loaded"))?;
        done.push(Done { folder: name, loaded });
    }
    Ok(done)
}

async fn ask(index: &Lent, method: &str, arguments: Value) -> Result<Value> {
    Ok(index.call(ResourceCall::new(method, arguments)).await.map_err(|error| anyhow!(error.message))?.parse()?)
}

fn summarise(Done { folder, loaded: Loaded { files, chunks, written, removed, skipped, .. } }: &Done) {
    skipped
        .iter()
        .take(MOST_SKIPPED_SHOWN)
        .for_each(|file| say(format_args!("skipped {}: {}", file.path, file.reason)));
    if skipped.len() > MOST_SKIPPED_SHOWN {
        say(format_args!("skipped {} more, which `--json` lists", skipped.len() - MOST_SKIPPED_SHOWN));
    }
    let (files, chunks) = (counted(*files, "file"), counted(*chunks, "chunk"));
    say(format_args!("{folder}: {chunks} in {files}; {written} written, {removed} removed"));
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn describe(hits: &[Hit]) -> Result<String> {
    let mut all = String::new();
    for Hit { id, text, score, payload } in hits {
        let place = payload["path"].as_str().zip(payload["line"].as_u64()).map(|(path, line)| format!("{path}:{line}"));
        writeln!(all, "{} ({score:.2})", place.as_ref().unwrap_or(id).replace('\n', " "))?;
        text.lines().try_for_each(|line| writeln!(all, "{}", format!("    {line}").trim_end()))?;
        all.push('\n');
    }
    Ok(all)
}
