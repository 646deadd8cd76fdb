//! Spares each start the SHA-256 of a large component that lies in the private cache.
//!
//! A note beside it has the digest. A checksum shows that both are undamaged, as it does for compiled code. That would
//! not show a forgery, so this is only for a folder that nobody else can write to.

use std::fs;
use std::path::Path;

use super::Digest;

impl Digest {
    /// The digest of `bytes`, which were read from `path`, in a folder that has passed [`super::make_private`].
    pub fn of_private(path: &Path, bytes: &[u8]) -> Self {
        let (place, modified) = (path.with_extension("sha256"), fs::metadata(path).and_then(|file| file.modified()));
        let mut checksum = crc32fast::Hasher::new();
        checksum.update(bytes);
        let note = |digest: Self| {
            let mut checksum = checksum.clone();
            checksum.update(format!("{digest} {} {modified:?}", bytes.len()).as_bytes());
            format!("{digest} {:08x}\n", checksum.finalize())
        };
        let found = fs::read_to_string(&place).unwrap_or_default();
        found.split(' ').next().and_then(Self::parse).filter(|&digest| found == note(digest)).unwrap_or_else(|| {
            let digest = Self::of(bytes);
            fs::write(&place, note(digest)).ok();
            digest
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_note_counts_only_while_it_and_its_file_are_as_they_were() {
        let folder = tempfile::tempdir().unwrap();
        let (path, note) = (folder.path().join("a.wasm"), folder.path().join("a.sha256"));
        fs::write(&path, "one").unwrap();
        for bytes in [b"one", b"one", b"two", b"one"] {
            assert_eq!(Digest::of_private(&path, bytes), Digest::of(bytes));
        }
        let whole = fs::read_to_string(&note).unwrap();
        for damaged in [String::new(), whole[..64].into(), format!("{}{}", Digest::of(b"two"), &whole[64..])] {
            fs::write(&note, damaged).unwrap();
            assert_eq!(Digest::of_private(&path, b"one"), Digest::of(b"one"));
            assert_eq!(fs::read_to_string(&note).unwrap(), whole);
        }
    }
}
