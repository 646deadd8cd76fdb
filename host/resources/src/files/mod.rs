//! The kind `files`: text files under one folder.

mod fault;
mod folder;
mod guard;
mod place;
mod quota;
mod write;

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};
use stepwell::{Json, Limit, OpenError, Resource, ResourceCall, Setting, Site, StepError};
use tokio::sync::Mutex;

use self::fault::Fault;
use self::folder::Folder;
use self::guard::Guard;
use self::place::Place;
use self::quota::{Amount, Quota};
use crate::quantity::quantity;

const DEFAULT_QUOTA: Amount = Amount { bytes: 64 << 20, entries: 10_000 };

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Table {
    path: Setting,
    quota: Option<Value>,
    max_entries: Option<u64>,
    #[serde(default)]
    read_only: bool,
}

pub struct Files {
    guard: Arc<Guard>,
    /// Held for the whole of each change. `None` if the folder is read-only.
    quota: Option<Arc<Mutex<Quota>>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct OneFile {
    path: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct List {
    path: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Write {
    path: String,
    text: String,
    overwrite: Option<bool>,
}

pub fn open(table: Table, site: &mut Site) -> Result<Files, OpenError> {
    let path = site.text(&table.path)?;
    if path.is_empty() {
        return Err("`path` is empty".into());
    }
    let bytes = quantity("quota", table.quota, Limit::RunJournal, DEFAULT_QUOTA.bytes)?;
    let quota = Quota::new(Amount { bytes, entries: table.max_entries.unwrap_or(DEFAULT_QUOTA.entries) });
    let guard = Guard::new(&site.path(path), &site.protected())?.into();
    Ok(Files { guard, quota: (!table.read_only).then(|| Mutex::new(quota).into()) })
}

impl Files {
    /// Does `work` on a thread that may block.
    async fn look<T: Send + 'static>(
        &self,
        place: Place,
        work: impl FnOnce(&Folder, &Place) -> Result<T, Fault> + Send + 'static,
    ) -> Result<T, StepError> {
        let guard = self.guard.clone();
        let work = move || work(&Folder::new(&guard), &place).map_err(|fault| fault.about(&place));
        tokio::task::spawn_blocking(work).await.expect("it is not aborted, and the engine catches a panic")
    }

    /// As [`Self::look`], one at a time. A call that is dropped while it queues changes nothing.
    async fn change(
        &self,
        place: Place,
        work: impl FnOnce(&Folder, &Place, &mut Quota) -> Result<(), Fault> + Send + 'static,
    ) -> Result<(), StepError> {
        let Some(quota) = self.quota.clone() else {
            return Err(Fault::Denied("cannot be changed, because the resource has `read_only = true`").about(&place));
        };
        let mut quota = quota.lock_owned().await;
        self.look(place, move |folder, place| work(folder, place, &mut quota)).await
    }
}

impl Resource for Files {
    async fn call(&self, call: ResourceCall) -> Result<Json, StepError> {
        let most = call.result_size;
        match &*call.method {
            "read" => {
                let place = Place::parse(&call.parse::<OneFile>()?.path)?;
                self.look(place, move |folder, place| fit(json!({ "text": folder.read(place, most)? }), most)).await
            }
            "list" => {
                let place = Place::parse(&call.parse::<List>()?.path.unwrap_or_default())?;
                self.look(place, move |folder, place| fit(json!({ "entries": folder.list(place, most)? }), most)).await
            }
            "write" => {
                let Write { path, text, overwrite } = call.parse()?;
                let (place, overwrite) = (Place::parse(&path)?, overwrite.unwrap_or(true));
                let written = json!({ "path": place.to_string(), "size": text.len() });
                self.change(place, move |folder, place, quota| folder.write(place, &text, overwrite, quota)).await?;
                Ok(written.into())
            }
            "delete" => {
                let place = Place::parse(&call.parse::<OneFile>()?.path)?;
                self.change(place, |folder, place, quota| folder.delete(place, quota)).await?;
                Ok(json!({}).into())
            }
            _ => Err(call.unknown_method(["delete", "list", "read", "write"])),
        }
    }

    async fn probe(&self) -> Result<String, StepError> {
        let used = self.look(Place::default(), |folder, _| folder.count()).await?;
        Ok(format!("{} entries, {}", used.entries, Limit::EventSize.show(used.bytes)))
    }
}

fn fit(result: Value, most: u64) -> Result<Json, Fault> {
    Some(Json::from(result)).filter(|json| json.as_str().len() as u64 <= most).ok_or(Fault::TooLarge(most))
}
