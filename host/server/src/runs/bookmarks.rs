//! Where pages of history left off. A history can only be read from its start, which each page would otherwise do.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use stepwell::{CallRecord, Error, History, Name, Run, Timestamp};
use tokio::time::{Instant, sleep_until};

/// Each holds its run as it stood at that point, so there are few, and not for long.
const MOST: usize = 4;
const KEPT_FOR: Duration = Duration::from_secs(10);

/// Oldest first.
#[derive(Default)]
pub struct Bookmarks(Arc<Mutex<VecDeque<Bookmark>>>);

struct Bookmark {
    reader: Reader,
    /// The reader has given no call that ended after this point.
    point: u64,
    expires: Instant,
}

pub struct Reader {
    /// With its start, because the id of a run that was removed can be used again.
    run: (Name, Timestamp),
    history: History,
    unread: Option<CallRecord>,
}

impl Bookmarks {
    /// A reader that has yet to give each call that ended after the point `after`, and perhaps earlier ones.
    pub async fn open(&self, run: &Run, after: u64) -> Result<Reader, Error> {
        let info = run.info().await?;
        let key = (info.id, info.started);
        let marked = {
            let mut marks = self.0.lock();
            let usable = marks.iter().enumerate().filter(|(_, mark)| mark.reader.run == key && mark.point <= after);
            let nearest = usable.max_by_key(|(_, mark)| mark.point).map(|(place, _)| place);
            nearest.and_then(|place| marks.remove(place))
        };
        match marked {
            Some(mark) => Ok(mark.reader),
            None => Ok(Reader { run: key, history: run.history().await?, unread: None }),
        }
    }

    /// `unread` is the call that `reader` gave last, and the first that ended after `point`.
    pub fn keep(&self, reader: Reader, point: u64, unread: CallRecord) {
        let (reader, expires) = (Reader { unread: Some(unread), ..reader }, Instant::now() + KEPT_FOR);
        let (mut marks, weak) = (self.0.lock(), Arc::downgrade(&self.0));
        if marks.len() == MOST {
            marks.pop_front();
        }
        marks.push_back(Bookmark { reader, point, expires });
        tokio::spawn(async move {
            sleep_until(expires).await;
            weak.upgrade().inspect(|marks| marks.lock().retain(|mark| mark.expires > expires));
        });
    }
}

impl Reader {
    pub async fn next(&mut self) -> Result<Option<CallRecord>, Error> {
        if let Some(call) = self.unread.take() {
            return Ok(Some(call));
        }
        match self.history.next().await? {
            // That may be the end that the store had at the time of an earlier page.
            None => self.history.next().await,
            call => Ok(call),
        }
    }
}
