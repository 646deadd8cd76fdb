//! How JSON text is stored: with a checksum, and with each large value taken out into a blob.
//!
//! A large string, list or object is replaced by a NUL, which JSON text never has, and its SHA-256. That goes from the
//! inside out, so a large field is stored once even where the fields beside it change.

use std::collections::HashSet;

use stepwell_sandbox::Digest;

use crate::store::{Blob, Store, StoreError};

/// The least size of a value that is worth a blob.
pub const LARGE: usize = 4 << 10;

impl Blob {
    pub(crate) fn of(bytes: impl Into<std::sync::Arc<[u8]>>) -> Self {
        let bytes = bytes.into();
        Self { digest: Digest::of(&bytes).into(), bytes }
    }
}

/// The blobs that one run has stored since it was taken up, and those that it has yet to.
#[derive(Default)]
pub struct Packer {
    known: HashSet<[u8; 32]>,
    pub fresh: Vec<Blob>,
}

impl Packer {
    /// Enough to spare the store most repeats, and no more, so that memory stays flat.
    const MOST_KNOWN: usize = 10_000;

    /// `text` is one JSON value after another.
    pub fn pack(&mut self, text: &[u8]) -> Vec<u8> {
        let (mut packed, mut open, mut at) = (Vec::new(), Vec::new(), 0);
        while let Some(&byte) = text.get(at) {
            let (start, length) = (packed.len(), if byte == b'"' { string_length(&text[at..]) } else { 1 });
            packed.extend_from_slice(&text[at..at + length]);
            at += length;
            let value = match byte {
                b'{' | b'[' => {
                    open.push(start);
                    continue;
                }
                b'}' | b']' => open.pop().unwrap_or(start),
                _ => start,
            };
            if packed.len() - value >= LARGE {
                let blob = Blob::of(&packed[value..]);
                packed.truncate(value);
                packed.push(0);
                packed.extend(blob.digest);
                self.keep(blob);
            }
        }
        seal(packed)
    }

    fn keep(&mut self, blob: Blob) {
        if self.known.len() == Self::MOST_KNOWN {
            self.known.clear();
        }
        if self.known.insert(blob.digest) {
            self.fresh.push(blob);
        }
    }
}

/// The length of the string that `text` begins with, with its quotes.
fn string_length(text: &[u8]) -> usize {
    let mut at = 1;
    while let Some(found) = text.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        if text[at + found] == b'"' {
            return at + found + 1;
        }
        at += found + 2;
    }
    text.len()
}

/// For text with no large value, this is all that packing does.
pub fn seal(mut text: Vec<u8>) -> Vec<u8> {
    text.extend(crc32fast::hash(&text).to_le_bytes());
    text
}

/// `None` if it is damaged.
pub fn unpack(store: &dyn Store, packed: &[u8]) -> Result<Option<Vec<u8>>, StoreError> {
    let Some((body, _)) = packed.split_last_chunk().filter(|(body, sum)| crc32fast::hash(body).to_le_bytes() == **sum)
    else {
        return Ok(None);
    };
    let mut text = Vec::with_capacity(body.len());
    Ok(expand(store, body, &mut text)?.then_some(text))
}

/// `None` if it is missing or damaged.
pub fn blob(store: &dyn Store, digest: &[u8; 32]) -> Result<Option<Blob>, StoreError> {
    Ok(store.blob(digest)?.map(Blob::of).filter(|blob| blob.digest == *digest))
}

fn expand(store: &dyn Store, mut packed: &[u8], text: &mut Vec<u8>) -> Result<bool, StoreError> {
    while let Some(mark) = memchr::memchr(0, packed) {
        text.extend_from_slice(&packed[..mark]);
        let Some((digest, rest)) = packed[mark + 1..].split_first_chunk() else { return Ok(false) };
        match blob(store, digest)? {
            Some(blob) if expand(store, &blob.bytes, text)? => packed = rest,
            _ => return Ok(false),
        }
    }
    text.extend_from_slice(packed);
    Ok(true)
}
