//! An enclave's identity: its code together with its owners' public keys.

use std::{fmt, fs::File, io, path::Path};

/// The hash of an enclave's binary.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct CodeDigest(pub [u8; 32]);

/// MRENCLAVE on SGX, the launch digest on SEV-SNP, and MRTD followed by RTMR0 to 2 on TDX.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Measurement(pub Vec<u8>);

impl CodeDigest {
    pub fn from_file(path: &Path) -> io::Result<Self> {
        let mut hasher = blake3::Hasher::new();
        hasher.update_reader(File::open(path)?)?;
        Ok(Self(hasher.finalize().into()))
    }
}

impl Measurement {
    /// Returns the simulated platform's measurement: a hash of the code and of the owners, in
    /// order.
    pub fn simulated(code: CodeDigest, owners: impl IntoIterator<Item = [u8; 32]>) -> Self {
        let mut hasher = blake3::Hasher::new_derive_key("davy 1 simulated measurement");
        hasher.update(&code.0);
        for owner in owners {
            hasher.update(&owner);
        }
        Self(hasher.finalize().as_bytes().to_vec())
    }
}

impl fmt::Display for Measurement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(&self.0))
    }
}
