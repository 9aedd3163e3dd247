//! The protocol of the result service, by which unrelated owners share a function's results.
//!
//! An application opens a [`Channel`] to the service's enclave, and sends [`Request`]s over it. The
//! results that it stores there are encrypted by SPEED's scheme, which [`Call`] implements.

mod call;
mod channel;

pub use davy_wire::results::MAX_MESSAGE;
use prost::Message;

pub use self::call::Call;
pub use self::channel::Channel;

/// The most tags or entries in one message.
pub const MAX_ENTRIES: usize = 4096;
/// The longest sealed result, and the length at which a batch of them is full.
pub const MAX_RESULT: usize = 4 << 20;
pub const MAX_WRITERS: usize = 256;
pub const MAX_ORIGINS: usize = 64;

#[derive(Clone, Message)]
pub struct Request {
    #[prost(oneof = "Ask", tags = "1, 2, 3")]
    pub ask: Option<Ask>,
}

#[derive(Clone, prost::Oneof)]
pub enum Ask {
    #[prost(message, tag = "1")]
    Get(Get),
    #[prost(message, tag = "2")]
    Put(Put),
    /// Removes the application's own entries that have this origin.
    #[prost(fixed32, tag = "3")]
    Withdraw(u32),
}

/// A lookup. Its lists are concatenated bytes: as repeated fields, many empty items would take the
/// enclave fifty times their length in memory to decode.
#[derive(Clone, Message)]
pub struct Get {
    #[prost(bytes, tag = "1")]
    pub tags: Vec<u8>,
    /// The keys of the writers whose entries the application accepts, the most preferred first.
    #[prost(bytes, tag = "2")]
    pub writers: Vec<u8>,
}

#[derive(Clone, Message)]
pub struct Put {
    /// The entries, each prefixed with its length.
    #[prost(bytes, tag = "1")]
    entries: Vec<u8>,
    /// The writer's own numbers for the tables that the inputs came from.
    #[prost(fixed32, repeated, tag = "2")]
    pub origins: Vec<u32>,
}

#[derive(Clone, Message)]
pub struct Reply {
    /// How many of the tags were looked up. The reply had no room for the rest, so the application
    /// must ask for them again.
    #[prost(uint32, tag = "1")]
    pub answered: u32,
    #[prost(message, repeated, tag = "2")]
    pub entries: Vec<Entry>,
    /// How many results the host had lost or changed.
    #[prost(uint32, tag = "3")]
    pub damaged: u32,
    /// Whether the entries alone exceed the writer's quota, and so were not kept.
    #[prost(bool, tag = "4")]
    pub over_quota: bool,
}

/// SPEED's `t`, `r`, `[k]` and `[res]`.
#[derive(Clone, Message)]
pub struct Entry {
    #[prost(bytes, tag = "1")]
    pub tag: Vec<u8>,
    #[prost(bytes, tag = "2")]
    pub challenge: Vec<u8>,
    #[prost(bytes, tag = "3")]
    pub locked_key: Vec<u8>,
    #[prost(bytes, tag = "4")]
    pub sealed: Vec<u8>,
}

impl Put {
    /// Takes as many of `entries` as one request holds.
    pub fn filled(entries: impl Iterator<Item = Entry>, origins: &[u32]) -> Self {
        let mut put = Self { entries: Vec::new(), origins: origins.into() };
        for entry in entries.take(MAX_ENTRIES) {
            put.entries.extend(entry.encode_length_delimited_to_vec());
            if put.entries.len() >= MAX_RESULT {
                break;
            }
        }
        put
    }

    /// Decodes the entries, or returns `None` if they are malformed or too many.
    pub fn entries(&self) -> Option<Vec<Entry>> {
        let (mut rest, mut entries) = (&self.entries[..], Vec::new());
        while !rest.is_empty() && entries.len() < MAX_ENTRIES {
            entries.push(Entry::decode_length_delimited(&mut rest).ok()?);
        }
        rest.is_empty().then_some(entries)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_holds_only_so_many_entries() {
        let mut put = Put::filled(std::iter::repeat_with(Entry::default), &[]);
        assert_eq!(put.entries().unwrap().len(), MAX_ENTRIES);
        put.entries.push(0);
        assert!(put.entries().is_none());
    }
}
