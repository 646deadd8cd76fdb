//! Follows a run until it ends, or needs something that this call cannot give.

use std::future::pending;
use std::time::Duration;

use rmcp::model::CallToolResponse;
use stepwell::{Error, Item, Report, Run};

use super::call::Call;
use super::elicit::{Asking, Reply, ask_in_session};
use super::hub::Fault;
use super::question::{Next, Question};

/// How long a call that only looks waits for a run that is at work. Most clients give up after a minute.
const PATIENCE: Duration = Duration::from_secs(30);

/// What a call has to do with its run.
#[derive(Clone, Copy, PartialEq)]
pub enum Stake {
    /// It started the run, and gives its result. Cancelling the call cancels the run.
    Owns,
    /// It gives the run's report.
    Looks,
}

impl Call<'_> {
    pub async fn follow(&self, run: &Run, stake: Stake, reply: Option<Reply>) -> Result<CallToolResponse, Fault> {
        let followed = async {
            self.progress.say(format!("run {}", run.id())).await;
            // Only the first call of a run has not seen the start of its stream.
            let from = if stake == Stake::Owns && reply.is_none() { 0 } else { run.info().await?.entries };
            tokio::select! {
                response = self.converse(run, stake, reply) => response,
                never = self.progress.of(run, from) => match never {},
                // One that only waits would hold up the stop. It goes on after the next start.
                (_, report) = async { (self.hub.stopping().await, run.paused().await) } => {
                    Ok(self.outcome(run, report?, stake, Some("the server is stopping")).into())
                }
            }
        };
        let response = self.unless_cancelled(followed).await;
        if self.context.ct.is_cancelled() && stake == Stake::Owns {
            run.cancel().await?;
        }
        response.map_err(|Fault(message)| Fault(format!("run `{}`: {message}", run.id())))
    }

    async fn converse(&self, run: &Run, stake: Stake, mut reply: Option<Reply>) -> Result<CallToolResponse, Fault> {
        let asking = Asking::of(&self.context);
        loop {
            let next = match reply.take() {
                Some(Reply { question, result }) => question.settle(result, run, self.hub).await?,
                None => Next::GoOn,
            };
            let question = match next {
                Next::Ask(question) => *question,
                Next::Leave(why) => return Ok(self.outcome(run, run.report().await?, stake, Some(&why)).into()),
                Next::GoOn => {
                    let report = tokio::select! {
                        report = next_stop(run, asking) => report?,
                        () = tokio::time::sleep(PATIENCE), if stake == Stake::Looks => run.report().await?,
                    };
                    match report.requests.first().filter(|_| asking != Asking::Cannot) {
                        Some(request) => Question::new(run, request.clone(), self.context.protocol_version()),
                        None => return Ok(self.outcome(run, report, stake, None).into()),
                    }
                }
            };
            if asking != Asking::InSession {
                return Ok(self.hub.tickets.issue(run, question).into());
            }
            match ask_in_session(&self.context.peer, run, &question).await {
                Ok(result) => reply = result.map(|result| Reply { question, result }),
                Err(Fault(why)) => {
                    let why = format!("the client could not ask the person: {why}");
                    return Ok(self.outcome(run, run.report().await?, stake, Some(&why)).into());
                }
            }
        }
    }
}

/// Waits until the run has ended, sleeps for long or has a question. If nobody can be asked, its other work goes first.
async fn next_stop(run: &Run, asking: Asking) -> Result<Report, Error> {
    let mut events = run.events_from(run.info().await?.entries);
    loop {
        let report = if asking == Asking::Cannot { run.paused().await? } else { run.report().await? };
        if !report.requests.is_empty() {
            return Ok(report);
        }
        // A question that times out soon does not make the run idle.
        let asks = async {
            while let Some(entry) = events.next().await {
                if matches!(entry.item, Item::Request(_)) {
                    return;
                }
            }
            pending().await
        };
        tokio::select! {
            report = run.idle() => return report,
            () = asks => {}
        }
    }
}
