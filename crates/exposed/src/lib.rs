//! Property-preserving encryption, whose ciphertexts a plain engine can compare, for exposed
//! columns.
//!
//! ```text
//! values ── Domain ──> byte strings ── Scheme ──> ciphertexts, compared as unsigned bytes
//! ```
//!
//! A [`Scheme`] knows nothing of types, and a [`Domain`] nothing of keys. A [`Cipher`] is the two
//! together. To add a scheme, implement the trait and give it a [`SchemeKind`].
//!
//! Every scheme is deterministic and leaks by design; [`SchemeKind::leaks`] says what.

#![forbid(unsafe_code)]

mod cipher;
mod clww;
mod domain;
mod kind;
mod scheme;
mod siv;

pub use self::cipher::{Cipher, Ciphertexts};
pub use self::domain::Domain;
pub use self::kind::SchemeKind;
pub use self::scheme::{Forged, Scheme};
