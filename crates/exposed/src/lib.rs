//! Encryption whose ciphertexts a plain engine can compare, for the columns that an owner exposes.
//!
//! ```text
//! values ── Domain ──> byte strings ── Scheme ──> ciphertexts, compared as unsigned bytes
//! ```
//!
//! A [`Scheme`] knows nothing of types, and a [`Domain`] nothing of keys. A [`Cipher`] is the two
//! together. To add a scheme, implement the trait and give it a [`Kind`].

#![forbid(unsafe_code)]

mod cipher;
mod clww;
mod domain;
mod siv;

use std::fmt;

pub use self::cipher::{Cipher, Ciphertexts};
pub use self::domain::Domain;

/// Deterministic encryption of byte strings under one key.
pub trait Scheme {
    /// Appends the ciphertext to `out`.
    fn encrypt(&mut self, plaintext: &[u8], out: &mut Vec<u8>);

    /// Refuses any bytes that [`encrypt`](Self::encrypt) could not have given.
    fn decrypt(&mut self, ciphertext: &[u8]) -> Result<Vec<u8>, Forged>;
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("it is not a ciphertext of this column")]
pub struct Forged;

/// What ciphertexts keep of their values.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Equality,
    Order,
}

impl Kind {
    pub const ALL: [Self; 2] = [Self::Equality, Self::Order];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.to_string().eq_ignore_ascii_case(name))
    }

    pub fn keeps_order(self) -> bool {
        self == Self::Order
    }

    /// The types that it is for, in words.
    pub fn takes(self) -> &'static str {
        match self {
            Self::Equality => "numbers, booleans, strings, binary, dates and timestamps",
            Self::Order => "integers, decimals, dates and timestamps",
        }
    }

    /// What anyone who sees a column's ciphertexts learns, in words.
    pub fn leaks(self) -> &'static str {
        match self {
            Self::Equality => "which rows have equal values or NULL, and so how common each is",
            Self::Order => {
                "which rows have equal values or NULL, their order, and roughly how far apart \
                 they are"
            }
        }
    }

    fn scheme(self, key: &[u8; 32]) -> Box<dyn Scheme> {
        match self {
            Self::Equality => Box::new(siv::Siv::new(key)),
            Self::Order => Box::new(clww::Clww::new(key)),
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Equality => "equality",
            Self::Order => "order",
        })
    }
}
