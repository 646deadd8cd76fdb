//! The page's files, and the drawings that it shows.

use axum::extract::{Path, State};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use include_dir::{Dir, include_dir};
use stepwell::{Error, Outline};
use stepwell_draw::Drawing;

use crate::problem::{Problem, Reply};
use crate::runs::Named;
use crate::server::App;
use crate::workflows::served;

static FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/page");

/// With trusted types, the browser itself refuses to take a string for markup. The one exception is for the drawing.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                      base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
                      require-trusted-types-for 'script'; trusted-types drawing";

pub async fn index() -> Response {
    respond("text/html; charset=utf-8", include_str!("../page/index.html"))
}

pub async fn file(Path(name): Path<String>) -> Reply {
    let kind = match name.rsplit_once('.') {
        Some((_, "js")) => Some("text/javascript; charset=utf-8"),
        Some((_, "css")) => Some("text/css; charset=utf-8"),
        Some((_, "svg")) => Some("image/svg+xml"),
        _ => None,
    };
    let (kind, file) = kind.zip(FILES.get_file(&name)).ok_or_else(|| Problem::missing("file", &name))?;
    Ok(respond(kind, file.contents()))
}

pub async fn workflow_graph(State(app): State<App>, Path(name): Path<String>) -> Reply {
    draw(&served(&app, &name)?.outline).await
}

pub async fn run_graph(Named(run): Named) -> Reply {
    draw(&run.workflow().outline()).await
}

async fn draw(outline: &Outline) -> Reply {
    let drawing = Drawing::of(outline);
    let svg = tokio::task::spawn_blocking(move || stepwell_draw::svg(&drawing)).await;
    Ok(respond("image/svg+xml", svg.map_err(|error| Error::Host(error.to_string()))?))
}

fn respond(kind: &'static str, body: impl IntoResponse) -> Response {
    let headers = [
        (header::CONTENT_TYPE, kind),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::REFERRER_POLICY, "no-referrer"),
    ];
    (headers, body).into_response()
}
