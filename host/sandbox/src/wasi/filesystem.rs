//! `wasi:filesystem` over mounts. It has no times, no links and no way to write.

use std::sync::Arc;

use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use wasmtime::Result;
use wasmtime::component::Resource;
use wasmtime_wasi::p2::bindings::filesystem::preopens;
use wasmtime_wasi::p2::bindings::filesystem::types::{
    self, Advice, Descriptor, DescriptorFlags, DescriptorStat, DescriptorType, DirectoryEntry, DirectoryEntryStream,
    ErrorCode, MetadataHashValue, NewTimestamp, OpenFlags, PathFlags,
};
use wasmtime_wasi::p2::{DynInputStream, DynOutputStream, FsError, FsResult};

use super::files::{FileStream, Files, Handle, Listing};
use crate::Mount;
use crate::guest::Guest;

const LONGEST_PATH: usize = 4096;

type Fd = Resource<Descriptor>;

/// The bindings name wasmtime's own types for these resources, while the table holds ours.
fn retype<A: 'static, B: 'static>(resource: &Resource<A>) -> Resource<B> {
    Resource::new_own(resource.rep())
}

fn type_of(is_folder: bool) -> DescriptorType {
    if is_folder { DescriptorType::Directory } else { DescriptorType::RegularFile }
}

fn stat(handle: &Handle) -> DescriptorStat {
    DescriptorStat {
        type_: type_of(handle.node.size.is_none()),
        link_count: 1,
        size: handle.node.size.unwrap_or(0),
        data_access_timestamp: None,
        data_modification_timestamp: None,
        status_change_timestamp: None,
    }
}

/// Stands for an inode, but is the same wherever the folder is copied to.
fn identity(handle: &Handle) -> MetadataHashValue {
    let hash = Sha256::digest(format!("{}/{}", handle.mount.name(), handle.node.target.display()));
    let half = |at: usize| u64::from_le_bytes(std::array::from_fn(|byte| hash[at + byte]));
    MetadataHashValue { lower: half(0), upper: half(8) }
}

impl Guest {
    fn files(&mut self) -> Arc<Mutex<Files>> {
        self.wasi.files.get_or_insert_default().clone()
    }

    fn handle(&self, fd: &Fd) -> FsResult<&Handle> {
        Ok(self.wasi.table.get(&retype(fd))?)
    }

    fn file(&self, fd: &Fd) -> FsResult<&Handle> {
        let handle = self.handle(fd)?;
        if handle.node.size.is_some() { Ok(handle) } else { Err(ErrorCode::IsDirectory.into()) }
    }

    fn folder(&self, fd: &Fd) -> FsResult<&Handle> {
        let handle = self.handle(fd)?;
        if handle.node.size.is_none() { Ok(handle) } else { Err(ErrorCode::NotDirectory.into()) }
    }

    fn find(&mut self, fd: &Fd, path: &str) -> FsResult<Handle> {
        if path.len() > LONGEST_PATH {
            return Err(ErrorCode::NameTooLong.into());
        }
        Ok(self.files().lock().find(self.folder(fd)?, path)?)
    }
}

impl preopens::Host for Guest {
    fn get_directories(&mut self) -> Result<Vec<(Fd, String)>> {
        let open = |mount: &Mount| {
            let root = self.wasi.table.push(Handle { mount: mount.clone(), node: Mount::root() })?;
            Ok((retype(&root), format!("/{}", mount.name())))
        };
        self.wasi.mounts.iter().map(open).collect()
    }
}

impl types::Host for Guest {
    fn convert_error_code(&mut self, error: FsError) -> Result<ErrorCode> {
        error.downcast()
    }

    fn filesystem_error_code(&mut self, error: Resource<wasmtime::Error>) -> Result<Option<ErrorCode>> {
        Ok(self.wasi.table.get(&error)?.downcast_ref::<std::io::Error>().map(ErrorCode::from))
    }
}

macro_rules! read_only {
    ($($name:ident($($parameter:ty),*) -> $output:ty;)+) => {$(
        async fn $name(&mut self, _: Fd, $(_: $parameter),*) -> FsResult<$output> {
            Err(ErrorCode::ReadOnly.into())
        }
    )+};
}

impl types::HostDescriptor for Guest {
    read_only! {
        create_directory_at(String) -> ();
        link_at(PathFlags, String, Fd, String) -> ();
        remove_directory_at(String) -> ();
        rename_at(String, Fd, String) -> ();
        set_size(u64) -> ();
        set_times(NewTimestamp, NewTimestamp) -> ();
        set_times_at(PathFlags, String, NewTimestamp, NewTimestamp) -> ();
        symlink_at(String, String) -> ();
        unlink_file_at(String) -> ();
        write(Vec<u8>, u64) -> u64;
    }

    fn write_via_stream(&mut self, _: Fd, _: u64) -> FsResult<Resource<DynOutputStream>> {
        Err(ErrorCode::ReadOnly.into())
    }

    fn append_via_stream(&mut self, fd: Fd) -> FsResult<Resource<DynOutputStream>> {
        self.write_via_stream(fd, 0)
    }

    async fn open_at(
        &mut self,
        fd: Fd,
        _: PathFlags,
        path: String,
        how: OpenFlags,
        access: DescriptorFlags,
    ) -> FsResult<Fd> {
        if how.intersects(OpenFlags::CREATE | OpenFlags::TRUNCATE) || access.contains(DescriptorFlags::WRITE) {
            return Err(ErrorCode::ReadOnly.into());
        }
        let handle = self.find(&fd, &path)?;
        if how.contains(OpenFlags::DIRECTORY) && handle.node.size.is_some() {
            return Err(ErrorCode::NotDirectory.into());
        }
        Ok(retype(&self.wasi.table.push(handle)?))
    }

    async fn read(&mut self, fd: Fd, length: u64, offset: u64) -> FsResult<(Vec<u8>, bool)> {
        let bytes = self.files().lock().read(self.file(&fd)?, offset, length)?;
        let ended = bytes.is_empty() && length > 0;
        Ok((bytes, ended))
    }

    fn read_via_stream(&mut self, fd: Fd, offset: u64) -> FsResult<Resource<DynInputStream>> {
        let stream = FileStream { files: self.files(), file: self.file(&fd)?.clone(), offset };
        Ok(self.wasi.table.push(Box::new(stream) as DynInputStream)?)
    }

    async fn read_directory(&mut self, fd: Fd) -> FsResult<Resource<DirectoryEntryStream>> {
        let (listing, size) = self.files().lock().list(self.folder(&fd)?)?;
        self.grow(size).await.map_err(FsError::trap)?;
        Ok(retype(&self.wasi.table.push((listing, 0_usize))?))
    }

    async fn stat(&mut self, fd: Fd) -> FsResult<DescriptorStat> {
        self.handle(&fd).map(stat)
    }

    async fn stat_at(&mut self, fd: Fd, _: PathFlags, path: String) -> FsResult<DescriptorStat> {
        Ok(stat(&self.find(&fd, &path)?))
    }

    async fn get_type(&mut self, fd: Fd) -> FsResult<DescriptorType> {
        Ok(stat(self.handle(&fd)?).type_)
    }

    async fn get_flags(&mut self, _: Fd) -> FsResult<DescriptorFlags> {
        Ok(DescriptorFlags::READ)
    }

    async fn metadata_hash(&mut self, fd: Fd) -> FsResult<MetadataHashValue> {
        self.handle(&fd).map(identity)
    }

    async fn metadata_hash_at(&mut self, fd: Fd, _: PathFlags, path: String) -> FsResult<MetadataHashValue> {
        Ok(identity(&self.find(&fd, &path)?))
    }

    async fn is_same_object(&mut self, a: Fd, b: Fd) -> Result<bool> {
        let identity = |fd| self.wasi.table.get(&retype(fd)).map(identity).map(|hash| (hash.lower, hash.upper));
        Ok(identity(&a)? == identity(&b)?)
    }

    async fn readlink_at(&mut self, fd: Fd, path: String) -> FsResult<String> {
        self.find(&fd, &path)?;
        Err(ErrorCode::Invalid.into())
    }

    async fn advise(&mut self, _: Fd, _: u64, _: u64, _: Advice) -> FsResult<()> {
        Ok(())
    }

    async fn sync(&mut self, _: Fd) -> FsResult<()> {
        Ok(())
    }

    async fn sync_data(&mut self, _: Fd) -> FsResult<()> {
        Ok(())
    }

    fn drop(&mut self, fd: Fd) -> Result<()> {
        Ok(self.wasi.table.delete::<Handle>(retype(&fd)).map(drop)?)
    }
}

impl types::HostDirectoryEntryStream for Guest {
    async fn read_directory_entry(
        &mut self,
        stream: Resource<DirectoryEntryStream>,
    ) -> FsResult<Option<DirectoryEntry>> {
        let (listing, next) = self.wasi.table.get_mut::<(Listing, usize)>(&retype(&stream))?;
        *next += 1;
        Ok(listing
            .get(*next - 1)
            .map(|(name, is_folder)| DirectoryEntry { type_: type_of(*is_folder), name: name.clone() }))
    }

    fn drop(&mut self, stream: Resource<DirectoryEntryStream>) -> Result<()> {
        Ok(self.wasi.table.delete::<(Listing, usize)>(retype(&stream)).map(drop)?)
    }
}
