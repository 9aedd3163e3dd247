//! Opens an entry, and signs the next.

use std::sync::Arc;

use davy_wire::{Id, Malformed};

use super::charter::Unlocked;
use super::entry::{Header, MAGIC};
use super::{Body, Charter, Entry, Naming, Terms, Version};
use crate::access::LogAccess;
use crate::cipher::Envelope;
use crate::keyring::Keyring;
use crate::keys::{EpochKey, OwnerId};

const BODY: Envelope = Envelope { name: "entry", magic: b"DAVYENT2" };
const PAD_TO: usize = 1 << 10;

/// An entry that someone with the right to make it has signed, under a charter that one of the
/// owner's keys has signed. That says nothing yet of its place in the log.
#[derive(Debug, Clone)]
pub struct Opened {
    pub entry: Entry,
    pub body: Body,
    unlocked: Arc<Unlocked>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unopened {
    Forged,
    /// The charter is the owner's, and gives this home no key.
    NotAMember,
}

/// What an entry changes. Only the owner may do without a version, or give terms.
#[derive(Debug, Clone, Default)]
pub struct Change {
    pub version: Option<Version>,
    pub terms: Option<Terms>,
    /// Whether the new terms end the log.
    pub drops: bool,
    /// Whether the new terms get a new key even if the members stay the same.
    pub starts_epoch: bool,
    pub names: Vec<Naming>,
    pub abandoned: Vec<Id>,
}

impl Opened {
    /// Checks an entry's signatures, and decrypts it. `near` is another entry of the log, whose
    /// charter or key this one may share.
    pub fn new(
        entry: Entry,
        keys: (&LogAccess, &Keyring),
        near: Option<&Self>,
    ) -> Result<Self, Unopened> {
        let unlocked = match near {
            Some(near) if near.entry.charter.hash == entry.charter.hash => near.unlocked.clone(),
            _ => entry.charter.unlock(keys, near.map(Self::epoch))?.into(),
        };
        let (start, sealed, signature) = entry.pieces();
        let context = keys.0.message(MAGIC, start);
        let body: Body =
            BODY.open_message(&unlocked.epoch.0, &context, sealed).or(Err(Unopened::Forged))?;
        let signer = OwnerId(body.signer[..].try_into().or(Err(Unopened::Forged))?);
        let is_signed = signer.signed(&[&context, sealed].concat(), signature);
        let opened = Self { entry, body, unlocked };
        (is_signed && opened.may_be_signed_by(signer)).then_some(opened).ok_or(Unopened::Forged)
    }

    /// Signs a log's first entry, as its owner. `version` is the number of the change's version.
    pub fn first(
        keys: (&LogAccess, &Keyring),
        version: u64,
        change: Change,
    ) -> Result<Self, Malformed> {
        let (charter, unlocked) = Charter::sign(keys, None, 0, &change)?;
        let header = Header { number: 0, version, links: Vec::new(), charter: charter.bytes };
        Self::sign(keys, header, unlocked.into(), &Body::default(), change)
    }

    /// Signs the entry after this one.
    pub fn next(&self, keys: (&LogAccess, &Keyring), change: Change) -> Result<Self, Malformed> {
        let Entry { number, version, links, charter, hash, .. } = &self.entry;
        let (charter, unlocked) = match change.terms {
            None => (charter.bytes.clone(), self.unlocked.clone()),
            Some(_) => {
                let earlier = Some((charter, &*self.unlocked));
                let (new, unlocked) = Charter::sign(keys, earlier, number + 1, &change)?;
                (new.bytes, unlocked.into())
            }
        };
        let version = version + u64::from(change.version.is_some());
        let header =
            Header { number: number + 1, version, links: links.next(*number, *hash), charter };
        Self::sign(keys, header, unlocked, &self.body, change)
    }

    pub fn terms(&self) -> &Terms {
        &self.unlocked.terms
    }

    /// Returns whether this is the entry after `parent`. It either makes the next version, or is
    /// the owner's and repeats the last.
    pub fn is_child_of(&self, parent: &Self) -> bool {
        let is_repeat = self.is_owners() && self.body.version == parent.body.version;
        self.entry.number == parent.entry.number + 1
            && self.entry.may_follow(&parent.entry)
            && (self.entry.version > parent.entry.version || is_repeat)
    }

    pub(crate) fn epoch(&self) -> &EpochKey {
        &self.unlocked.epoch
    }

    fn is_owners(&self) -> bool {
        self.body.signer == self.entry.charter.owner.0
    }

    /// A writer may sign only a version in its own name, and only under terms that were in force
    /// already.
    fn may_be_signed_by(&self, signer: OwnerId) -> bool {
        let author = self.body.version.as_ref().map(|made| (&*made.author, &*made.author_name));
        let is_author = author.is_some() && self.terms().writer(signer) == author;
        self.is_owners() || is_author && self.entry.charter.made_at < self.entry.number
    }

    fn sign(
        (log, keyring): (&LogAccess, &Keyring),
        header: Header,
        unlocked: Arc<Unlocked>,
        earlier: &Body,
        Change { mut version, names, abandoned, .. }: Change,
    ) -> Result<Self, Malformed> {
        let signer = keyring.current().owner();
        let (key, name) = unlocked.terms.writer(signer).ok_or(Malformed("writer"))?;
        if let Some(version) = &mut version {
            (version.author, version.author_name) = (key.to_vec(), name.to_owned());
        }
        let body = Body {
            signer: signer.0.to_vec(),
            version: version.or_else(|| earlier.version.clone()),
            names,
            last_abandoning: if abandoned.is_empty() {
                earlier.last_abandoning
            } else {
                header.number
            },
            abandoned: abandoned.iter().map(|write| write.0.to_vec()).collect(),
        };
        let start = header.start();
        let context = log.message(MAGIC, &start);
        let sealed = BODY.seal_message(&unlocked.epoch.0, &context, &body, PAD_TO);
        let signature = keyring.current().signing_key().sign(&[&context[..], &sealed].concat());
        let entry = Entry::parse([&start, &sealed, signature.as_ref()].concat().into())?;
        Ok(Self { entry, body, unlocked })
    }
}
