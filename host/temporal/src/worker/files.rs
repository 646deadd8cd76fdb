//! Holds what a step reads on this worker to what the mounts showed where its run was started.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroUsize;
use std::sync::Arc;

use lru::LruCache;
use parking_lot::Mutex;
use stepwell::Error;
use stepwell::detached::Census;

use super::Activities;
use crate::packing::{Packed, damaged};
use crate::wire::Seat;

/// By [`Seat::files`].
pub struct Censuses(Mutex<LruCache<String, Arc<Pinned>>>);

pub struct Pinned {
    pub packed: Packed,
    /// By member.
    censuses: Vec<Census>,
}

impl Default for Censuses {
    fn default() -> Self {
        Self(Mutex::new(LruCache::new(const { NonZeroUsize::new(16).unwrap() })))
    }
}

impl Activities {
    /// `None` if the run's family has no mounts.
    pub(super) async fn pinned_files(&self, seat: &Seat) -> Result<Option<Arc<Pinned>>, Error> {
        let Some(digest) = &seat.files else { return Ok(None) };
        let kept = self.censuses.0.lock().get(digest).cloned();
        if kept.is_some() {
            return Ok(kept);
        }
        let run = self.cluster.open(&seat.run).await?;
        let packed = run.files().cloned().ok_or_else(|| damaged("it has no list of files"))?;
        let digests: Vec<BTreeMap<_, _>> = self.cluster.packer.unpack(&packed).await?;
        let pinned = Arc::new(Pinned { packed, censuses: digests.into_iter().map(Census::new).collect() });
        self.censuses.0.lock().put(digest.clone(), pinned.clone());
        Ok(Some(pinned))
    }

    /// The first path at which an execution `saw` something that its run is not pinned to.
    pub(super) async fn difference(
        &self,
        seat: &Seat,
        saw: BTreeSet<(String, String)>,
    ) -> Result<Option<String>, Error> {
        if saw.is_empty() {
            return Ok(None);
        }
        let pinned = self.pinned_files(seat).await?.filter(|pinned| seat.member < pinned.censuses.len());
        let pinned = pinned.ok_or_else(|| damaged("it has no list of files"))?;
        let (mounts, member) = (self.family.mounts(seat.member), seat.member);
        let check = move || {
            saw.iter()
                .find_map(|(key, digest)| pinned.censuses[member].check(&mounts, key, digest).err().map(String::from))
        };
        tokio::task::spawn_blocking(check).await.map_err(|error| Error::Host(error.to_string()))
    }
}
