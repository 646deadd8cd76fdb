//! One client, on standard input and output.

use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;
use rmcp::transport::async_rw::AsyncRwTransport;
use stepwell::Engine;

use super::Mcp;
use super::handler::Handler;
use super::hub::{Hub, MOST_CALLS};
use crate::{Bounds, Catalog};

/// For cancelled calls to cancel their runs. Clients kill a server a few seconds after they have told it to stop.
const PARTING_TIME: Duration = Duration::from_secs(2);

impl Mcp {
    /// Serves until the input ends or `stop`. That cancels the calls under way, and leaves other runs in the store.
    ///
    /// The handshake and `validate` do not wait for `load`, which must not block. If it fails the client is told why,
    /// and it is called again when the client next asks. `reloaded` is as for [`Catalog::reload_on_change`].
    pub async fn serve_stdio(
        self,
        engine: &Engine,
        mut load: impl AsyncFnMut() -> Result<Catalog, String>,
        reloaded: impl Fn(&str, Result<(), stepwell::Error>),
        stop: impl Future<Output = ()>,
    ) -> io::Result<()> {
        let hub = Arc::new(Hub::new(self, engine.clone(), None));
        let keep_loaded = async {
            loop {
                let loaded = load().await.map_err(|reason| format!("the workflows cannot be loaded: {reason}"));
                hub.loaded.send_replace(Some(loaded.clone()));
                match loaded {
                    Ok(catalog) => catalog.reload_on_change(&reloaded).await,
                    Err(_) => hub.load_again.notified().await,
                }
            }
        };
        let served = tokio::select! {
            served = talk(Handler::new(hub.clone()), stop) => served,
            never = keep_loaded => never,
        };
        tokio::time::timeout(PARTING_TIME, hub.calls.acquire_many(MOST_CALLS)).await.ok();
        served.and(engine.release_runs().await.map_err(io::Error::other))
    }
}

async fn talk(handler: Handler, stop: impl Future<Output = ()>) -> io::Result<()> {
    let longest = Bounds::default().body as usize;
    let transport = AsyncRwTransport::new_server(tokio::io::stdin(), tokio::io::stdout()).with_max_line_length(longest);
    let mut stop = pin!(stop);
    let running = tokio::select! {
        running = handler.serve(transport) => running,
        () = &mut stop => return Ok(()),
    };
    match running {
        // Dropping it cancels its calls.
        Ok(running) => tokio::select! {
            ended = running.waiting() => ended.map(drop).map_err(io::Error::other),
            () = stop => Ok(()),
        },
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(io::Error::other(format!("the client's handshake failed: {error}"))),
    }
}
