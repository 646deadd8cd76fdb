//! How much a file may hold.

/// The deepest that any reader recurses, which keeps it well inside a 2 MiB stack.
pub(crate) const MAX_DEPTH: usize = stepwell_hcl::MAX_DEPTH;

/// The longest file. Escaping makes at most six bytes of one, so the tree's offsets fit in 32 bits.
pub(crate) const MAX_LENGTH: usize = 128 << 20;

/// Limits on a file's data. They do not apply to [`Format::Text`](crate::Format::Text), which has none.
#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    /// The most bytes of JSON in all of the file's documents, with aliases expanded. Counts as 4 GiB if it is more.
    pub size: u64,
    /// The deepest nesting: `1` has none, and `[[]]` has two levels. Counts as 200 if it is more.
    pub depth: u64,
}
