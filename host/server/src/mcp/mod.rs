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
#[derive(Clone, Default)]
#[must_use]
pub struct Mcp {
    agent_answers: bool,
    limits: Limits,
    command: Option<Arc<Spell>>,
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
