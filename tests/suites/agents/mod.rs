//! The workflows of `steps/` that use a model.
mod terraform_agent;
mod corrective_rag;
mod react_agent;
mod scripted;
mod write_a_check;
