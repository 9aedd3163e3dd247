//! Key release. A grant is signed by one owner and encrypted to one verified enclave.
//!
//! Both the signature and the encryption are bound to the owner, the enclave's public key and the
//! job's id, so a grant cannot be replayed to another enclave or for another job. It holds the
//! job's digest, so the enclave runs only the plan that every owner approved.

use std::collections::HashMap;

use davy_attest::VerifiedEnclave;
use davy_wire::{Id, ObjectName};
use hpke::{Kem as _, Serializable};
use prost::Message;
use zeroize::{Zeroize, ZeroizeOnDrop, Zeroizing};

use crate::code::{CodeRef, Permit};
use crate::job::{Holder, Job, JobRef};
use crate::keys::{FileKey, JobKey, NoiseKey, NoiseSecret, OwnerId, RootSecret, Share};
use crate::letter::{self, Kem, PrivateKey};
use crate::{Digest, Violation};

const MAGIC: &[u8; 8] = b"DAVYGRT1";
const FORGED: Violation = Violation::Forged("grant");

/// All that an owner gives an enclave for one job.
#[derive(Debug)]
pub struct Grant {
    pub job: JobRef,
    pub share: Share,
    /// The keys of just the files that the job reads.
    pub file_keys: HashMap<ObjectName, FileKey>,
    /// The secrets of this owner's private offers that the job reads.
    pub noise_secrets: Vec<NoiseSecret>,
}

/// A grant as an enclave gets it.
#[derive(Debug)]
struct Received {
    grant: Grant,
    /// The enclave's measurement, as this owner has verified it.
    measurement: Vec<u8>,
}

/// An enclave's ephemeral HPKE key pair. It is made at start, and never stored.
pub struct EnclaveKey {
    pub(crate) private: PrivateKey,
    public: [u8; 32],
}

/// Proof that every owner granted one job to this enclave: the only way to open a job.
#[derive(Debug)]
pub struct Granted {
    job: JobRef,
    owners: Vec<OwnerId>,
    shares: Vec<Share>,
    /// Each owner's secrets, kept apart so that no owner's can stand in for another's.
    grants: Vec<Received>,
}

impl Grant {
    /// Signs the grant and encrypts it to `enclave`. The bytes are: magic, letter.
    pub fn seal(
        &self,
        owner: &RootSecret,
        enclave: &VerifiedEnclave,
    ) -> Result<Vec<u8>, Violation> {
        let unusable = Violation::Forged("key of an enclave");
        if enclave.job() != &self.job.id.0 {
            return Err(unusable);
        }
        let context = context(owner.owner(), enclave.public_key(), self.job.id);
        let plaintext = Zeroizing::new(self.encoded(enclave).encode_to_vec());
        let letter =
            letter::seal(owner, enclave.public_key(), &context, &plaintext).ok_or(unusable)?;
        Ok([&MAGIC[..], &letter].concat())
    }

    fn encoded(&self, enclave: &VerifiedEnclave) -> Encoded {
        let file = |(name, key): (&ObjectName, &FileKey)| EncodedKey {
            name: name.to_string(),
            key: key.0.to_vec(),
        };
        Encoded {
            digest: self.job.digest.as_bytes().to_vec(),
            sealed_len: self.job.sealed_len,
            share: self.share.0.to_vec(),
            files: self.file_keys.iter().map(file).collect(),
            noise_secrets: self.noise_secrets.iter().map(|secret| secret.0.to_vec()).collect(),
            measurement: enclave.measurement().0.clone(),
        }
    }
}

impl Received {
    fn decode(plaintext: &[u8], id: Id) -> Option<Self> {
        let encoded = Encoded::decode(plaintext).ok()?;
        let file = |file: &EncodedKey| {
            Some((file.name.parse().ok()?, FileKey(file.key[..].try_into().ok()?)))
        };
        let digest = Digest::from_slice(&encoded.digest).ok()?;
        let secret = |secret: &Vec<u8>| Some(NoiseSecret(secret[..].try_into().ok()?));
        let grant = Grant {
            job: JobRef { id, digest, sealed_len: encoded.sealed_len },
            share: Share(encoded.share[..].try_into().ok()?),
            file_keys: encoded.files.iter().map(file).collect::<Option<_>>()?,
            noise_secrets: encoded.noise_secrets.iter().map(secret).collect::<Option<_>>()?,
        };
        Some(Self { grant, measurement: encoded.measurement.clone() })
    }
}

impl EnclaveKey {
    pub fn generate() -> Self {
        let (private, public) = Kem::gen_keypair();
        Self { private, public: public.to_bytes().into() }
    }

    pub fn public(&self) -> &[u8; 32] {
        &self.public
    }

    /// Opens one grant from each of `owners`, in their order. All must name the same job and
    /// digest.
    pub fn accept(
        &self,
        owners: &[OwnerId],
        job: Id,
        sealed: &[impl AsRef<[u8]>],
    ) -> Result<Granted, Violation> {
        let open = |(owner, sealed): (&OwnerId, &_)| self.open(*owner, job, AsRef::as_ref(sealed));
        let grants: Vec<_> =
            owners.iter().zip(sealed).map(open).collect::<Option<_>>().ok_or(FORGED)?;
        let job = grants.first().ok_or(FORGED)?.grant.job;
        if grants.len() != owners.len() || grants.iter().any(|given| given.grant.job != job) {
            return Err(FORGED);
        }
        Ok(Granted {
            job,
            owners: owners.to_vec(),
            shares: grants.iter().map(|given| given.grant.share.clone()).collect(),
            grants,
        })
    }

    fn open(&self, owner: OwnerId, job: Id, sealed: &[u8]) -> Option<Received> {
        let context = context(owner, &self.public, job);
        Received::decode(
            &letter::open(owner, &self.private, &context, sealed.strip_prefix(MAGIC)?)?,
            job,
        )
    }
}

impl Granted {
    pub fn job(&self) -> &JobRef {
        &self.job
    }

    /// Opens the job, and checks that it names exactly this enclave's owners. Also returns the
    /// share of the owner who runs it, to whom the receipts go.
    pub fn open(&self, sealed_job: &[u8]) -> Result<(Job, &Share), Violation> {
        let (job, runner) = Job::open(sealed_job, &self.job, &self.shares)?;
        let is_ours = match job.owners.len() {
            0 => self.owners.len() == 1,
            _ => job.owners.iter().eq(self.owners.iter().map(|owner| &owner.0)),
        };
        if is_ours { Ok((job, runner)) } else { Err(FORGED) }
    }

    pub fn job_key(&self) -> JobKey {
        JobKey::combine(&self.shares, self.job.id)
    }

    pub fn share(&self, owner: &[u8]) -> Option<&Share> {
        self.owners.iter().position(|known| known.0 == owner).map(|at| &self.shares[at])
    }

    /// Returns the key that the file's holder granted, if it matches the job's commitment. So an
    /// owner cannot list another's file as its own, to read it under its own rules: it has no key
    /// to give.
    pub fn file_key(&self, file: &ObjectName, holder: Option<&Holder>) -> Option<&FileKey> {
        match (holder, &self.grants[..]) {
            (None, [sole]) => sole.grant.file_keys.get(file),
            (None, _) => None,
            (Some(Holder { owner, commitment }), all) => {
                let key = all.get(*owner as usize)?.grant.file_keys.get(file);
                key.filter(|key| key.commitment() == commitment[..])
            }
        }
    }

    /// Returns the key of the job's noise, if each of `holders` has granted the secret that it
    /// committed to, and all have seen one measurement. An owner could otherwise vary its part from
    /// run to run, and so get fresh noise on another's rows.
    pub fn noise_key(&self, holders: &[Holder]) -> Option<NoiseKey> {
        let measurement = &self.grants.get(holders.first()?.owner as usize)?.measurement;
        let secret = |Holder { owner, commitment }: &Holder| {
            let given = self.grants.get(*owner as usize)?;
            let mut secrets = given.grant.noise_secrets.iter();
            let secret = secrets.find(|secret| secret.commitment() == commitment[..]);
            secret.filter(|_| given.measurement == *measurement)
        };
        let secrets: Vec<_> = holders.iter().map(secret).collect::<Option<_>>()?;
        Some(NoiseKey::combine(&secrets, &self.job.digest, measurement))
    }

    /// Permits a program to run, but only in an enclave of one owner. Programs are native code,
    /// which the enclave cannot check, so with several owners each would have to trust another's
    /// compiler.
    pub fn permit(&self, code: &CodeRef) -> Option<Permit> {
        let object = code.object().filter(|_| self.owners.len() == 1)?;
        Some(Permit { code: code.clone(), key: self.file_key(&object, None)?.clone(), object })
    }
}

fn context(owner: OwnerId, enclave: &[u8; 32], job: Id) -> Vec<u8> {
    [&MAGIC[..], &owner.0, enclave, &job.0].concat()
}

#[derive(Message, Zeroize, ZeroizeOnDrop)]
#[prost(skip_debug)]
struct Encoded {
    #[prost(bytes, tag = "1")]
    digest: Vec<u8>,
    #[prost(uint64, tag = "2")]
    sealed_len: u64,
    #[prost(bytes, tag = "3")]
    share: Vec<u8>,
    #[prost(message, repeated, tag = "4")]
    files: Vec<EncodedKey>,
    #[prost(bytes, repeated, tag = "5")]
    noise_secrets: Vec<Vec<u8>>,
    #[prost(bytes, tag = "6")]
    measurement: Vec<u8>,
}

#[derive(Message, Zeroize)]
#[prost(skip_debug)]
struct EncodedKey {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(bytes, tag = "2")]
    key: Vec<u8>,
}
