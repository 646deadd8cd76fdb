//! Tools' names as OpenAI's API takes them. MCP allows more: dots, and twice the length.

use std::borrow::Cow;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

const LONGEST: usize = 64;

/// The name itself if it is allowed. Otherwise it ends in a hash, so that `a.b` is not taken for `a_b`.
pub fn in_api(name: &str) -> Cow<'_, str> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
    if (1..=LONGEST).contains(&name.len()) && name.chars().all(is_allowed) {
        return name.into();
    }
    let mark = format!("_{:08x}", BuildHasherDefault::<DefaultHasher>::default().hash_one(name) as u32);
    let start = name.chars().map(|c| if is_allowed(c) { c } else { '_' }).take(LONGEST - mark.len());
    start.chain(mark.chars()).collect()
}
