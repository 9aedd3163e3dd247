//! Stores packs of sealed results as the files of a folder.
//!
//! A failure here does not stop the service. The enclave checks each result against its hash, and
//! reports one that was lost as damaged.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::PathBuf;

use davy_wire::results::Extent;
use tracing::debug;

pub struct Packs {
    folder: PathBuf,
}

impl Packs {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder }
    }

    pub fn write(&self, pack: u64, data: &[u8]) {
        if let Err(error) = fs::write(self.path(pack), data) {
            debug!(pack, %error, "cannot write a pack");
        }
    }

    /// Returns the extents' contents, concatenated. Zeros stand in for what cannot be read, so that
    /// one damaged pack does not shift the results of the others.
    pub fn read(&self, extents: &[Extent]) -> Vec<u8> {
        let mut data = Vec::new();
        for extent in extents {
            let end = data.len() + extent.len as usize;
            if let Err(error) = self.append(extent, &mut data) {
                debug!(extent.pack, %error, "cannot read a pack");
            }
            data.resize(end, 0);
        }
        data
    }

    pub fn remove(&self, pack: u64) {
        if let Err(error) = fs::remove_file(self.path(pack)) {
            debug!(pack, %error, "cannot remove a pack");
        }
    }

    fn append(&self, extent: &Extent, data: &mut Vec<u8>) -> io::Result<usize> {
        let mut file = File::open(self.path(extent.pack))?;
        file.seek(SeekFrom::Start(extent.start.into()))?;
        file.take(extent.len.into()).read_to_end(data)
    }

    fn path(&self, pack: u64) -> PathBuf {
        self.folder.join(pack.to_string())
    }
}
