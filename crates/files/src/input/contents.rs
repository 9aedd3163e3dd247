//! Gives random access to an input: a file, a remote object, or an encrypted copy of a stream.

use std::fs::File;
use std::io::{self, BufReader, ErrorKind, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use bytes::Bytes;
use davy_sealed::spill::{BLOCK_OVERHEAD, SpillKey};
use davy_store::{PlainEntry, Store};
use parquet::file::reader::{ChunkReader, Length};
use tokio::runtime::Handle;

use crate::limits::Allowance;

/// The length of each sealed block of a copy but the last, so that it can seek.
const COPY_BLOCK_LEN: u64 = 64 << 10;
/// How much is fetched of a remote object after a seek, and when reading on.
const FETCH_LENS: [u64; 2] = [256 << 10, 8 << 20];

/// An input's bytes. Each clone has its own position. Reading blocks.
#[derive(Clone)]
pub struct Contents {
    backing: Arc<Backing>,
    len: u64,
    /// The size of the file that these bytes are unpacked from, or else their own.
    packed_len: u64,
    at: u64,
    /// The last block that was opened or fetched, and where it starts.
    block: (u64, Bytes),
}

enum Backing {
    File(File),
    /// A nameless file, sealed under a key that is never stored.
    Copy(File, Box<SpillKey>),
    Remote(Store, Box<PlainEntry>),
}

impl Contents {
    pub fn from_file(file: File) -> io::Result<Self> {
        Ok(Self::new(file.metadata()?.len(), Backing::File(file)))
    }

    pub fn from_remote(store: Store, file: PlainEntry) -> Self {
        Self::new(file.size().unwrap_or(0), Backing::Remote(store, file.into()))
    }

    /// Copies `stream` to a temporary file that only this value can decrypt.
    pub fn spool(mut stream: impl Read) -> io::Result<Self> {
        let no_copy = |cause: io::Error| {
            let folder = std::env::temp_dir();
            io::Error::other(format!(
                "no encrypted copy can be kept in {}: {cause}; set TMPDIR to another folder",
                folder.display()
            ))
        };
        let (mut key, mut len) = (SpillKey::generate(), 0);
        let mut file = tempfile::tempfile().map_err(no_copy)?;
        // A short block is the last, even if a terminal has more to give after its end.
        while len % COPY_BLOCK_LEN == 0 {
            let mut block = Vec::with_capacity(COPY_BLOCK_LEN as usize + BLOCK_OVERHEAD);
            if stream.by_ref().take(COPY_BLOCK_LEN).read_to_end(&mut block)? == 0 {
                break;
            }
            len += block.len() as u64;
            file.write_all(&key.seal(block)).map_err(no_copy)?;
        }
        Ok(Self::new(len, Backing::Copy(file, key.into())))
    }

    pub fn size(&self) -> u64 {
        self.len
    }

    /// Marks these bytes as unpacked, so that packing within packing has no wider a limit.
    pub fn unpacked_from(self, packed: &Self) -> Self {
        Self { packed_len: packed.packed_len, ..self }
    }

    /// Returns how far these bytes may expand.
    pub fn allowance(&self) -> Allowance {
        Allowance::new(self.packed_len)
    }

    pub fn is_remote(&self) -> bool {
        matches!(*self.backing, Backing::Remote(..))
    }

    /// Returns a reader that starts at an offset.
    pub fn from(&self, at: u64) -> Self {
        Self { at, ..self.clone() }
    }

    /// Reads a range, which must be within the contents.
    pub fn range(&self, at: u64, len: u64) -> io::Result<Vec<u8>> {
        if len > self.len.saturating_sub(at) {
            return Err(io::Error::other("it is damaged or cut short"));
        }
        let mut bytes = vec![0; len as usize];
        self.from(at).read_exact(&mut bytes).map(|()| bytes)
    }

    /// Reads the `len` bytes that end `before` bytes from the end.
    pub fn tail(&self, len: u64, before: u64) -> io::Result<Vec<u8>> {
        let at = self.len.checked_sub(before).and_then(|end| end.checked_sub(len));
        self.range(at.unwrap_or(self.len), len)
    }

    fn new(len: u64, backing: Backing) -> Self {
        Self { backing: Arc::new(backing), len, packed_len: len, at: 0, block: Default::default() }
    }

    fn open_block(&self, file: &File, key: &SpillKey) -> io::Result<(u64, Bytes)> {
        let number = self.at / COPY_BLOCK_LEN;
        let start = number * COPY_BLOCK_LEN;
        let mut sealed = vec![0; COPY_BLOCK_LEN.min(self.len - start) as usize + BLOCK_OVERHEAD];
        file.read_exact_at(&mut sealed, start + number * BLOCK_OVERHEAD as u64)?;
        Ok((start, key.open(number as usize, sealed.into()).map_err(io::Error::other)?))
    }

    fn fetch_block(&self, store: &Store, file: &PlainEntry) -> io::Result<(u64, Bytes)> {
        let reads_on = self.at > 0 && self.at == self.block.0 + self.block.1.len() as u64;
        let range =
            self.at..self.len.min(self.at.saturating_add(FETCH_LENS[usize::from(reads_on)]));
        let block = Handle::current().block_on(store.read_plain(file, range));
        match block.map_err(io::Error::other)? {
            empty if empty.is_empty() => Err(ErrorKind::UnexpectedEof.into()),
            block => Ok((self.at, block)),
        }
    }
}

impl Read for Contents {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let is_held = (self.block.0..self.block.0 + self.block.1.len() as u64).contains(&self.at);
        match &*self.backing {
            Backing::File(file) => {
                return file.read_at(buffer, self.at).inspect(|len| self.at += *len as u64);
            }
            _ if self.at >= self.len => return Ok(0),
            _ if is_held => {}
            Backing::Copy(file, key) => self.block = self.open_block(file, key)?,
            Backing::Remote(store, file) => self.block = self.fetch_block(store, file)?,
        }
        let len = (&self.block.1[(self.at - self.block.0) as usize..]).read(buffer)?;
        self.at += len as u64;
        Ok(len)
    }
}

impl Seek for Contents {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let at = match to {
            SeekFrom::Start(at) => Some(at),
            SeekFrom::End(by) => self.len.checked_add_signed(by),
            SeekFrom::Current(by) => self.at.checked_add_signed(by),
        };
        self.at = at.ok_or(ErrorKind::UnexpectedEof)?;
        Ok(self.at)
    }
}

impl Length for Contents {
    fn len(&self) -> u64 {
        self.len
    }
}

impl ChunkReader for Contents {
    type T = BufReader<Self>;

    fn get_read(&self, at: u64) -> parquet::errors::Result<Self::T> {
        Ok(BufReader::new(self.from(at)))
    }

    fn get_bytes(&self, at: u64, len: usize) -> parquet::errors::Result<Bytes> {
        Ok(self.range(at, len as u64)?.into())
    }
}
