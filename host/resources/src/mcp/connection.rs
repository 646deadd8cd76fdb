//! One session at a time, begun when it is first needed and again when it has died or hangs.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use rmcp::model::{ClientRequest, PingRequest};
use rmcp::{Peer, RoleClient, ServiceError};
use stepwell::{Limit, StepError};
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep_until, timeout};

use super::Trouble;
use super::endpoint::{Endpoint, Session};

/// A launcher may download the server first.
pub const START_TIMEOUT: Duration = Duration::from_secs(120);
const LONGEST_PING: Duration = Duration::from_secs(30);
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

pub struct Connection {
    endpoint: Endpoint,
    /// When the last start ended, and how.
    last: Mutex<Option<(Instant, Started)>>,
    /// Since the server last answered a request.
    starts: AtomicU32,
}

type Started = Result<Arc<Session>, StepError>;

impl Connection {
    pub fn new(endpoint: Endpoint) -> Self {
        Self { endpoint, last: Mutex::default(), starts: 0.into() }
    }

    /// Makes one request, which has `time` from when the server is up.
    pub async fn ask<T, F>(&self, time: Duration, request: impl FnOnce(Peer<RoleClient>) -> F) -> Result<T, Trouble>
    where
        F: Future<Output = Result<T, ServiceError>>,
    {
        let late = |what, time: Duration| {
            let time = Limit::Timeout.show(time.as_millis() as u64);
            StepError::retryable("timeout", format!("the server did not {what} {time}"))
        };
        let session =
            timeout(START_TIMEOUT, self.session(time)).await.map_err(|_| late("start within", START_TIMEOUT))??;
        match timeout(time, request(session.service.peer().clone())).await {
            Err(_) => {
                session.may_hang.store(true, Relaxed);
                Err(Trouble::Unanswered(late("answer within the `tool_timeout` of", time)))
            }
            Ok(Ok(answer)) => {
                self.starts.store(0, Relaxed);
                Ok(answer)
            }
            Ok(Err(error @ (ServiceError::TransportClosed | ServiceError::TransportSend(_)))) => {
                session.is_broken.store(true, Relaxed);
                Err(Trouble::of_request(error).with_last_words(session.process.as_ref()).await)
            }
            Ok(Err(error)) => Err(Trouble::of_request(error)),
        }
    }

    async fn session(&self, time: Duration) -> Started {
        let asked = Instant::now();
        let mut last = self.last.lock().await;
        match &*last {
            Some((_, Ok(session))) if is_alive(session) && responds(session, time).await => return Ok(session.clone()),
            // The calls that waited for one start share its failure.
            Some((ended, Err(error))) if *ended > asked => return Err(error.clone()),
            _ => {}
        }
        if let Some((ended, _)) = last.take() {
            sleep_until(ended + pause(self.starts.load(Relaxed))).await;
        }
        self.starts.fetch_add(1, Relaxed);
        let started = self.endpoint.connect().await.map(Arc::new);
        *last = Some((Instant::now(), started.clone()));
        started
    }
}

fn is_alive(Session { service, process, is_broken, .. }: &Session) -> bool {
    !(is_broken.load(Relaxed) || service.is_transport_closed() || process.as_ref().is_some_and(|it| it.has_ended()))
}

/// Any answer to a ping will do, even that the protocol has none.
async fn responds(session: &Session, time: Duration) -> bool {
    if !session.may_hang.load(Relaxed) {
        return true;
    }
    let ping = session.service.send_request(ClientRequest::PingRequest(PingRequest::default()));
    let answer = timeout(time.min(LONGEST_PING), ping).await;
    let responds = !matches!(answer, Err(_) | Ok(Err(ServiceError::TransportClosed | ServiceError::TransportSend(_))));
    session.may_hang.store(!responds, Relaxed);
    responds
}

fn pause(starts: u32) -> Duration {
    FIRST_PAUSE.saturating_mul(2u32.saturating_pow(starts)).min(LONGEST_PAUSE)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_pause_doubles_up_to_a_bound() {
        assert_eq!(
            [0, 1, 2, 7, u32::MAX].map(|starts| super::pause(starts).as_millis()),
            [100, 200, 400, 10_000, 10_000]
        );
    }
}
