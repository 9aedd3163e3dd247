//! The key hierarchy. Every secret has a type of its own, is wiped on drop, and cannot be printed.
//!
//! ```text
//! RootSecret ─┬─ signing key (Ed25519) ── OwnerId
//!             ├─ sharing key (X25519) ── opens invitations, and unwraps EpochKeys
//!             ├─ ColumnKey ── encrypts an exposed column, or a group of them
//!             ├─ NoiseSecret (one for each offer) ── with a job's digest: NoiseKey
//!             └─ TableKey ── opens what format 1 stored of a table
//! EpochKey ── seals a log's entries, which hold the keys of manifests, which hold FileKeys
//! Share (one for each owner and job) ─┬─ alone: seals the job, its result and its receipts
//!                                     └─ with all the others: JobKey ── shuffles, partitioning
//! ```

use std::{fmt, str::FromStr};

use davy_wire::{Id, Malformed, ObjectName};
use ring::hkdf::{HKDF_SHA256, Salt};
use ring::signature::{ED25519, Ed25519KeyPair, KeyPair, UnparsedPublicKey};
use zeroize::{Zeroize, ZeroizeOnDrop, Zeroizing};

use crate::{Digest, random};

macro_rules! secrets {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Zeroize, ZeroizeOnDrop)]
        pub struct $name(pub(crate) [u8; 32]);

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(concat!(stringify!($name), "(secret)"))
            }
        }
    )*};
}

secrets! {
    /// An owner's master secret, from which all its long-lived keys derive. Each rotation adds one.
    RootSecret;
    /// Opens the head and the manifests of one table in format 1.
    TableKey;
    /// Seals the entries of one log, for as long as its members stay the same.
    EpochKey;
    /// Encrypts one Parquet file.
    FileKey;
    /// Encrypts an exposed column, or a group of them. It never leaves the client.
    ColumnKey;
    /// One owner's random contribution to one job's key.
    Share;
    /// Derived from every owner's share. In a joint job only the enclaves know it.
    JobKey;
    /// One offer's part in the noise of its jobs. It is never drawn anew, so neither is the noise.
    NoiseSecret;
    /// The source of one job's noise. Only an enclave derives it.
    NoiseKey;
    /// The secret from which streams derive their keys.
    StreamSecret;
}

/// An owner's Ed25519 public key.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct OwnerId(pub [u8; 32]);

impl RootSecret {
    pub fn generate() -> Self {
        Self(random())
    }

    pub fn owner(&self) -> OwnerId {
        let public = self.signing_key().public_key().as_ref().try_into();
        OwnerId(public.expect("an Ed25519 public key has 32 bytes"))
    }

    pub fn table_key(&self, table: Id) -> TableKey {
        TableKey(derive(&self.0, b"table key", &table.0))
    }

    pub fn column_key(&self, context: &[u8]) -> ColumnKey {
        ColumnKey(derive(&self.0, b"column key", context))
    }

    pub fn noise_secret(&self, offer: Id) -> NoiseSecret {
        NoiseSecret(derive(&self.0, b"noise secret", &offer.0))
    }

    /// Returns the pseudorandom name of the store's folder that holds this owner's tables.
    pub fn folder(&self) -> ObjectName {
        let name = derive(&self.0, b"store folder", &[]);
        Id(*name.first_chunk().expect("16 of 32 bytes")).into()
    }

    pub(crate) fn signing_key(&self) -> Ed25519KeyPair {
        let seed = Zeroizing::new(derive(&self.0, b"signing key", &[]));
        Ed25519KeyPair::from_seed_unchecked(&*seed).expect("any 32 bytes are a seed")
    }
}

impl FileKey {
    pub fn generate() -> Self {
        Self(random())
    }

    /// Returns the key's bytes, for the Parquet reader and writer only.
    pub fn expose(&self) -> &[u8; 32] {
        &self.0
    }

    /// Returns a hiding and binding commitment to the key. AES-GCM is not key-committing: one
    /// ciphertext can be made to open under two keys, so a file's hash alone would not fix its
    /// rows.
    pub fn commitment(&self) -> [u8; 32] {
        derive(&self.0, b"commitment", &[])
    }
}

impl ColumnKey {
    /// Returns the key's bytes, for the column's scheme only.
    pub fn expose(&self) -> &[u8; 32] {
        &self.0
    }
}

impl NoiseSecret {
    /// Returns a hiding and binding commitment to the secret.
    pub fn commitment(&self) -> [u8; 32] {
        derive(&self.0, b"noise commitment", &[])
    }
}

impl NoiseKey {
    /// Derives the key from the secrets of all of a job's private offers. Nothing of one run enters
    /// it, or the noise of many runs could be averaged away. The digest and the measurement fix the
    /// totals, so two totals never get the same noise.
    pub(crate) fn combine(secrets: &[&NoiseSecret], job: &Digest, measurement: &[u8]) -> Self {
        let mut all = Zeroizing::new(Vec::with_capacity(secrets.len() * 32));
        secrets.iter().for_each(|secret| all.extend_from_slice(&secret.0));
        Self(derive(&all, b"noise key", &[job.as_bytes(), measurement].concat()))
    }

    /// Returns the key's bytes, for the mechanism only.
    pub fn expose(&self) -> &[u8; 32] {
        &self.0
    }
}

impl Share {
    pub fn generate() -> Self {
        Self(random())
    }

    /// Derives the secret of the result streams that are addressed to this share's owner.
    pub fn result_secret(&self) -> StreamSecret {
        StreamSecret(derive(&self.0, b"result", &[]))
    }
}

impl JobKey {
    /// Derives the key from all shares, given in the order of the owners in the enclave's identity.
    pub(crate) fn combine(shares: &[Share], job: Id) -> Self {
        let mut all = Zeroizing::new(Vec::with_capacity(shares.len() * 32));
        shares.iter().for_each(|share| all.extend_from_slice(&share.0));
        Self(derive(&all, b"job key", &job.0))
    }

    pub fn shuffle_secret(&self) -> StreamSecret {
        StreamSecret(derive(&self.0, b"shuffle", &[]))
    }

    /// Derives the key of this job's random values. No owner of a joint job can compute it alone.
    pub fn draw_key(&self) -> Zeroizing<[u8; 32]> {
        Zeroizing::new(derive(&self.0, b"draws", &[]))
    }

    /// Fills `table` with this job's secret randomness for hashing keys to partitions.
    pub fn fill_partitioning(&self, table: &mut [u8]) {
        let key = Zeroizing::new(derive(&self.0, b"partitioning", &[]));
        blake3::Hasher::new_keyed(&key).finalize_xof().fill(table);
    }
}

impl OwnerId {
    pub(crate) fn signed(&self, message: &[u8], signature: &[u8]) -> bool {
        UnparsedPublicKey::new(&ED25519, self.0).verify(message, signature).is_ok()
    }
}

impl fmt::Display for OwnerId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

impl FromStr for OwnerId {
    type Err = Malformed;

    fn from_str(text: &str) -> Result<Self, Malformed> {
        let mut key = [0; 32];
        hex::decode_to_slice(text, &mut key).map_err(|_| Malformed("owner's key"))?;
        Ok(Self(key))
    }
}

/// Derives a key with HKDF-SHA-256. The info is the label, a zero byte and the context. No label
/// holds a zero byte, so the encoding is injective and each label is a separate domain.
pub(crate) fn derive(secret: &[u8], label: &'static [u8], context: &[u8]) -> [u8; 32] {
    let mut key = [0; 32];
    Salt::new(HKDF_SHA256, b"davy 1")
        .extract(secret)
        .expand(&[label, &[0], context], HKDF_SHA256)
        .and_then(|output| output.fill(&mut key))
        .expect("32 bytes are within HKDF's limit");
    key
}
