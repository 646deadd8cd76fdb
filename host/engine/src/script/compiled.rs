//! What an interpreter makes of its script while it describes it, so that no later call has to compile it.
//!
//! The bytes are the guest's own and mean nothing here. They go only to the calls of that load of that script.

const MOST_BYTES: usize = 8 << 20;

#[derive(Default)]
pub(crate) struct Compiled {
    bytes: Vec<u8>,
    is_too_large: bool,
}

impl Compiled {
    pub fn add(&mut self, piece: &[u8]) {
        if self.is_too_large || self.bytes.len() + piece.len() > MOST_BYTES {
            *self = Self { bytes: Vec::new(), is_too_large: true };
        } else {
            self.bytes.extend_from_slice(piece);
        }
    }

    /// All that was added, or nothing.
    pub fn get(&self) -> Option<&[u8]> {
        Some(&self.bytes[..]).filter(|bytes| !bytes.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn past_the_bound_no_part_is_kept() {
        let mut compiled = Compiled::default();
        compiled.add(&vec![1; MOST_BYTES - 1]);
        compiled.add(&[2]);
        assert_eq!(compiled.get().map(|bytes| (bytes.len(), bytes.last())), Some((MOST_BYTES, Some(&2))));
        compiled.add(&[3]);
        compiled.add(&[4]);
        assert_eq!(compiled.get(), None);
    }
}
