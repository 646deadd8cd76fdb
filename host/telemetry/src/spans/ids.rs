//! Ids are derived from the run, so that every host which works on it adds to one trace and nothing is remembered.

use std::time::SystemTime;

use opentelemetry::{SpanId, TraceId};
use sha2::{Digest, Sha256};
use stepwell::{ObservedCall, ObservedResourceCall, ObservedRun, Trace};

pub struct Ids {
    /// Of its id and its start, because an id that a user gave may be given again.
    run: [u8; 16],
    resumed: u64,
    pub trace: TraceId,
    /// The span that the run is under, or else `INVALID`.
    pub parent: SpanId,
}

impl Ids {
    pub fn of(observed: &ObservedRun) -> Self {
        let run = digest(observed.id.as_bytes(), &[observed.started.0]);
        let own = (TraceId::from_bytes(run), SpanId::INVALID);
        let (trace, parent) = observed.origin.and_then(parse).unwrap_or(own);
        Self { run, resumed: observed.resumed.map_or(0, |at| at.0), trace, parent }
    }

    pub fn run(&self) -> SpanId {
        self.span(&[self.resumed])
    }

    pub fn call(&self, call: &ObservedCall) -> SpanId {
        self.stretch(&call.trace, call.began)
    }

    pub fn caller(&self, call: &ObservedResourceCall) -> SpanId {
        self.stretch(&call.caller, call.caller_began)
    }

    pub fn resource_call(&self, call: &ObservedResourceCall) -> SpanId {
        self.span(&[call.caller.call.0, nanos(call.began)])
    }

    /// The resource call as a W3C `traceparent`.
    pub fn origin(&self, call: &ObservedResourceCall, is_sampled: bool) -> String {
        format!("00-{}-{}-0{}", self.trace, self.resource_call(call), u8::from(is_sampled))
    }

    fn stretch(&self, trace: &Trace, began: SystemTime) -> SpanId {
        self.span(&[trace.call.0, trace.attempt.into(), nanos(began)])
    }

    fn span(&self, numbers: &[u64]) -> SpanId {
        SpanId::from_bytes(digest(&self.run, numbers))
    }
}

fn parse(traceparent: &str) -> Option<(TraceId, SpanId)> {
    let mut parts = traceparent.split('-').skip(1);
    Some((TraceId::from_hex(parts.next()?).ok()?, SpanId::from_hex(parts.next()?).ok()?))
}

fn digest<const N: usize>(bytes: &[u8], numbers: &[u64]) -> [u8; N] {
    let hash =
        numbers.iter().fold(Sha256::new_with_prefix(bytes), |hash, number| hash.chain_update(number.to_le_bytes()));
    *hash.finalize().first_chunk().expect("an id is shorter than a digest")
}

fn nanos(time: SystemTime) -> u64 {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_nanos() as u64
}
