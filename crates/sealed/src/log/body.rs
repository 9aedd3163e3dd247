//! The sealed part of an entry.

use prost::Message;

use crate::manifest::Reference;

#[derive(Clone, PartialEq, Message)]
pub struct Body {
    /// The signing key of whoever made the entry.
    #[prost(bytes, tag = "1")]
    pub signer: Vec<u8>,
    /// In a table's log, the current version. An entry that changes no rows repeats it.
    #[prost(message, optional, tag = "2")]
    pub version: Option<Version>,
    /// In the log of names, what has changed since the entry whose number is this one's less its
    /// lowest set bit.
    #[prost(message, repeated, tag = "3")]
    pub names: Vec<Naming>,
    /// The writes that may not commit after this entry, since their files are to be removed.
    #[prost(bytes, repeated, tag = "4")]
    pub abandoned: Vec<Vec<u8>>,
    /// The number of the last entry that abandoned any write, or 0.
    #[prost(uint64, tag = "5")]
    pub last_abandoning: u64,
}

#[derive(Clone, PartialEq, Message)]
pub struct Version {
    #[prost(message, required, tag = "1")]
    pub manifest: Reference,
    /// Microseconds since 1970, by its author's clock.
    #[prost(int64, tag = "2")]
    pub committed_at: i64,
    /// What made this version, such as `append`.
    #[prost(string, tag = "3")]
    pub operation: String,
    #[prost(uint64, tag = "4")]
    pub rows: u64,
    #[prost(uint64, tag = "5")]
    pub files: u64,
    /// The [public key](crate::PublicKey) of whoever made it. Signing the entry fills this in.
    #[prost(bytes, tag = "6")]
    pub author: Vec<u8>,
    /// The author's name among the members then. Signing the entry fills this in.
    #[prost(string, tag = "7")]
    pub author_name: String,
}

#[derive(Clone, PartialEq, Message)]
pub struct Naming {
    #[prost(string, tag = "1")]
    pub name: String,
    /// The id of the table that has the name, or nothing if none has.
    #[prost(bytes, tag = "2")]
    pub table: Vec<u8>,
}
