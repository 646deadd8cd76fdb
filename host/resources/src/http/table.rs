//! The table of an `http`, and every default.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use reqwest::{Client, Proxy, Url};
use serde::Deserialize;
use serde_json::Value;
use stepwell::text::list;
use stepwell::{Limit, OpenError, Setting, Site};

use super::address::Reach;
use super::{Http, METHODS, Origin};
use crate::client::{self, address, headers, url};
use crate::quantity::quantity;

const MAX_SIZE: u64 = 4 << 20;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Table {
    origins: Vec<Listed>,
    #[serde(default)]
    headers: BTreeMap<String, Setting>,
    methods: Option<Vec<String>>,
    max_size: Option<Value>,
    proxy: Option<Setting>,
}

#[derive(Deserialize)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "expected a setting, or a table with `url` and perhaps `private` and `headers`"
)]
enum Listed {
    Plain(Setting),
    Full {
        url: Setting,
        private: Option<bool>,
        #[serde(default)]
        headers: BTreeMap<String, Setting>,
    },
}

pub fn open(table: Table, site: &mut Site) -> Result<Http, OpenError> {
    if table.origins.is_empty() {
        return Err("`origins` is empty".into());
    }
    if table.origins.len() > 1 && !table.headers.is_empty() {
        return Err("with several origins, say which one `headers` are for: `{ url = …, headers = … }`".into());
    }
    let methods = table.methods.unwrap_or_else(|| METHODS.map(String::from).into());
    if let Some(method) = methods.iter().find(|method| !METHODS.contains(&method.as_str())) {
        return Err(format!("`methods` has `{method}`; it takes {}", list(METHODS)).into());
    }
    let max_size = quantity("max_size", table.max_size, Limit::EventSize, MAX_SIZE)?;
    let proxy = table.proxy.map(|proxy| site.secret(&proxy)).transpose()?.filter(|proxy| !proxy.is_empty());

    let (mut origins, mut clients) = (Vec::<Origin>::new(), BTreeMap::new());
    for (place, listed) in table.origins.into_iter().enumerate() {
        let (setting, private, own) = match listed {
            Listed::Plain(url) => (url, None, BTreeMap::new()),
            Listed::Full { url, private, headers } => (url, private, headers),
        };
        let subject = format!("`origins[{place}]`");
        let url = origin(&subject, &site.text(&setting)?)?;
        if origins.iter().any(|other| other.url == url) {
            return Err(format!("{subject} is listed twice").into());
        }
        let reach = match private {
            Some(true) => Reach::Private,
            None if url.host_str() == Some("localhost") => Reach::Loopback,
            None if address(&url).is_some_and(|address| !Reach::Public.allows(address)) => Reach::Private,
            _ => Reach::Public,
        };
        if reach == Reach::Public && address(&url).is_some_and(|address| !reach.allows(address)) {
            return Err(format!("{subject} has `private = false`, and its address is not public").into());
        }
        let client = match clients.entry(reach) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(connect(reach, proxy.as_deref())?),
        };
        let headers = headers::read(&table.headers.clone().into_iter().chain(own).collect(), site)?;
        origins.push(Origin { url, headers, client: client.clone() });
    }
    Ok(Http { origins, methods, max_size, secrets: site.secrets() })
}

fn origin(subject: &str, text: &str) -> Result<Url, OpenError> {
    let url = url::parse(subject, text)?;
    if url.host_str().is_some_and(|host| host.contains('*')) {
        return Err(format!("{subject} has a wildcard; list each origin").into());
    }
    // Servers differ on which paths are the same, so a prefix would promise what cannot be kept.
    if url.path() != "/" || url.query().is_some() || url.fragment().is_some() {
        let origin = url.origin().ascii_serialization();
        return Err(
            format!("{subject} has a path or a query; a grant is for a whole origin, such as `{origin}`").into()
        );
    }
    Ok(url)
}

/// The environment's proxy is never used: it would look names up itself, unchecked.
fn connect(reach: Reach, proxy: Option<&str>) -> Result<Client, OpenError> {
    let builder = client::builder().no_proxy();
    let builder = match proxy.filter(|_| reach == Reach::Public) {
        Some(proxy) => builder.proxy(Proxy::all(proxy).map_err(|_| "`proxy` must be a URL")?),
        None => builder.dns_resolver(reach),
    };
    Ok(builder.build().map_err(|error| client::unreachable(error).message)?)
}
