//! Keeps the head and tail of stdout and stderr. It always accepts, so a flood cannot cost a panic its message.

use std::collections::VecDeque;
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use wasmtime::Result;
use wasmtime::component::Resource;
use wasmtime_wasi::p2::bindings::cli::{stderr, stdout};
use wasmtime_wasi::p2::{DynOutputStream, OutputStream, Pollable, StreamResult};

use crate::guest::Guest;

#[derive(Clone)]
pub struct Sink(Arc<Mutex<Log>>);

#[derive(Default)]
struct Log {
    /// The size of the head, and of the tail.
    half: usize,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    written: u64,
}

impl Sink {
    pub fn text(&self) -> String {
        let Log { head, tail, written, .. } = &mut *self.0.lock();
        let gap = match *written - (head.len() + tail.len()) as u64 {
            0 => String::new(),
            dropped => format!("\n[{dropped} bytes left out]\n"),
        };
        String::from_utf8_lossy(&[head, gap.as_bytes(), tail.make_contiguous()].concat()).into()
    }
}

#[wasmtime_wasi::async_trait]
impl Pollable for Sink {
    async fn ready(&mut self) {}
}

impl OutputStream for Sink {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        let log = &mut *self.0.lock();
        log.written += bytes.len() as u64;
        let (head, rest) = bytes.split_at(bytes.len().min(log.half - log.head.len()));
        log.head.extend(head);
        log.tail.extend(&rest[rest.len().saturating_sub(log.half)..]);
        log.tail.drain(..log.tail.len().saturating_sub(log.half));
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(64 << 10)
    }
}

impl stdout::Host for Guest {
    fn get_stdout(&mut self) -> Result<Resource<DynOutputStream>> {
        let half = (self.limits.log / 2) as usize;
        let sink = self.wasi.log.get_or_insert_with(|| Sink(Arc::new(Mutex::new(Log { half, ..Log::default() }))));
        Ok(self.wasi.table.push(Box::new(sink.clone()) as DynOutputStream)?)
    }
}

impl stderr::Host for Guest {
    fn get_stderr(&mut self) -> Result<Resource<DynOutputStream>> {
        stdout::Host::get_stdout(self)
    }
}
