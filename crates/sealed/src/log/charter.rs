//! A charter: the owner's signed terms for a log, with the key of its entries wrapped to each member.
//!
//! Every entry carries the charter that is in force. The charters form a chain of their own, so
//! that a writer, who chooses an entry's links, cannot join two of the owner's histories.

use bytes::Bytes;
use davy_wire::Malformed;
use prost::Message;

use super::{Change, Link, Links, MAX_MEMBERS, MAX_NUMBER, Terms, Unopened};
use crate::access::LogAccess;
use crate::cipher::Envelope;
use crate::keyring::Keyring;
use crate::keys::{EpochKey, OwnerId};
use crate::public_key::sharing_key;
use crate::{Digest, PublicKey, letter, random};

const TERMS: Envelope = Envelope { name: "charter", magic: b"DAVYTRM2" };
const RELEASED_WRAP: Envelope = Envelope { name: "charter", magic: b"DAVYEPK1" };
const WRAP: &[u8; 8] = b"DAVYEPK2";
const SIGNATURE: &[u8; 8] = b"DAVYCHT2";
const HANDOVER: &[u8; 8] = b"DAVYROT2";
/// How many of the owner's retired keys sign a charter too.
const MAX_HANDOVERS: usize = 16;
const PAD_TO: usize = 512;

/// A parsed charter. Nothing in it is authentic until [`is_signed`](Self::is_signed) says so.
#[derive(Debug, Clone)]
pub struct Charter {
    pub owner: OwnerId,
    /// Its place among the log's charters, counted from 0.
    pub serial: u64,
    /// The number of the first entry that carries it.
    pub made_at: u64,
    /// Whether it ends the log.
    pub is_dropped: bool,
    pub links: Links,
    pub hash: Digest,
    pub(super) bytes: Bytes,
    signed: Signed,
    text: Text,
}

/// A charter's terms, and the key of the entries under it.
#[derive(Debug)]
pub(super) struct Unlocked {
    pub terms: Terms,
    pub epoch: EpochKey,
}

#[derive(Clone, Message)]
struct Signed {
    #[prost(bytes = "bytes", tag = "1")]
    text: Bytes,
    #[prost(bytes = "bytes", tag = "2")]
    signature: Bytes,
    /// The signatures of the owner's retired keys, one after another.
    #[prost(bytes = "bytes", tag = "3")]
    handovers: Bytes,
}

#[derive(Clone, Message)]
struct Text {
    #[prost(bytes = "bytes", tag = "1")]
    owner: Bytes,
    #[prost(uint64, tag = "2")]
    serial: u64,
    #[prost(uint64, tag = "3")]
    made_at: u64,
    #[prost(message, repeated, tag = "4")]
    links: Vec<Link>,
    /// The epoch's key, encrypted to the owner and then to each member.
    #[prost(bytes = "bytes", repeated, tag = "5")]
    wraps: Vec<Bytes>,
    /// The epoch's key under the table's key, while invitations of format 1 count.
    #[prost(bytes = "bytes", tag = "6")]
    released_wrap: Bytes,
    #[prost(bytes = "bytes", tag = "7")]
    terms: Bytes,
    #[prost(bool, tag = "8")]
    is_dropped: bool,
}

impl Charter {
    /// Returns whether the key that the charter names has signed it, for this log.
    pub fn is_signed(&self, log: &LogAccess) -> bool {
        self.owner.signed(&log.message(SIGNATURE, &self.signed.text), &self.signed.signature)
    }

    /// Returns whether `retired` has signed the charter too, and so was rotated to its key.
    pub fn succeeds(&self, retired: OwnerId, log: &LogAccess) -> bool {
        let message = log.message(HANDOVER, &self.signed.text);
        let mut handovers = self.signed.handovers.chunks(64).take(MAX_HANDOVERS);
        self.is_signed(log) && handovers.any(|signature| retired.signed(&message, signature))
    }

    pub(super) fn parse(bytes: Bytes) -> Result<Self, Malformed> {
        let malformed = || Malformed("charter");
        let signed = Signed::decode(bytes.clone()).map_err(|_| malformed())?;
        let text = Text::decode(signed.text.clone()).map_err(|_| malformed())?;
        let Text { serial, made_at, is_dropped, .. } = text;
        if text.wraps.len() > MAX_MEMBERS + 1 || serial > made_at || made_at > MAX_NUMBER {
            return Err(malformed());
        }
        let owner = OwnerId(text.owner[..].try_into().map_err(|_| malformed())?);
        let (links, hash) = (Links::new(serial, text.links.clone())?, blake3::hash(&bytes));
        Ok(Self { owner, serial, made_at, is_dropped, links, hash, bytes, signed, text })
    }

    /// Signs the charter after `earlier`, for the entry `made_at`. If the readers have changed, it
    /// starts an epoch: a new key, which none but the new readers get.
    pub(super) fn sign(
        (log, keyring): (&LogAccess, &Keyring),
        earlier: Option<(&Self, &Unlocked)>,
        made_at: u64,
        change: &Change,
    ) -> Result<(Self, Unlocked), Malformed> {
        let owner = PublicKey::new(keyring.current());
        let terms = Terms { owner: owner.to_bytes(), ..change.terms.clone().unwrap_or_default() };
        let is_same_epoch = |(_, unlocked): &(&Self, &Unlocked)| {
            !change.starts_epoch
                && unlocked.terms.readers().eq(terms.readers())
                && unlocked.terms.has_released_readers == terms.has_released_readers
        };
        let (epoch, mut text) = match earlier.filter(is_same_epoch) {
            Some((charter, unlocked)) => (unlocked.epoch.clone(), charter.text.clone()),
            None => new_epoch(log, owner.owner, &terms)?,
        };
        if let Some((earlier, _)) = earlier {
            text.serial = earlier.serial + 1;
            text.links = earlier.links.next(earlier.made_at, earlier.hash);
        }
        (text.made_at, text.is_dropped) = (made_at, change.drops);
        text.terms = TERMS.seal_message(&epoch.0, log.context(), &terms, PAD_TO).into();

        let text = Bytes::from(text.encode_to_vec());
        let mut signatures = keyring.newest_first().enumerate().map(|(age, secret)| {
            let message = log.message(if age == 0 { SIGNATURE } else { HANDOVER }, &text);
            secret.signing_key().sign(&message).as_ref().to_vec()
        });
        let signature = signatures.next().unwrap_or_default().into();
        let handovers = signatures.take(MAX_HANDOVERS).flatten().collect();
        let signed = Signed { text, signature, handovers };
        Ok((Self::parse(signed.encode_to_vec().into())?, Unlocked { terms, epoch }))
    }

    /// Checks that the log's owner signed the charter, and only then decrypts. `known` is a key
    /// that may be the epoch's, and saves unwrapping one.
    pub(super) fn unlock(
        &self,
        (log, keyring): (&LogAccess, &Keyring),
        known: Option<&EpochKey>,
    ) -> Result<Unlocked, Unopened> {
        if log.age_of(self.owner).is_none() || !self.is_signed(log) {
            return Err(Unopened::Forged);
        }
        let context = wrap_context(log, self.owner);
        let unwrapped = keyring.newest_first().map(sharing_key).flat_map(|key| {
            let context = &context;
            self.text.wraps.iter().filter_map(move |wrap| letter::decrypt(&key, context, wrap))
        });
        let released = (log.table_keys.iter())
            .filter_map(|key| RELEASED_WRAP.open(&key.0, &context, &self.text.released_wrap).ok());
        let wrapped = unwrapped.chain(released).filter_map(|key| key[..].try_into().ok());
        let held = known.into_iter().chain(&log.earlier_epochs).cloned();
        let unlock = |epoch: EpochKey| {
            let terms = TERMS.open_message(&epoch.0, log.context(), &self.text.terms).ok()?;
            Some(Unlocked { terms, epoch })
        };
        let unlocked: Unlocked =
            held.chain(wrapped.map(EpochKey)).find_map(unlock).ok_or(Unopened::NotAMember)?;
        unlocked.terms.owner.starts_with(&self.owner.0).then_some(unlocked).ok_or(Unopened::Forged)
    }
}

impl LogAccess {
    /// Returns what binds a sealed or signed object to this one log.
    pub(super) fn context(&self) -> &[u8] {
        self.folder.as_str().as_bytes()
    }

    /// Returns the message by which `bytes` are signed, for the purpose that `magic` names.
    pub(super) fn message(&self, magic: &[u8; 8], bytes: &[u8]) -> Vec<u8> {
        [magic, &blake3::hash(self.context()).as_bytes()[..], bytes].concat()
    }
}

/// Draws an epoch's key, and returns it with the start of a charter that wraps it.
fn new_epoch(
    log: &LogAccess,
    owner: OwnerId,
    terms: &Terms,
) -> Result<(EpochKey, Text), Malformed> {
    let (epoch, context) = (EpochKey(random()), wrap_context(log, owner));
    let wrap = |reader: &Vec<u8>| {
        let wrap = letter::encrypt(&PublicKey::from_bytes(reader)?.encryption, &context, &epoch.0);
        wrap.map(Bytes::from).ok_or(Malformed("public key"))
    };
    let released = log.table_keys.first().filter(|_| terms.has_released_readers);
    let released = released.map(|key| RELEASED_WRAP.seal(&key.0, &context, &epoch.0));
    let text = Text {
        owner: owner.0.to_vec().into(),
        wraps: terms.readers().map(wrap).collect::<Result<_, _>>()?,
        released_wrap: released.unwrap_or_default().into(),
        ..Text::default()
    };
    Ok((epoch, text))
}

/// The context names the owner, so that one who copies another's wraps gets nothing opened.
fn wrap_context(log: &LogAccess, owner: OwnerId) -> Vec<u8> {
    log.message(WRAP, &owner.0)
}
