//! Davy's cryptography: keys, sealed objects, grants, sealed streams and the guard.
//!
//! This crate does no I/O and knows nothing of rows. Bytes from an untrusted part come in, and
//! either an authenticated value or a [`Violation`] comes out.
//!
//! The primitives are AES-256-GCM and HKDF-SHA-256 (`cipher`, [`keys`]), Ed25519 and HPKE
//! (`letter`), BLAKE3 for digests, and Argon2id for passphrases ([`keyring`]). Each kind of sealed
//! or signed object starts with a magic of its own, which separates its domain from the others'.

#![forbid(unsafe_code)]

pub mod access;
pub mod chunks;
mod cipher;
pub mod code;
pub mod exposure;
pub mod grant;
pub mod guard;
pub mod invitation;
pub mod job;
pub mod keyring;
pub mod keys;
pub mod ledger;
mod letter;
pub mod log;
pub mod manifest;
pub mod offer;
mod public_key;
pub mod receipt;
pub mod released;
pub mod reuse;
pub mod service;
pub mod spill;
pub mod statements;
pub mod statistics;
pub mod stream;
mod violation;

pub use cipher::{random, random_id};
pub use public_key::PublicKey;
pub use violation::Violation;

/// A BLAKE3 hash. Its `==` takes constant time.
pub type Digest = blake3::Hash;
