//! `GET /metrics`, and the counting of requests.

use axum::Router;
use axum::extract::rejection::RawPathParamsRejection;
use axum::extract::{RawPathParams, Request, State};
use axum::http::header;
use axum::middleware::{Next, from_fn, map_response_with_state};
use axum::response::{IntoResponse, Response};
use stepwell_telemetry::Metrics;

use crate::server::App;

/// For a request that reached no route. Its path is the client's own text, of which there is no end.
const NO_ROUTE: &str = "(none)";

#[derive(Clone)]
struct Route(String);

pub async fn show(State(app): State<App>) -> impl IntoResponse {
    ([(header::CONTENT_TYPE, Metrics::CONTENT_TYPE)], app.metrics.text(&app.engine))
}

/// Counts every response, also the refusals of the layers that `routes` has.
pub fn counted(routes: Router, app: &App) -> Router {
    routes.route_layer(from_fn(name)).layer(map_response_with_state(app.metrics.clone(), count))
}

async fn name(parameters: Result<RawPathParams, RawPathParamsRejection>, request: Request, next: Next) -> Response {
    let route = parameters.ok().and_then(|parameters| pattern(request.uri().path(), parameters.iter()));
    let mut response = next.run(request).await;
    if let Some(route) = route {
        response.extensions_mut().insert(Route(route));
    }
    response
}

async fn count(State(metrics): State<Metrics>, mut response: Response) -> Response {
    let route = response.extensions_mut().remove().map_or_else(|| NO_ROUTE.into(), |Route(route)| route);
    metrics.request(route, response.status().as_u16());
    response
}

/// The route that `path` matched, with `{name}` for each parameter.
fn pattern<'a>(path: &str, parameters: impl Iterator<Item = (&'a str, &'a str)>) -> Option<String> {
    let (mut parameters, mut pattern) = (parameters.peekable(), String::with_capacity(32));
    for (place, segment) in path.split('/').skip(1).enumerate() {
        // No route begins with a parameter, and only a parameter can have an escape.
        match parameters.next_if(|(_, value)| place > 0 && (segment == *value || segment.contains('%'))) {
            Some((name, _)) => pattern.extend(["/{", name, "}"]),
            None => pattern.extend(["/", segment]),
        }
    }
    parameters.next().is_none().then_some(pattern)
}
