//! Jobs of several owners.
//!
//! ```text
//! offer    each owner signs a description of a table, with its rules
//! propose  one of them signs a query over the offers, and the digest of the job that it gives
//! review   each plans that query for itself, and must arrive at the same digest
//! approve  each records what it has agreed to, and grants it to attested enclaves
//! ```
//!
//! An offer or a proposal comes from another owner, who is trusted no more than a host is.

mod offer;
mod plan;
mod proposal;
mod record;
mod review;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use davy_error::{Error, Result, refuse};
use davy_sealed::keys::OwnerId;
use davy_sealed::offer::Signed;

pub use self::offer::Rules;
pub use self::review::{Reviewed, Summary};
use crate::Places;

const MAX_FILE_LEN: u64 = 16 << 20;

/// A file that someone has signed.
struct Document<T> {
    bytes: Vec<u8>,
    signer: OwnerId,
    body: T,
}

impl<T: Signed> Document<T> {
    fn read(path: &Path) -> Result<Self> {
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|opened| opened.take(MAX_FILE_LEN + 1).read_to_end(&mut bytes))
            .map_err(|cause| Error::unreadable(path, cause))?;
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

    fn verify(bytes: Vec<u8>) -> Result<Self> {
        let (signer, body) = T::verify(&bytes)?;
        Ok(Self { bytes, signer, body })
    }
}

fn write(places: &Places, path: &Path, signed: &[u8]) -> Result<()> {
    if signed.len() as u64 > MAX_FILE_LEN {
        refuse!("{} would be larger than the limit of {} MB", path.display(), MAX_FILE_LEN >> 20);
    }
    places.file(path)?.write(signed)
}
