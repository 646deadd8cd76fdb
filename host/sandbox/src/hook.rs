//! The futures of wasmtime's hooks. A call passes a dozen hooks, and nearly all have nothing to wait for.

use std::pin::Pin;
use std::task::Poll;

pub type Hooked<'a, T> = Pin<Box<dyn Future<Output = wasmtime::Result<T>> + Send + 'a>>;

/// A future that is ready with `value()`. If `value` captures nothing, nothing is allocated for it.
pub fn at_once<'a, T>(value: impl Fn() -> T + Send + 'a) -> Hooked<'a, T> {
    Box::pin(std::future::poll_fn(move |_| Poll::Ready(Ok(value()))))
}

pub fn refuse<'a, T: Send + 'a>(error: impl Into<wasmtime::Error>) -> Hooked<'a, T> {
    Box::pin(std::future::ready(Err(error.into())))
}
