//! Reads and writes the signed files that owners exchange.

use std::fs::File;
use std::io::Read;
use std::path::Path;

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
        let start = read_up_to(path, T::MAGIC.len() as u64)?;
        Ok(start == T::MAGIC || is_released::<T>(&start))
    }

    pub fn read(path: &Path) -> Result<Self> {
        let bytes = read_up_to(path, MAX_FILE_LEN + 1)?;
        if is_released::<T>(&bytes) {
            refuse!(
                "{} was made by Davy 0.1.0, whose offers could give single rows away; each owner \
                 must offer again with this release, and the query be proposed again",
                path.display()
            );
        }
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

pub fn check_len(signed: &[u8]) -> Result<()> {
    if signed.len() as u64 > MAX_FILE_LEN {
        refuse!("an offer or a proposal has at most {} MB", MAX_FILE_LEN >> 20);
    }
    Ok(())
}

/// Returns whether a file starts as this kind of document did in its first version.
fn is_released<T: Signed>(bytes: &[u8]) -> bool {
    bytes.strip_prefix(&T::MAGIC[..7]).is_some_and(|rest| rest.starts_with(b"1"))
}

fn read_up_to(path: &Path, len: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|opened| opened.take(len).read_to_end(&mut bytes))
        .map_err(|cause| Error::unreadable(path, cause))?;
    Ok(bytes)
}
