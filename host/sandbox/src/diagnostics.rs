//! Why a guest did not return, and where it was.

use wasmtime::component::ResourceTableError;
use wasmtime::{FrameInfo, Trap, WasmBacktrace};
use wasmtime_wasi::I32Exit;

use crate::Halt;
use crate::config::BACKTRACE_FRAMES;
use crate::symbols::{Place, Symbols};
use crate::wasi::MOST_HANDLES;

const FRAMES_SHOWN: usize = 12;
const LONGEST_NAME: usize = 200;
/// The frame from which the Rust SDK calls a step. Nothing from there outward is the author's.
const STEP_ENTRY: &str = "stepwell_enter_step";

/// The beginnings of the names of frames that belong to a language's runtime or to the SDK.
const RUNTIME: &[&str] = &[
    "std::",
    "core::",
    "alloc::",
    "__rust",
    "rust_",
    "panic_",
    "abort",
    "dlmalloc",
    "stepwell_sdk::",
    "stepwell:step/",
    "wit_bindgen",
    "wasi:",
    "cabi_",
    "_start",
];

/// Why a guest did not return.
#[derive(Debug)]
pub struct Fault {
    /// What happened.
    pub kind: FaultKind,
    /// The guest's own frames, innermost first. The names are the guest's words.
    pub backtrace: Vec<String>,
}

/// What ended a guest. Each message goes on from the step's name.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FaultKind {
    #[error("the host ended the execution")]
    Halted,
    #[error("ran out of fuel")]
    OutOfFuel,
    #[error("needed {needed} bytes of memory")]
    OutOfMemory { needed: u64 },
    #[error("overflowed its stack")]
    StackOverflow,
    #[error("ran out of time")]
    Timeout,
    /// It passed more to the host at once than [`CallLimits::output`](crate::CallLimits).
    #[error("passed too much to the host at once")]
    Oversized,
    /// It passed a bound that is fixed.
    #[error("wanted more than {most} {what}")]
    TooMany { what: &'static str, most: usize },
    #[error("exited with code {0}")]
    Exited(i32),
    /// It ran `unreachable`, as a panic or an abort does.
    #[error("panicked")]
    Aborted,
    #[error("trapped: {0}")]
    Trapped(String),
    /// The host could not give it what its limits allow.
    #[error("could not be run: {0}")]
    Host(String),
}

impl Fault {
    pub(crate) fn new(kind: FaultKind) -> Box<Self> {
        Box::new(Self { kind, backtrace: Vec::new() })
    }

    pub(crate) fn of(error: &wasmtime::Error, symbols: &Symbols) -> Box<Self> {
        if error.is::<Halt>() {
            return Self::new(FaultKind::Halted);
        }
        let frames = error.downcast_ref::<WasmBacktrace>().map_or(&[][..], WasmBacktrace::frames);
        Box::new(Self { kind: classify(error, frames), backtrace: backtrace(frames, symbols) })
    }
}

/// Whether the machine refused something, which is none of the guest's doing.
pub fn is_the_hosts(error: &wasmtime::Error) -> bool {
    #[cfg(unix)]
    if error.is::<rustix::io::Errno>() {
        return true;
    }
    error.is::<std::io::Error>()
        || error.is::<wasmtime::OutOfMemory>()
        || error.is::<wasmtime::PoolConcurrencyLimitError>()
}

fn classify(error: &wasmtime::Error, frames: &[FrameInfo]) -> FaultKind {
    if let Some(kind) = error.downcast_ref::<FaultKind>() {
        return kind.clone();
    }
    if let Some(I32Exit(code)) = error.downcast_ref() {
        return FaultKind::Exited(*code);
    }
    let too_many_handles = FaultKind::TooMany { what: "open handles", most: MOST_HANDLES };
    if let Some(ResourceTableError::Full) = error.downcast_ref() {
        return too_many_handles;
    }
    let reason = error.root_cause().to_string();
    if is_the_hosts(error) {
        return FaultKind::Host(reason);
    }
    match error.downcast_ref::<Trap>() {
        Some(Trap::OutOfFuel) => FaultKind::OutOfFuel,
        Some(Trap::StackOverflow) => FaultKind::StackOverflow,
        // A stack that is kept in linear memory, as Rust's and C's are, overflows by leaving that memory.
        Some(Trap::MemoryOutOfBounds) if frames.len() >= BACKTRACE_FRAMES => FaultKind::StackOverflow,
        Some(Trap::UnreachableCodeReached) => FaultKind::Aborted,
        // wasmtime keeps the types of these two private. Their words are its own, and tests pin them.
        None if reason.contains("fuel allocated for hostcalls") => FaultKind::Oversized,
        _ if reason.contains("store handle limit") => too_many_handles,
        _ => FaultKind::Trapped(reason.trim_start_matches("wasm trap: ").into()),
    }
}

fn backtrace(frames: &[FrameInfo], symbols: &Symbols) -> Vec<String> {
    let mut lines: Vec<(String, usize)> = Vec::new();
    for line in frames.iter().flat_map(|frame| describe(frame, symbols)).take_while(|line| !line.contains(STEP_ENTRY)) {
        let is_full = lines.len() == FRAMES_SHOWN;
        match lines.last_mut() {
            Some((last, count)) if *last == line => *count += 1,
            _ if is_full => break,
            _ => lines.push((line, 1)),
        }
    }
    let counted = |(line, count)| if count > 1 { format!("{line} (recursing)") } else { line };
    lines.into_iter().map(counted).collect()
}

/// A frame, and those that were inlined into it, less the runtime's.
fn describe(frame: &FrameInfo, symbols: &Symbols) -> Vec<String> {
    let unnamed = format!("function {}", frame.func_index());
    let name = frame.func_name().unwrap_or(&unnamed);
    let symbols = frame.module_offset().map(|offset| symbols.at(offset)).unwrap_or_default();
    if symbols.is_empty() {
        return own_name(name).into_iter().collect();
    }
    let lines = symbols.iter().filter_map(|symbol| {
        let name = own_name(symbol.name.unwrap_or(name))?;
        match symbol.place {
            Some(Place { file, .. }) if file.starts_with("/rustc/") || file.starts_with("library/") => None,
            Some(Place { file, line }) => Some(format!("{name} at {}:{line}", shorten(file))),
            None => Some(name),
        }
    });
    lines.collect()
}

fn own_name(symbol: &str) -> Option<String> {
    let name = format!("{:#}", rustc_demangle::demangle(&symbol[..symbol.floor_char_boundary(10 * LONGEST_NAME)]));
    let is_runtime = RUNTIME.iter().any(|prefix| name.trim_start_matches(['<', '&']).starts_with(prefix));
    (!is_runtime).then(|| name[..name.floor_char_boundary(LONGEST_NAME)].into())
}

/// The end of a path, which is all that tells one source file from another.
fn shorten(file: &str) -> &str {
    let start = file.rmatch_indices('/').nth(2).map_or(0, |(slash, _)| slash + 1);
    &file[file.ceil_char_boundary(start.max(file.len().saturating_sub(LONGEST_NAME)))..]
}
