//! Accepts connections, up to their bound.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::http::StatusCode;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;

use crate::guard::Local;
use crate::problem::Problem;
use crate::server::App;

/// For a request's head, and for an idle connection's next. Longer than clients keep an idle one, so that they close first.
const HEAD_TIME: Duration = Duration::from_secs(100);
/// The most that is held for a client that does not read, and the largest head of a request.
const BUFFER: usize = 64 << 10;
/// Connections past the bound that are being told so. Past these, one is closed with no word.
const REFUSING: usize = 64;
/// How long a client that is refused has to finish sending and read why.
const REFUSAL_TIME: Duration = Duration::from_secs(10);

pub struct Connections(Arc<Semaphore>, u32);

impl Connections {
    pub async fn closed(&self) {
        self.0.acquire_many(self.1).await.ok();
    }
}

pub async fn accept(listener: TcpListener, routes: Router, app: &App, stop: impl Future<Output = ()>) -> Connections {
    let most = app.bounds.connections.min(1 << 24);
    let (room, refusing, mut stop) = (Arc::new(Semaphore::new(most)), Arc::new(Semaphore::new(REFUSING)), pin!(stop));
    let detail = format!("{most} connections are open, which is the most");
    let refusal = Router::new().fallback(async move || Problem(StatusCode::TOO_MANY_REQUESTS, detail));
    loop {
        let accepted = tokio::select! {
            () = &mut stop => return Connections(room, most as u32),
            accepted = listener.accept() => accepted,
        };
        let Ok((stream, _)) = accepted else {
            // Out of descriptors, most likely. Trying again at once would spin.
            tokio::time::sleep(Duration::from_millis(50)).await;
            continue;
        };
        if let Ok(permit) = room.clone().try_acquire_owned() {
            let (talk, open) = (talk(stream, routes.clone(), true, app.stopped()), app.metrics.connection());
            tokio::spawn(async move { (talk.await, permit, open) });
        } else if let Ok(permit) = refusing.clone().try_acquire_owned() {
            let talk = tokio::time::timeout(REFUSAL_TIME, talk(stream, refusal.clone(), false, app.stopped()));
            tokio::spawn(async move { (talk.await, permit) });
        }
    }
}

async fn talk(mut stream: TcpStream, routes: Router, keep_alive: bool, stopped: impl Future<Output = ()>) {
    let Ok(local) = stream.set_nodelay(true).and_then(|()| stream.local_addr()) else { return };
    let routes = TowerToHyperService::new(routes);
    let service = service_fn(move |mut request: hyper::Request<hyper::body::Incoming>| {
        request.extensions_mut().insert(Local(local));
        routes.call(request)
    });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(HEAD_TIME).max_buf_size(BUFFER).keep_alive(keep_alive);
    let mut stopped = pin!(stopped);
    {
        let mut connection = pin!(builder.serve_connection(TokioIo::new(&mut stream), service));
        tokio::select! {
            _ = &mut connection => {}
            () = &mut stopped => {
                connection.as_mut().graceful_shutdown();
                connection.await.ok();
                return;
            }
        }
    }
    // Closing on a body that was not read resets the connection, and its sender would never see why it was refused.
    stream.shutdown().await.ok();
    let mut nowhere = tokio::io::sink();
    tokio::select! {
        _ = tokio::time::timeout(REFUSAL_TIME, tokio::io::copy(&mut stream, &mut nowhere)) => {}
        () = stopped => {}
    }
}
