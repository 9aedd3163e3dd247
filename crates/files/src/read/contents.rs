//! Gives random access to an input: a file itself, or an encrypted temporary copy of a stream.

use std::fs::File;
use std::io::{self, BufReader, ErrorKind, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use bytes::Bytes;
use parquet::file::reader::{ChunkReader, Length};
use zeroize::Zeroizing;

const BLOCK_LEN: usize = 256 << 10;

/// An input's bytes. Each clone has its own position.
#[derive(Clone)]
pub struct Contents {
    file: Arc<File>,
    key: Option<Arc<SpoolKey>>,
    len: u64,
    at: u64,
}

/// The key of one temporary copy, which is never stored. The copy is only appended to, so no part
/// of the key stream is used twice. The copy is not authenticated, since it is a nameless file on
/// the trusted machine.
struct SpoolKey(Zeroizing<[u8; 32]>);

impl Contents {
    pub fn from_file(file: File) -> io::Result<Self> {
        Ok(Self { len: file.metadata()?.len(), file: Arc::new(file), key: None, at: 0 })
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
        let key = SpoolKey(Zeroizing::new(davy_sealed::random()));
        let mut file = tempfile::tempfile().map_err(no_copy)?;
        let (mut block, mut len) = (Vec::with_capacity(BLOCK_LEN), 0);
        while stream.by_ref().take(BLOCK_LEN as u64).read_to_end(&mut block)? > 0 {
            key.apply(len, &mut block);
            file.write_all(&block).map_err(no_copy)?;
            len += block.len() as u64;
            block.clear();
        }
        Ok(Self { file: Arc::new(file), key: Some(Arc::new(key)), len, at: 0 })
    }
}

impl SpoolKey {
    /// Encrypts or decrypts the bytes at `offset`, with the extended output of keyed BLAKE3.
    fn apply(&self, offset: u64, bytes: &mut [u8]) {
        let mut stream = Zeroizing::new(blake3::Hasher::new_keyed(&self.0).finalize_xof());
        stream.set_position(offset);
        let mut pad = [0; 4096];
        for part in bytes.chunks_mut(pad.len()) {
            stream.fill(&mut pad[..part.len()]);
            part.iter_mut().zip(&pad).for_each(|(byte, pad)| *byte ^= pad);
        }
    }
}

impl Read for Contents {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.file.read_at(buffer, self.at)?;
        if let Some(key) = &self.key {
            key.apply(self.at, &mut buffer[..len]);
        }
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
        Ok(BufReader::new(Self { at, ..self.clone() }))
    }

    fn get_bytes(&self, at: u64, len: usize) -> parquet::errors::Result<Bytes> {
        if len as u64 > self.len.saturating_sub(at) {
            return Err(io::Error::from(ErrorKind::UnexpectedEof).into());
        }
        let mut bytes = vec![0; len];
        Self { at, ..self.clone() }.read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}
