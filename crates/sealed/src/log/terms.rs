//! The sealed part of a charter: all that only the owner decides, and that every member can read.

use prost::Message;

use crate::keys::OwnerId;
use crate::released::Parent;

/// The most members of one table, besides its owner.
pub const MAX_MEMBERS: usize = 100;
/// What the owner is called, among the members' names.
pub const OWNER: &str = "owner";

#[derive(Clone, PartialEq, Message)]
pub struct Terms {
    /// The owner's [public key](crate::PublicKey).
    #[prost(bytes, tag = "1")]
    pub owner: Vec<u8>,
    /// When the owner signed these terms, in microseconds since 1970. It is always later than for
    /// the terms before, whatever the clock says.
    #[prost(int64, tag = "2")]
    pub signed_at: i64,
    #[prost(message, repeated, tag = "3")]
    pub members: Vec<Member>,
    /// The first version that has not been vacuumed.
    #[prost(uint64, tag = "4")]
    pub oldest: u64,
    /// The [shape](crate::manifest::Manifest::shape) of every version under these terms.
    #[prost(bytes, tag = "5")]
    pub shape: Vec<u8>,
    /// The last version in format 1, if the table is older than its log.
    #[prost(message, optional, tag = "6")]
    pub released: Option<Released>,
    /// Whether invitations of format 1, which no home has a list of, still open the table.
    #[prost(bool, tag = "7")]
    pub has_released_readers: bool,
    /// The table's [`Ledger`](crate::ledger::Ledger), sealed for the owner alone. Each charter
    /// passes it on.
    #[prost(bytes, tag = "8")]
    pub owners_record: Vec<u8>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Member {
    /// The member's [public key](crate::PublicKey).
    #[prost(bytes, tag = "1")]
    pub key: Vec<u8>,
    /// The owner's name for the member.
    #[prost(string, tag = "2")]
    pub name: String,
    #[prost(bool, tag = "3")]
    pub writes: bool,
    /// The first version that the member was given.
    #[prost(uint64, tag = "4")]
    pub from_version: u64,
    /// Whether the owner accepts what this member learns from a group of exposed columns.
    #[prost(bool, tag = "5")]
    pub reveals_groups: bool,
    /// The [`Terms::signed_at`] of the terms that last gave this role.
    #[prost(int64, tag = "6")]
    pub granted_at: i64,
}

#[derive(Clone, PartialEq, Message)]
pub struct Released {
    #[prost(uint64, tag = "1")]
    pub version: u64,
    #[prost(message, required, tag = "2")]
    pub manifest: Parent,
}

impl Terms {
    /// Returns the member whose signing key is `key`.
    pub fn member(&self, key: OwnerId) -> Option<&Member> {
        self.members.iter().find(|member| member.key.starts_with(&key.0))
    }

    /// Returns the public key and the name under which `key` may write, if it may.
    pub fn writer(&self, key: OwnerId) -> Option<(&[u8], &str)> {
        if self.owner.starts_with(&key.0) {
            return Some((&self.owner, OWNER));
        }
        self.member(key).filter(|member| member.writes).map(|member| (&*member.key, &*member.name))
    }

    /// Returns whether some kept version is stored only in format 1.
    pub fn keeps_released_versions(&self) -> bool {
        self.released.as_ref().is_some_and(|last| self.oldest < last.version)
    }

    /// Returns the public keys to which the epoch's key is wrapped.
    pub(super) fn readers(&self) -> impl Iterator<Item = &Vec<u8>> {
        [&self.owner].into_iter().chain(self.members.iter().map(|member| &member.key))
    }
}
