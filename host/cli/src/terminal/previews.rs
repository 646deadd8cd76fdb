//! Shows what a model is writing, as it writes it.

use std::collections::HashSet;
use std::io::Write;
use std::time::{Duration, Instant};

use stepwell::{CallId, Trace};

use super::escape;

/// After this long with nothing new, a call's line is ended and another may have the terminal.
const QUIET: Duration = Duration::from_secs(1);

/// One call at a time: the texts of several at once would be unreadable. Each one's whole reply is in the run's history.
#[derive(Default)]
pub struct Previews {
    writer: Option<(Trace, Instant)>,
    /// The calls of which some text was not shown.
    missed: HashSet<CallId>,
}

impl Previews {
    pub fn add(&mut self, call: &Trace, text: &str) {
        let heading = match (self.is_writing(), &self.writer) {
            (true, Some((writer, _))) if writer == call => String::new(),
            (true, _) => return self.missed.extend([call.call]),
            (false, _) => format!("{} writes: {}", call.step, if self.missed.remove(&call.call) { "…" } else { "" }),
        };
        self.writer = Some((call.clone(), Instant::now()));
        write!(std::io::stderr(), "{heading}{}", escape(text).replace('\n', "\n  ")).ok();
    }

    pub fn is_writing(&mut self) -> bool {
        if self.writer.as_ref().is_some_and(|(_, at)| at.elapsed() > QUIET) {
            self.end();
        }
        self.writer.is_some()
    }

    pub fn end(&mut self) {
        if self.writer.take().is_some() {
            writeln!(std::io::stderr()).ok();
        }
    }
}
