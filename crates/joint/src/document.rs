//! Reads and writes the signed files that owners exchange.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use davy_catalog::Places;
use davy_error::{Error, Result, refuse};
use davy_sealed::keys::OwnerId;
use davy_sealed::offer::Signed;

const MAX_FILE_LEN: u64 = 16 << 20;

/// A file whose signature is valid. Anyone can sign, so the caller must check `signer`.
pub struct Document<T> {
    pub bytes: Vec<u8>,
    pub signer: OwnerId,
    pub body: T,
}

impl<T: Signed> Document<T> {
    /// Returns whether a file starts as this kind of document does.
    pub fn has_magic(path: &Path) -> Result<bool> {
        Ok(read_up_to(path, T::MAGIC.len() as u64)? == T::MAGIC)
    }

    pub fn read(path: &Path) -> Result<Self> {
        let bytes = read_up_to(path, MAX_FILE_LEN + 1)?;
        if !bytes.starts_with(T::MAGIC) || bytes.len() as u64 > MAX_FILE_LEN {
            refuse!(
                "{} is not a {}; `davy job --help` says how to make one",
                path.display(),
                T::NAME
            );
        }
        Self::verify(bytes).map_err(|_| {
            Error::integrity(format!("{} has changed since it was signed", path.display()))
        })
    }

    pub fn verify(bytes: Vec<u8>) -> Result<Self> {
        let (signer, body) = T::verify(&bytes)?;
        Ok(Self { bytes, signer, body })
    }
}

pub fn write(places: &Places, path: &Path, signed: &[u8]) -> Result<()> {
    if signed.len() as u64 > MAX_FILE_LEN {
        refuse!("{} would be larger than the limit of {} MB", path.display(), MAX_FILE_LEN >> 20);
    }
    places.file(path)?.write(signed)
}

fn read_up_to(path: &Path, len: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|opened| opened.take(len).read_to_end(&mut bytes))
        .map_err(|cause| Error::unreadable(path, cause))?;
    Ok(bytes)
}
