//! One workflow's series. Those of runs and calls are looked up once, so that counting is only a few atomic additions.

use std::sync::Arc;

use prometheus_client::metrics::counter::Counter;
use stepwell::{
    Ending, Name, ObservedCall, ObservedResourceCall, ObservedRun, ResourceOutcome, Usage, WorkflowObserver,
};

use super::Families;
use super::durations::Durations;
use crate::words::{self, ENDINGS, VERDICTS};

pub struct WorkflowMetrics {
    all: Arc<Families>,
    name: Name,
    runs: [Counter; ENDINGS.len()],
    steps: Vec<Step>,
}

struct Step {
    calls: [Counter; VERDICTS.len()],
    durations: Durations,
    fuel: Counter,
}

impl WorkflowMetrics {
    pub(super) fn new(all: Arc<Families>, name: Name, steps: &[Name]) -> Self {
        let step = |step: &Name| {
            let [workflow, step] = all.steps.admit([name.clone(), step.clone()]);
            let labels = [("workflow", workflow), ("step", step)];
            Step {
                calls: VERDICTS.map(|word| all.calls.get_or_create_owned(&(labels.clone(), [("outcome", word)]))),
                durations: all.call_durations.get_or_create_owned(&labels),
                fuel: all.fuel.get_or_create_owned(&labels),
            }
        };
        let steps = steps.iter().map(step).collect();
        let labels = all.workflows.admit([name.clone()]).map(|name| ("workflow", name));
        let runs = ENDINGS.map(|word| all.runs.get_or_create_owned(&(labels.clone(), [("outcome", word)])));
        Self { all, name, runs, steps }
    }
}

impl WorkflowObserver for WorkflowMetrics {
    fn run(&self, _: &ObservedRun, ending: Option<&Ending>, _: Usage) {
        if let Some(ending) = ending {
            self.runs[words::ending(ending)].inc();
        }
    }

    fn call(&self, _: &ObservedRun, call: &ObservedCall) {
        let step = &self.steps[call.place];
        step.calls[words::verdict(call.verdict)].inc();
        step.durations.observe(call.ended.duration_since(call.began).unwrap_or_default());
        step.fuel.inc_by(call.usage.fuel);
    }

    fn resource_call(&self, _: &ObservedRun, call: &ObservedResourceCall, outcome: ResourceOutcome) {
        let all = &self.all;
        let [workflow, resource] = all.resources.admit([self.name.clone(), call.resource.clone()]);
        let labels = [("workflow", workflow), ("resource", resource)];
        all.resource_calls.get_or_create(&(labels.clone(), [("outcome", words::resource_outcome(outcome))])).inc();
        all.resource_durations.get_or_create(&labels).observe(call.began.elapsed().unwrap_or_default());
        if !call.tokens.is_zero() {
            for (kind, count) in [("input", call.tokens.input), ("output", call.tokens.output)] {
                all.tokens.get_or_create(&(labels.clone(), [("type", kind)])).inc_by(count);
            }
        }
    }
}
