//! The workflows of `steps/` that use a model.
mod corrective_rag;
mod react_agent;
mod scripted;
mod terraform_agent;
mod write_a_check;
