//! An HTTP server of the test's own.

use std::net::SocketAddr;

use axum::Router;
use tokio::net::TcpListener;
use tokio::sync::oneshot;

/// Serves on a free port of 127.0.0.1 until it is dropped. It has a thread of its own, so it outlives a
/// [`Host`](crate::Host) that a test kills.
pub struct Loopback {
    pub address: SocketAddr,
    _stop: oneshot::Sender<()>,
}

impl Loopback {
    pub fn start(router: Router) -> Self {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let (address, (stop, stopped)) = (listener.local_addr().unwrap(), oneshot::channel());
        std::thread::spawn(move || {
            tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
                tokio::spawn(axum::serve(TcpListener::from_std(listener).unwrap(), router).into_future());
                stopped.await.ok();
            });
        });
        Self { address, _stop: stop }
    }

    pub fn origin(&self) -> String {
        format!("http://{}", self.address)
    }
}
