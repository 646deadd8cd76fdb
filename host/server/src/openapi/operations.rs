//! What each route takes and gives. The names are those in `components.json`.

use super::Content::{self, Media, Nothing, Schema};
use super::Operation;

const LINES: &[(u16, Content)] = &[(200, Media(&["application/x-ndjson"]))];
const DRAWING: &[(u16, Content)] = &[(200, Media(&["image/svg+xml"]))];
const OUTLINE: &[(u16, Content)] = &[(200, Schema("Outline"))];
const REPORT: &[(u16, Content)] = &[(200, Schema("Report"))];
const DONE: &[(u16, Content)] = &[(200, Schema("Done"))];
const UNSUCCESSFUL: (u16, Content) = (500, Schema("Unsuccessful"));
/// MCP has its own errors, which need not be JSON.
const MCP: &[(u16, Content)] = &[
    (200, Media(&["text/event-stream", "application/json"])),
    (202, Nothing),
    (400, Nothing),
    (404, Nothing),
    (405, Nothing),
    (406, Nothing),
    (415, Nothing),
    (422, Nothing),
];

fn route(route: &'static str, id: &'static str, summary: &'static str) -> Operation {
    Operation { route, id, summary, parameters: &[], takes: None, gives: &[], needs_token: true }
}

impl Operation {
    fn with(self, parameters: &'static [&'static str]) -> Self {
        Self { parameters, ..self }
    }

    fn takes(self, schema: &'static str) -> Self {
        Self { takes: Some(schema), ..self }
    }

    fn gives(self, gives: &'static [(u16, Content)]) -> Self {
        Self { gives, ..self }
    }

    fn public(self) -> Self {
        Self { needs_token: false, ..self }
    }
}

pub(super) fn all() -> impl Iterator<Item = Operation> {
    [workflows(), handlers(), runs(), others()].into_iter().flatten()
}

fn workflows() -> Vec<Operation> {
    vec![
        route("GET /workflows", "listWorkflows", "The names that are served").gives(&[(200, Schema("Workflows"))]),
        route("GET /workflows/{name}", "getWorkflow", "Its components, steps and kinds").gives(OUTLINE),
        route("GET /workflows/{name}/schema", "getSchemas", "Its input and result").gives(&[(200, Schema("Schemas"))]),
        route("GET /workflows/{name}/events", "getKinds", "Its kinds").gives(&[(200, Schema("EventSchemas"))]),
        route("GET /workflows/{name}/representation", "getGraph", "Its graph").gives(&[(200, Schema("Graph"))]),
        route("GET /workflows/{name}/graph.svg", "drawWorkflow", "Its graph, drawn").gives(DRAWING),
        route("POST /workflows/{name}/run", "run", "Start a run, and wait for its end")
            .takes("Order")
            .gives(&[(200, Schema("Handler")), UNSUCCESSFUL]),
        route("POST /workflows/{name}/run-nowait", "start", "Start a run, and return once it is stored")
            .takes("Order")
            .gives(&[(200, Schema("Handler"))]),
    ]
}

fn handlers() -> Vec<Operation> {
    vec![
        route("GET /handlers", "listHandlers", "Handlers, newest first")
            .with(&["statuses", "workflow_names", "limit", "before"])
            .gives(&[(200, Schema("Handlers"))]),
        route("GET /handlers/{id}", "getHandler", "Its latest run: 202 until that has ended").gives(&[
            (200, Schema("Handler")),
            (202, Schema("Handler")),
            UNSUCCESSFUL,
        ]),
        route("GET /results/{id}", "getResult", "The handler, with a result that is in no envelope").gives(&[
            (200, Schema("Result")),
            (202, Schema("Result")),
            UNSUCCESSFUL,
        ]),
        route("POST /handlers/{id}/cancel", "cancelHandler", "Cancel its run").with(&["purge"]).gives(DONE),
        route("GET /events/{id}", "streamEvents", "Its stream, as envelopes: 204 if it has ended and none is left")
            .with(&["after_sequence", "last_event_id", "sse", "include_internal", "include_qualified_name"])
            .gives(&[(200, Media(&["text/event-stream", "application/x-ndjson"])), (204, Nothing)]),
        route("POST /events/{id}", "sendEvent", "Answer its run").takes("Sent").gives(DONE),
    ]
}

fn runs() -> Vec<Operation> {
    vec![
        route("GET /runs", "listRuns", "Runs, newest first")
            .with(&["status", "workflow", "limit", "before"])
            .gives(&[(200, Schema("Runs"))]),
        route("GET /runs/{id}", "getRun", "Its report and progress").gives(&[(200, Schema("Run"))]),
        route("GET /runs/{id}/workflow", "getRunWorkflow", "The workflow that it began on").gives(OUTLINE),
        route("GET /runs/{id}/graph.svg", "drawRun", "That workflow's graph, drawn").gives(DRAWING),
        route("GET /runs/{id}/requests", "getRequests", "Its open questions").gives(&[(200, Schema("Requests"))]),
        route("GET /runs/{id}/state", "getState", "Its state at a point")
            .with(&["at"])
            .gives(&[(200, Schema("Moment"))]),
        route("GET /runs/{id}/history", "getHistory", "A page of its calls, in full")
            .with(&["after", "limit", "call"])
            .gives(&[(200, Schema("History"))]),
        route("GET /runs/{id}/calls", "streamCalls", "Its calls, in brief").with(&["after", "follow"]).gives(LINES),
        route("GET /runs/{id}/stream", "streamEntries", "Its stream").with(&["from", "trace"]).gives(LINES),
        route("GET /runs/{id}/watch", "watchRun", "Its calls and its stream").with(&["after", "from"]).gives(LINES),
        route("POST /runs/{id}/answer", "answerRun", "Answer it").takes("Answer").gives(DONE),
        route("POST /runs/{id}/cancel", "cancelRun", "Cancel it").gives(REPORT),
        route("POST /runs/{id}/resume", "resumeRun", "Go on after a failure or a cancellation").gives(REPORT),
        route("POST /runs/{id}/fork", "forkRun", "Start a new run from a point of it").takes("Fork").gives(REPORT),
    ]
}

fn others() -> Vec<Operation> {
    vec![
        route("POST /mcp", "sendMcp", "MCP over streamable HTTP: a message").takes("Object").gives(MCP),
        route("GET /mcp", "streamMcp", "MCP over streamable HTTP: a session's stream").gives(MCP),
        route("DELETE /mcp", "endMcp", "MCP over streamable HTTP: end a session").gives(MCP),
        route("GET /metrics", "getMetrics", "Prometheus metrics")
            .gives(&[(200, Media(&["application/openmetrics-text"]))]),
        route("GET /health", "getHealth", "Whether it takes work and can read its store")
            .gives(&[(200, Schema("Health")), (503, Schema("Health"))])
            .public(),
        route("GET /openapi.json", "getOpenApi", "This document").gives(&[(200, Schema("Object"))]).public(),
        route("GET /", "getPage", "The page").gives(&[(200, Media(&["text/html"]))]).public(),
        route("GET /page/{file}", "getPageFile", "One of the page's files")
            .gives(&[(200, Media(&["text/javascript", "text/css", "image/svg+xml"]))])
            .public(),
    ]
}
