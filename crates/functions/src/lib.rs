//! Spark's types, and its functions as Arrow kernels.
//!
//! A kernel checks values, never types: the analyzer has already chosen the types of its arguments
//! and of its result, and they travel with it in a [`Call`].
//!
//! The modules form three layers. Types, values and their text are at the bottom. `rows` turns a
//! function of one row into a kernel. `kernels` holds every function: add a new one there.

#![forbid(unsafe_code)]

mod call;
mod cells;
mod conform;
mod error;
mod integers;
mod kernels;
mod numbers;
mod rows;
mod scanner;
mod text;
mod time;
mod types;
mod validity;
mod value;

/// Single values and their text, for the readers and writers of plain files.
pub mod scalar {
    pub use crate::kernels::cast::strings::parse as cast;
    pub use crate::kernels::json::tree::{quote as json_string, standard as standard_json};
    pub use crate::kernels::json::write::{key as json_key, value as json};
    pub use crate::rows::array;
    pub use crate::text::write;
    pub use crate::time::calendar::Civil;
    pub use crate::time::pattern::Pattern;
    pub use crate::time::{DAY, SECOND};
    pub use crate::value::Value;
}

pub use self::call::Call;
pub use self::cells::Cell;
pub use self::conform::conform;
pub use self::kernels::cast::castable;
pub use self::kernels::hash::murmur3;
pub use self::kernels::patterns::like::pieces as like_pieces;
pub use self::text::{Style, text};
pub use self::time::{NamedZone, Zone};
pub use self::types::{MAX_DIGITS, Member, Type, Unit};
