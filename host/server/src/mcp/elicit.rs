//! Getting a question to the person, and the reply back.
//!
//! Before 2026-07-28 the server sends a request of its own during the call. Since then it ends the call with the
//! question, and the client makes the call again with the reply.

use std::time::Duration;

use indexmap::IndexMap;
use parking_lot::Mutex;
use rand::distr::{Alphanumeric, SampleString};
use rmcp::model::{ClientResult, ElicitRequest, ElicitResult, InputRequest, InputRequiredResult, InputResponses};
use rmcp::service::{PeerRequestOptions, RequestContext, RequestHandle};
use rmcp::{Peer, RoleServer};
use stepwell::{Error, Run};

use super::hub::Fault;
use super::question::Question;

/// Past this the oldest is forgotten, and its question is asked again if its reply comes.
const MOST_TICKETS: usize = 1024;
/// How often an open form's request is looked at, which can time out or be answered elsewhere.
const LOOK: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, PartialEq)]
pub enum Asking {
    Cannot,
    InSession,
    ByRepeating,
}

impl Asking {
    pub fn of(context: &RequestContext<RoleServer>) -> Self {
        let has_forms =
            context.client_capabilities().and_then(|all| all.elicitation).is_some_and(|it| it.supports_form());
        match context.protocol_version() {
            _ if !has_forms => Self::Cannot,
            Some(version) if !version.has_initialize() => Self::ByRepeating,
            _ => Self::InSession,
        }
    }
}

pub struct Reply {
    pub question: Question,
    pub result: ElicitResult,
}

/// The questions that clients have taken away, by the `requestState` that went with each: a secret and the run's id.
///
/// So a reply counts only for the question that was shown, and only once.
#[derive(Default)]
pub struct Tickets(Mutex<IndexMap<String, Question>>);

impl Tickets {
    pub fn issue(&self, run: &Run, question: Question) -> InputRequiredResult {
        let state = format!("{}:{}", Alphanumeric.sample_string(&mut rand::rng(), 32), run.id());
        let asked = [(question.request.clone(), InputRequest::Elicitation(ElicitRequest::new(question.params())))];
        let mut tickets = self.0.lock();
        if tickets.len() == MOST_TICKETS {
            tickets.shift_remove_index(0);
        }
        tickets.insert(state.clone(), question);
        InputRequiredResult::new(Some(asked.into()), Some(state))
    }

    /// The id of the run, which is only the client's word unless there is a reply too.
    pub fn redeem<'a>(&self, state: &'a str, responses: Option<InputResponses>) -> (&'a str, Option<Reply>) {
        let reply = self.0.lock().shift_remove(state).and_then(|question| {
            let result = serde_json::from_value(responses?.remove(&question.request)?).ok()?;
            Some(Reply { question, result })
        });
        (state.split_once(':').map_or("", |(_, run)| run), reply)
    }
}

/// A form that the person is shown. Dropping it takes it off their screen.
struct Shown(Option<RequestHandle<RoleServer>>);

impl Drop for Shown {
    fn drop(&mut self) {
        if let Some((handle, runtime)) = self.0.take().zip(tokio::runtime::Handle::try_current().ok()) {
            runtime.spawn(handle.cancel(Some("the question is no longer asked here".into())));
        }
    }
}

/// `None` if the request closed before the person replied.
pub async fn ask_in_session(
    peer: &Peer<RoleServer>,
    run: &Run,
    question: &Question,
) -> Result<Option<ElicitResult>, Fault> {
    let request = ElicitRequest::new(question.params()).into();
    let mut shown = Shown(None);
    let handle = shown.0.insert(peer.send_cancellable_request(request, PeerRequestOptions::no_options()).await?);
    let result = tokio::select! {
        result = &mut handle.rx => result,
        closed = closed(run, &question.request) => return Ok(closed.map(|()| None)?),
    };
    shown.0 = None;
    match result?? {
        ClientResult::ElicitResult(result) => Ok(Some(result)),
        _ => Err(Fault("its reply is not that of a form".into())),
    }
}

async fn closed(run: &Run, request: &str) -> Result<(), Error> {
    let mut records = 0;
    loop {
        tokio::time::sleep(LOOK).await;
        let now = run.info().await?.records;
        if std::mem::replace(&mut records, now) != now
            && run.report().await?.requests.iter().all(|open| open.id != request)
        {
            return Ok(());
        }
    }
}
