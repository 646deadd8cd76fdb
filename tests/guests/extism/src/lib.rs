//! The benchmark's `hop` step as an Extism plugin: it reads an event's JSON and writes the next one's.
//!
//! It copies its input and output by Extism's own functions, eight bytes at a time. It has no `std`, so that it needs
//! no WASI and no second Rust target, and it never frees. Both only make it faster.

#![no_std]

extern crate alloc;

use alloc::alloc::{GlobalAlloc, Layout};
use alloc::string::String;
use alloc::vec::Vec;
use core::arch::wasm32;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct Hop {
    value: u64,
    body: String,
}

#[unsafe(no_mangle)]
extern "C" fn hop() -> i32 {
    let Ok(Hop { value, body }) = serde_json::from_slice(&input()) else { return 1 };
    let Ok(next) = serde_json::to_vec(&Hop { value: value - 1, body }) else { return 1 };
    output(&next);
    0
}

#[link(wasm_import_module = "extism:host/env")]
unsafe extern "C" {
    safe fn input_length() -> u64;
    safe fn input_load_u8(offset: u64) -> u8;
    safe fn input_load_u64(offset: u64) -> u64;
    #[link_name = "alloc"]
    safe fn reserve(length: u64) -> u64;
    safe fn store_u8(offset: u64, byte: u8);
    safe fn store_u64(offset: u64, word: u64);
    safe fn output_set(offset: u64, length: u64);
}

// For `memcmp` and its kin.
#[link(name = "c")]
unsafe extern "C" {}

fn input() -> Vec<u8> {
    let length = input_length();
    let mut bytes = Vec::with_capacity(length as usize);
    (0..length / 8).for_each(|word| bytes.extend(input_load_u64(word * 8).to_le_bytes()));
    bytes.extend((length / 8 * 8..length).map(|at| input_load_u8(at)));
    bytes
}

fn output(bytes: &[u8]) {
    let (start, (words, rest)) = (reserve(bytes.len() as u64), bytes.as_chunks());
    (start..).step_by(8).zip(words).for_each(|(at, word)| store_u64(at, u64::from_le_bytes(*word)));
    (start + 8 * words.len() as u64..).zip(rest).for_each(|(at, byte)| store_u8(at, *byte));
    output_set(start, bytes.len() as u64);
}

const HEAP_SIZE: usize = 16 << 10;
static mut HEAP: [u64; HEAP_SIZE / 8] = [0; _];

/// The bytes of `HEAP` that have been given out.
struct Bump(AtomicUsize);

#[global_allocator]
static BUMP: Bump = Bump(AtomicUsize::new(0));

// SAFETY: each block is aligned, within `HEAP`, and given out once.
unsafe impl GlobalAlloc for Bump {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let size = layout.size().next_multiple_of(8);
        let start = self.0.fetch_add(size, Relaxed);
        assert!(layout.align() <= 8 && start + size <= HEAP_SIZE);
        (&raw mut HEAP).cast::<u8>().wrapping_add(start)
    }

    unsafe fn dealloc(&self, _: *mut u8, _: Layout) {}
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    wasm32::unreachable()
}
