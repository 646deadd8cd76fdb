//! MCP: each workflow is a tool, and `validate` runs an agent's own check.

mod call;
mod elicit;
mod follow;
mod form;
mod handler;
mod http;
mod hub;
mod outcome;
mod progress;
mod question;
mod stdio;
mod tools;
mod validate;

use std::sync::Arc;

use stepwell::Limits;

pub(crate) use self::http::route;

/// How agents are served: on stdio by [`Mcp::serve_stdio`], or at `/mcp` by [`Server::mcp`](crate::Server::mcp).
///
/// ```no_run
/// use stepwell::Manifest;
/// use stepwell_server::{Catalog, Mcp};
///
/// # async fn example(engine: &stepwell::Engine) -> std::io::Result<()> {
/// let load = async || Catalog::load(engine, [|| Manifest::open("orders")]).await.map_err(|error| error.to_string());
/// Mcp::default().serve_stdio(engine, load, |_, _| {}, std::future::pending()).await
/// # }
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Mcp {
    agent_answers: bool,
    limits: Limits,
    command: Option<Arc<Spell>>,
}

impl std::fmt::Debug for Mcp {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { agent_answers, limits, .. } = self;
        f.debug_struct("Mcp").field("agent_answers", agent_answers).field("limits", limits).finish_non_exhaustive()
    }
}

type Spell = dyn Fn(&[&str]) -> String + Send + Sync;

impl Mcp {
    /// Gives the agent a tool that answers runs' questions, approvals included. By default only a person can.
    pub fn let_agent_answer(self) -> Self {
        Self { agent_answers: true, ..self }
    }

    /// The limits of `validate`, over those of [`Trial::limits`](stepwell_validate::Trial::limits).
    pub fn validate_limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Spells arguments of `stepwell` as a line for a person to paste. By default no command is suggested.
    pub fn command(self, spell: impl Fn(&[&str]) -> String + Send + Sync + 'static) -> Self {
        Self { command: Some(Arc::new(spell)), ..self }
    }
}
