//! Connecting only to addresses that were checked. The check is the look-up itself, so no second answer can differ.

use std::error::Error;

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use stepwell::StepError;

use super::address::Reach;
use crate::client;

#[derive(Debug, thiserror::Error)]
#[error(
    "`{0}` resolves to an address that is not public. If it is on your own network, list its origin as \
     `{{ url = \"…\", private = true }}`. A link-local address must be listed itself"
)]
struct OutOfReach(String);

impl Resolve for Reach {
    fn resolve(&self, name: Name) -> Resolving {
        let reach = *self;
        Box::pin(async move {
            let found = tokio::net::lookup_host((name.as_str(), 0)).await?;
            let allowed: Vec<_> = found.filter(|address| reach.allows(address.ip())).collect();
            if allowed.is_empty() {
                return Err(OutOfReach(name.as_str().into()).into());
            }
            Ok(Box::new(allowed.into_iter()) as Addrs)
        })
    }
}

/// The error `denied` if the resolver refused, and otherwise what any failed request gives.
pub fn explain(error: reqwest::Error) -> StepError {
    let mut causes = std::iter::successors(error.source(), |&cause| cause.source());
    let refusal = causes.find_map(|cause| cause.downcast_ref::<OutOfReach>()).map(ToString::to_string);
    refusal.map_or_else(|| client::unreachable(error), |message| StepError::permanent("denied", message))
}
