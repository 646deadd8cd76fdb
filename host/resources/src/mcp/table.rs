//! The table of an `mcp` resource.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;
use stepwell::{Limit, OpenError, Setting, Site};

use super::endpoint::Endpoint;
use super::process::Program;
use super::{Connection, Mcp};
use crate::client::headers;
use crate::quantity::quantity;

const ALL: &str = "*";
/// In milliseconds.
const TOOL_TIMEOUT: u64 = 60_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Table {
    command: Option<Vec<Setting>>,
    env: Option<BTreeMap<String, Setting>>,
    url: Option<Setting>,
    headers: Option<BTreeMap<String, Setting>>,
    allow: Option<Names>,
    #[serde(default)]
    safe_to_repeat: Names,
    tool_timeout: Option<Value>,
}

/// Tools' names, of which `*` stands for all.
#[derive(Default, Deserialize)]
#[serde(transparent)]
pub struct Names(BTreeSet<String>);

impl Names {
    pub fn has(&self, name: &str) -> bool {
        self.0.contains(name) || self.0.contains(ALL)
    }

    pub fn named(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str).filter(|name| *name != ALL)
    }
}

pub fn open(table: Table, site: &mut Site) -> Result<Mcp, OpenError> {
    let Table { command, env, url, headers, allow, safe_to_repeat, tool_timeout } = table;
    let allow = allow.filter(|allow| !allow.0.is_empty());
    let allow = allow.ok_or("it needs `allow`: the names of the tools that steps may call, or [\"*\"] for all")?;
    if let Some(name) = allow.named().chain(safe_to_repeat.named()).find(|name| name.contains(ALL)) {
        return Err(format!("`{name}` is not a tool's name. `*` stands only alone, for all tools").into());
    }
    if let Some(name) = safe_to_repeat.named().find(|name| !allow.has(name)) {
        return Err(format!("`{name}` is in `safe_to_repeat`, but not in `allow`").into());
    }
    let tool_timeout = Duration::from_millis(quantity("tool_timeout", tool_timeout, Limit::Timeout, TOOL_TIMEOUT)?);
    let endpoint = match (command, env, url, headers) {
        (Some(command), env, None, None) => Endpoint::Stdio(program(&command, env.unwrap_or_default(), site)?),
        (None, None, Some(url), headers) => http(&url, &headers.unwrap_or_default(), site)?,
        _ => return Err("it needs either `command`, which may have `env`, or `url`, which may have `headers`".into()),
    };
    Ok(Mcp { connection: Connection::new(endpoint), allow, safe_to_repeat, tool_timeout })
}

fn program(command: &[Setting], env: BTreeMap<String, Setting>, site: &mut Site) -> Result<Program, OpenError> {
    let mut words = command.iter().map(|word| site.text(word)).collect::<Result<Vec<_>, _>>()?.into_iter();
    let name = words.next().filter(|name| !name.is_empty()).ok_or("`command` must begin with a program")?;
    if let Some(name) = env.keys().find(|name| name.is_empty() || name.contains(['=', '\0'])) {
        return Err(format!("`{name}` cannot be the name of a variable").into());
    }
    let env =
        env.into_iter().map(|(name, value)| Ok((name, site.secret(&value)?))).collect::<Result<_, OpenError>>()?;
    let folder = std::path::absolute(site.path(".")).map_err(|error| format!("the manifest's folder: {error}"))?;
    // A bare name is looked for on the `PATH`.
    let path = if Path::new(&name).components().count() > 1 { folder.join(name) } else { name.into() };
    Ok(Program { path, arguments: words.collect(), env, folder })
}

fn http(url: &Setting, given: &BTreeMap<String, Setting>, site: &mut Site) -> Result<Endpoint, OpenError> {
    // Some services put the key in the URL.
    let url = reqwest::Url::parse(&site.secret(url)?).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
    let url = url.ok_or("`url` must be a URL that begins with http:// or https://")?;
    let headers = headers::read(given, site)?.iter().map(|(name, value)| (name.clone(), value.clone())).collect();
    Ok(Endpoint::Http { url, headers })
}
