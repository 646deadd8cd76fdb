//! The span of a run, a call and a resource call. Each is made whole when it ends, so none is held open.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use opentelemetry::SpanId;
use opentelemetry::trace::SpanKind;
use stepwell::{
    Ending, Name, ObservedCall, ObservedResourceCall, ObservedRun, ResourceOutcome, Tokens, Trace, Usage, Verdict,
    WorkflowObserver,
};

use super::Shared;
use super::draft::Draft;
use super::ids::Ids;
use super::queue::Rank;
use crate::words::{self, ENDINGS, VERDICTS};

pub(super) struct WorkflowSpans {
    pub shared: Arc<Shared>,
    pub name: Name,
}

impl WorkflowSpans {
    fn sampled(&self, run: &ObservedRun) -> Option<Ids> {
        Some(Ids::of(run)).filter(|ids| self.shared.samples(ids.trace))
    }

    fn draft(&self, name: &str, run: &ObservedRun, ids: &Ids, id: SpanId, parent: SpanId) -> Draft<'_> {
        let mut draft = Draft::new(&self.shared, name, ids.trace, id, parent);
        draft.set("stepwell.workflow", self.name.clone());
        draft.word("stepwell.run.id", run.id);
        draft
    }
}

impl WorkflowObserver for WorkflowSpans {
    fn run(&self, run: &ObservedRun, ending: Option<&Ending>, usage: Usage) {
        let Some(ids) = self.sampled(run) else { return };
        self.shared.queue.add(Rank::Run, || {
            let verb = if run.resumed.is_some() { "resume" } else { "run" };
            let mut draft = self.draft(&format!("{verb} {}", self.name), run, &ids, ids.run(), ids.parent);
            draft.set("stepwell.outcome", ending.map_or("waiting", |ending| ENDINGS[words::ending(ending)]));
            draft.count("stepwell.calls", usage.calls);
            draft.count("stepwell.fuel", usage.fuel);
            tokens(&mut draft, usage.tokens);
            if let Some(Ending::Failed(failure)) = ending {
                draft.failure(failure);
                failure.step.iter().for_each(|step| draft.set("stepwell.step", step.clone()));
            }
            let began = SystemTime::UNIX_EPOCH + Duration::from_millis(run.resumed.unwrap_or(run.started).0);
            draft.lasting(began, SystemTime::now())
        });
    }

    fn call(&self, run: &ObservedRun, call: &ObservedCall) {
        let Some(ids) = self.sampled(run) else { return };
        self.shared.queue.add(Rank::Call, || {
            let mut draft = self.draft(&format!("step {}", call.trace.step), run, &ids, ids.call(call), ids.run());
            identify(&mut draft, &call.trace);
            draft.set("stepwell.outcome", VERDICTS[words::verdict(call.verdict)]);
            draft.count("stepwell.fuel", call.usage.fuel);
            draft.count("stepwell.memory", call.usage.peak_memory);
            match (call.verdict, &call.failure) {
                (_, Some(failure)) => draft.failure(failure),
                (Verdict::Retrying(cause) | Verdict::Failed(cause), None) => draft.error(&cause.to_string(), None),
                _ => {}
            }
            draft.lasting(call.began, call.ended)
        });
    }

    fn resource_call(&self, run: &ObservedRun, call: &ObservedResourceCall, outcome: ResourceOutcome) {
        let Some(ids) = self.sampled(run) else { return };
        self.shared.queue.add(Rank::ResourceCall, || {
            let said =
                |name| call.attributes.iter().find(|(key, _)| *key == name).and_then(|(_, value)| value.as_str());
            let model = said("gen_ai.operation.name").zip(said("gen_ai.request.model"));
            let name = match (said("mcp.method.name"), said("gen_ai.tool.name"), model) {
                (Some(verb), Some(target), _) | (None, _, Some((verb, target))) => format!("{verb} {target}"),
                (Some(verb), None, _) => verb.into(),
                (None, _, None) => format!("{}.{}", call.resource, call.method),
            };
            let mut draft = self.draft(&name, run, &ids, ids.resource_call(call), ids.caller(call));
            draft.span.span_kind = SpanKind::Client;
            identify(&mut draft, &call.caller);
            draft.set("stepwell.resource", call.resource.clone());
            draft.word("stepwell.method", &call.method);
            draft.set("stepwell.outcome", words::resource_outcome(outcome));
            let others = call.attributes.iter().filter(|(name, _)| *name != "error.type");
            others.for_each(|(name, value)| draft.json(name, value));
            // Only a model call's own span has the standard names, because viewers add those up over a trace.
            if model.is_some() && !call.tokens.is_zero() {
                draft.count("gen_ai.usage.input_tokens", call.tokens.input);
                draft.count("gen_ai.usage.output_tokens", call.tokens.output);
            } else {
                tokens(&mut draft, call.tokens);
            }
            match (outcome, said("error.type")) {
                (ResourceOutcome::Failed(error), _) => draft.error(&error.kind, Some(&error.message)),
                (_, Some(kind)) => draft.error(kind, None),
                _ => {}
            }
            draft.lasting(call.began, SystemTime::now())
        });
    }

    fn origin(&self, run: &ObservedRun, call: &ObservedResourceCall) -> Option<String> {
        let ids = Ids::of(run);
        Some(ids.origin(call, self.shared.samples(ids.trace)))
    }
}

fn identify(draft: &mut Draft, trace: &Trace) {
    draft.set("stepwell.step", trace.step.clone());
    draft.count("stepwell.call", trace.call.0);
    draft.count("stepwell.attempt", trace.attempt.into());
}

fn tokens(draft: &mut Draft, tokens: Tokens) {
    if !tokens.is_zero() {
        draft.count("stepwell.tokens.input", tokens.input);
        draft.count("stepwell.tokens.output", tokens.output);
    }
}
