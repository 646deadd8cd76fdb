//! Compiled code on disk. It is native code, so the folder is private, and nothing else is ever loaded as such.
//!
//! An entry is written whole and then renamed, so readers never see part of one. It ends in a checksum, so damage is
//! found before it can run. A cache that cannot be used only costs a compile.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use wasmtime::Engine;
use wasmtime::component::Component;

use super::Digest;

const EXTENSION: &str = "cwasm";
const PARTIAL: &str = "partial";
/// An entry's time of use is kept to within this, which spares most loads a write.
const USE_RESOLUTION: Duration = Duration::from_secs(60);
/// A partial entry that is this old has lost its writer.
const ABANDONED: Duration = Duration::from_secs(3600);

/// One component's place in the cache.
pub struct Cache<'a> {
    engine: &'a Engine,
    folder: &'a Path,
    path: PathBuf,
}

impl<'a> Cache<'a> {
    /// `None` if the folder cannot be made, or others could write to it.
    pub fn open(folder: &'a Path, engine: &'a Engine, digest: Digest) -> Option<Self> {
        make_private(folder).then_some(())?;
        let mut compiler = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut compiler);
        Some(Self { engine, folder, path: folder.join(format!("{digest}-{:016x}.{EXTENSION}", compiler.finish())) })
    }

    #[expect(unsafe_code, reason = "this is how compiled code is loaded")]
    pub fn get(&self) -> Option<Component> {
        let file = File::open(&self.path).ok().filter(|file| is_whole(file).unwrap_or(false))?;
        if age(&file.metadata().ok()?) > USE_RESOLUTION {
            file.set_modified(SystemTime::now()).ok();
        }
        // SAFETY: only this user can write to the folder, only `put` does, and no entry is changed in place.
        unsafe { Component::deserialize_file(self.engine, &self.path) }.ok()
    }

    /// Stores `artifact`, trims the cache to `size` bytes, and loads the entry.
    pub fn put(&self, artifact: &[u8], size: u64) -> Option<Component> {
        let mut file = tempfile::Builder::new().suffix(&format!(".{PARTIAL}")).tempfile_in(self.folder).ok()?;
        file.write_all(artifact).and_then(|()| file.write_all(&crc32fast::hash(artifact).to_le_bytes())).ok()?;
        file.persist(&self.path).ok()?;
        let component = self.get();
        self.trim(size).ok();
        component
    }

    fn trim(&self, size: u64) -> io::Result<()> {
        let mut entries = Vec::new();
        for entry in fs::read_dir(self.folder)?.flatten() {
            let (path, Ok(info)) = (entry.path(), entry.metadata()) else { continue };
            match path.extension().and_then(|extension| extension.to_str()) {
                Some(EXTENSION) => entries.push((path != self.path, age(&info), info.len(), path)),
                Some(PARTIAL) if age(&info) > ABANDONED => drop(fs::remove_file(path)),
                _ => {}
            }
        }
        entries.sort();
        let mut total = 0;
        for (_, _, length, path) in entries {
            total += length;
            if total > size {
                fs::remove_file(path).ok();
            }
        }
        Ok(())
    }
}

/// Makes `folder` if it is not there. False if that fails, or if others could write to it.
pub fn make_private(folder: &Path) -> bool {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    let made = builder.recursive(true).create(folder).and_then(|()| fs::metadata(folder));
    #[cfg(unix)]
    let made = made.ok().filter(|info| {
        use std::os::unix::fs::MetadataExt;
        info.uid() == rustix::process::geteuid().as_raw() && info.mode() & 0o022 == 0
    });
    made.into_iter().next().is_some()
}

/// The CRC-32 of any data that is followed by its own CRC-32.
const RESIDUE: u32 = 0x2144_df1c;

fn is_whole(mut file: &File) -> io::Result<bool> {
    let (mut checksum, mut buffer) = (crc32fast::Hasher::new(), vec![0; 128 << 10]);
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(checksum.finalize() == RESIDUE),
            length => checksum.update(&buffer[..length]),
        }
    }
}

fn age(info: &fs::Metadata) -> Duration {
    info.modified().ok().and_then(|time| time.elapsed().ok()).unwrap_or_default()
}
