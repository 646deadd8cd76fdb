//! One execution's reading of its mounts, with a digest of each thing that it learns.

use std::collections::HashMap;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use wasmtime_wasi::p2::{InputStream, Pollable, StreamError, StreamResult};

use crate::Mount;
use crate::mount::Node;

const LONGEST_READ: u64 = 1 << 20;
/// What keeping a name takes beside its bytes.
const NAME_OVERHEAD: usize = 48;

/// What a guest's descriptor stands for. It holds nothing open, so no guest can use up the host's descriptors.
#[derive(Clone)]
pub struct Handle {
    pub mount: Mount,
    pub node: Node,
}

pub type Listing = Arc<[(String, bool)]>;

#[derive(Default)]
pub struct Files {
    /// Keys and digests that the host has not been told of.
    pub seen: Vec<(String, String)>,
    /// The file that was read last, by its path in the guest.
    open: Option<(String, cap_std::fs::File)>,
    /// Shared by all streams over a folder, so that many streams cost no more than one.
    listings: HashMap<String, Listing>,
}

impl Handle {
    /// Its path in the guest.
    pub fn path(&self) -> String {
        format!("/{}/{}", self.mount.name(), self.node.path.display())
    }
}

impl Files {
    pub fn find(&mut self, from: &Handle, path: &str) -> io::Result<Handle> {
        let found = from.mount.find(&from.node, Path::new(path));
        let key = format!("{}\0find", Path::new(&from.path()).join(path).display());
        self.note(key, found.as_ref().map(|node| format!("{:?}", node.size)));
        Ok(Handle { mount: from.mount.clone(), node: found? })
    }

    /// Also gives how many more bytes are kept for it. Links can give one folder any number of paths.
    pub fn list(&mut self, folder: &Handle) -> io::Result<(Listing, usize)> {
        let path = folder.path();
        if let Some(listing) = self.listings.get(&path) {
            return Ok((listing.clone(), 0));
        }
        let listing = folder.mount.list(&folder.node);
        let line = |(name, is_folder): &(String, bool)| format!("{name}{}\0", if *is_folder { "/" } else { "" });
        self.note(format!("{path}\0list"), listing.as_ref().map(|names| names.iter().map(line).collect::<String>()));
        let listing = Listing::from(listing?);
        let size = listing.iter().map(|(name, _)| name).chain([&path]).map(|name| NAME_OVERHEAD + name.len()).sum();
        self.listings.insert(path, listing.clone());
        Ok((listing, size))
    }

    /// Empty at the end of the file.
    pub fn read(&mut self, file: &Handle, offset: u64, length: u64) -> io::Result<Vec<u8>> {
        let (path, length) = (file.path(), length.min(LONGEST_READ));
        let bytes = self.open(&path, file).and_then(|open| {
            let mut bytes = Vec::with_capacity(length.min(file.node.size.unwrap_or(0).saturating_sub(offset)) as usize);
            open.seek(SeekFrom::Start(offset))?;
            open.take(length).read_to_end(&mut bytes)?;
            Ok(bytes)
        });
        self.note(format!("{path}\0{offset}+{length}"), bytes.as_ref());
        bytes
    }

    fn open(&mut self, path: &str, file: &Handle) -> io::Result<&mut cap_std::fs::File> {
        let open = match self.open.take().filter(|(open, _)| open == path) {
            Some(open) => open,
            None => (path.into(), file.mount.open(&file.node)?),
        };
        Ok(&mut self.open.insert(open).1)
    }

    fn note(&mut self, key: String, found: Result<impl AsRef<[u8]>, &io::Error>) {
        let digest = found.map_or_else(|_| "error".into(), |bytes| format!("{:.32x}", Sha256::digest(bytes)));
        self.seen.push((key, digest));
    }
}

pub struct FileStream {
    pub files: Arc<Mutex<Files>>,
    pub file: Handle,
    pub offset: u64,
}

#[wasmtime_wasi::async_trait]
impl Pollable for FileStream {
    async fn ready(&mut self) {}
}

impl InputStream for FileStream {
    fn read(&mut self, size: usize) -> StreamResult<Bytes> {
        match self.files.lock().read(&self.file, self.offset, size as u64) {
            Ok(bytes) if bytes.is_empty() && size > 0 => Err(StreamError::Closed),
            Ok(bytes) => {
                self.offset += bytes.len() as u64;
                Ok(bytes.into())
            }
            Err(error) => Err(StreamError::LastOperationFailed(error.into())),
        }
    }
}
