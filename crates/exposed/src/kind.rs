//! The list of schemes: each one's name, the types that it takes, and what it leaks.

use std::fmt;

use crate::{Scheme, clww, siv};

/// The property of the plaintexts that ciphertexts preserve.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SchemeKind {
    Equality,
    Order,
}

impl SchemeKind {
    pub const ALL: [Self; 2] = [Self::Equality, Self::Order];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.to_string().eq_ignore_ascii_case(name))
    }

    pub fn keeps_order(self) -> bool {
        self == Self::Order
    }

    /// Describes the types that the scheme takes.
    pub fn takes(self) -> &'static str {
        match self {
            Self::Equality => "numbers, booleans, strings, binary, dates and timestamps",
            Self::Order => "integers, decimals, dates and timestamps",
        }
    }

    /// Describes the leakage: what anyone who sees a column's ciphertexts learns.
    pub fn leaks(self) -> &'static str {
        match self {
            Self::Equality => "which rows have equal values or NULL, and so how common each is",
            Self::Order => {
                "which rows have equal values or NULL, their order, and roughly how far apart \
                 they are"
            }
        }
    }

    pub(crate) fn scheme(self, key: &[u8; 32]) -> Box<dyn Scheme> {
        match self {
            Self::Equality => Box::new(siv::Siv::new(key)),
            Self::Order => Box::new(clww::Clww::new(key)),
        }
    }
}

impl fmt::Display for SchemeKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Equality => "equality",
            Self::Order => "order",
        })
    }
}
