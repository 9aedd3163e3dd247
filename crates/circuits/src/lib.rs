//! Compiles expressions and relational operators to programs of `davy-oblivious`. It runs on the
//! client, and sees no data.
//!
//! [`Word`]s are wires. Integers of any width, doubles and strings are bundles of wires (`values`).
//! A [`Table`] has a bundle for each column, over a public number of rows (`flow`). These types
//! offer no way to branch on a value, so every program that is built with them is oblivious.

#![forbid(unsafe_code)]

mod bits;
mod fault;
mod flow;
mod values;
mod word;

pub use num_bigint::BigInt;

pub use self::bits::Bits;
pub use self::fault::Fault;
pub use self::flow::{Aggregate, Edge, Ending, Flow, Key, Lookup, Stage, Table};
pub use self::values::{Data, Int, Piece, Real, Rounding, Text, Value};
pub use self::word::Word;
