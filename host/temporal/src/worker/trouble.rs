//! Tells the operator what a worker could not do.

use std::sync::Arc;

use parking_lot::Mutex;
use stepwell::Error;

type Listener = dyn Fn(&str) + Send + Sync;

/// With the last message, because Temporal has each job tried again and again.
#[derive(Clone, Default)]
pub struct Trouble(Option<Arc<Listener>>, Arc<Mutex<String>>);

impl Trouble {
    pub fn new(listener: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(listener)), Arc::default())
    }

    pub fn tell(&self, run: &str, error: &Error) {
        let message = format!("run `{run}` cannot go on here: {error}");
        let is_new = std::mem::replace(&mut *self.1.lock(), message.clone()) != message;
        self.0.iter().filter(|_| is_new).for_each(|listener| listener(&message));
    }
}
