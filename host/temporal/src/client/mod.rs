//! Starting runs, reading them and acting on them. Reading needs no worker and no code: it folds the run's history.

mod events;
mod history;
mod list;
mod mirror;
mod run;
mod start;

pub use events::Events;
pub use list::RunInfo;
pub use run::{Moment, Run};
pub(crate) use start::Place;
