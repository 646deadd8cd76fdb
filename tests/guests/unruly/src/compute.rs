//! Ways to use up time, memory and stack.

use std::hint::black_box;
use std::time::{Duration, Instant};

use stepwell_sdk::{Value, json};

const SECRET: &[u8; 16] = b"left by a caller";
/// Past the start of the heap, where a fresh instance has not written.
const STRETCH: usize = 3 << 20;

pub fn act(act: &str, n: u64) -> Option<Value> {
    match act {
        "spin" => (0..n).for_each(|turn| _ = black_box(turn)),
        "read_clock" => (0..n).for_each(|_| _ = black_box(Instant::now())),
        "sleep" => std::thread::sleep(Duration::from_millis(n.min(86_400_000))),
        "hoard" => drop(black_box(vec![1_u8; n as usize])),
        "creep" => {
            let mut kept = Vec::new();
            (0..n).for_each(|_| kept.push(black_box(vec![1_u8; 1 << 20])));
        }
        "recurse" => _ = descend::<1>(n),
        "recurse_wide" => _ = descend::<4096>(n),
        "leave_secret" => drop(black_box(SECRET.repeat(STRETCH / SECRET.len()))),
        // Zeroed memory is asked for, but the allocator knows that new pages need no clearing, and leaves them.
        "find_secret" => return Some(json!(black_box(vec![0_u8; STRETCH]).iter().any(|&byte| byte != 0))),
        "nan" => return Some(json!((black_box(0.0_f32) / black_box(-0.0)).to_bits())),
        _ => return None,
    }
    Some(n.into())
}

#[inline(never)]
fn descend<const FRAME: usize>(depth: u64) -> u64 {
    if depth == 0 {
        return 0;
    }
    let frame = if FRAME > 1 { u64::from(black_box(&mut [1_u8; FRAME])[0]) } else { 1 };
    descend::<FRAME>(depth - 1).rotate_left(1) ^ descend::<FRAME>(depth / u64::MAX) ^ frame
}

#[inline(never)]
pub fn outer(message: &str) -> Value {
    json!(inner(black_box(message)))
}

#[inline(never)]
fn inner(message: &str) -> usize {
    assert!(message.is_empty(), "{message}");
    black_box(0)
}
