//! The model's waits, questions and timers.

use serde_json::Value;
use stepwell_core::{Event, Wait};

use crate::model::{Call, Model, Phase};
use crate::routing::{Parcel, Place};
use crate::workflows::REPLY;

fn may_take(wait: &Wait, place: &Place, Parcel { event, place: from }: &Parcel) -> bool {
    let key = |json: &stepwell_core::Json| json.parse::<Value>().unwrap()["key"].take();
    match &wait.matching {
        _ if !wait.kinds.contains(&event.kind) => false,
        Some(matching) if &*event.kind == REPLY => !wait.by_id && key(matching) == key(&event.payload),
        _ => !place.scope.iter().zip(&from.scope).any(|(own, other)| own.0 == other.0 && own.1 != other.1),
    }
}

impl Call {
    fn go_on(&mut self, answer: Option<Event>) {
        self.answers.insert(self.committed - 1, answer);
        self.phase = Phase::Ready;
    }

    fn prompt(&self) -> Option<&Event> {
        if let Phase::Waiting(wait, _) = &self.phase { wait.prompt.as_ref() } else { None }
    }

    fn timer(&self) -> Option<u64> {
        match self.phase {
            Phase::Backoff(at) | Phase::Waiting(_, Some(at)) => Some(at),
            _ => None,
        }
    }
}

impl Model {
    pub fn begin_wait(&mut self, at: usize, wait: Wait) {
        let call = &mut self.calls[at];
        self.waits += 1;
        call.waiting_since = self.waits;
        if let Some(held) = self.held.iter().position(|parcel| may_take(&wait, &call.out, parcel)) {
            self.seen.insert("held");
            return call.go_on(Some(self.held.remove(held).event));
        }
        let deadline = wait.timeout_ms.map(|timeout| self.now + timeout);
        call.phase = Phase::Waiting(wait, deadline);
    }

    /// An event ends the oldest wait that may take it, or is held.
    pub fn signal(&mut self, parcel: Parcel) {
        let takes =
            |call: &&mut Call| matches!(&call.phase, Phase::Waiting(wait, _) if may_take(wait, &call.out, &parcel));
        match self.calls.iter_mut().filter(takes).min_by_key(|call| call.waiting_since) {
            Some(call) => {
                call.go_on(Some(parcel.event));
                self.seen.insert("signalled");
            }
            None => self.held.push(parcel),
        }
    }

    /// What the outside is being asked.
    pub fn prompts(&self) -> Vec<Event> {
        let questions = self.questions.iter().map(|parcel| &parcel.event);
        self.calls.iter().filter_map(Call::prompt).chain(questions).cloned().collect()
    }

    pub fn answer(&mut self, prompt: &Event, event: Event) {
        self.seen.insert("answered");
        if let Some(call) = self.calls.iter_mut().find(|call| call.prompt() == Some(prompt)) {
            return call.go_on(Some(event));
        }
        let at = self.questions.iter().position(|question| question.event == *prompt).unwrap();
        let place = self.questions.remove(at).place;
        self.trigger(Parcel { event, place }, None);
        self.close_batches();
    }

    pub fn next_timer(&self) -> Option<u64> {
        self.calls.iter().filter_map(Call::timer).min()
    }

    pub fn fire_timers(&mut self) {
        for call in self.calls.iter_mut().filter(|call| call.timer().is_some_and(|at| at <= self.now)) {
            if let Phase::Waiting(..) = std::mem::take(&mut call.phase) {
                call.go_on(None);
                self.seen.insert("timed out");
            }
        }
    }

    pub fn is_stalled(&self) -> bool {
        let is_idle = self.calls.iter().all(|call| matches!(call.phase, Phase::Waiting(..)));
        is_idle && self.next_timer().is_none() && self.prompts().is_empty()
    }
}
