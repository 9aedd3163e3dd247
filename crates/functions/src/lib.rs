//! Spark's types, and its functions as Arrow kernels.
//!
//! A kernel checks values, never types: the analyzer has already chosen the types of its arguments
//! and of its result, and they travel with it in a [`Call`].

#![forbid(unsafe_code)]

mod types;

use arrow::array::ArrayRef;
use arrow::error::ArrowError;
use serde::{Deserialize, Serialize};

pub use self::types::{MAX_DIGITS, Member, Type, Unit};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// One row's values have no answer. A lenient call gives NULL for that row instead.
    #[error("{0}")]
    Value(String),
    /// The call itself is wrong or not supported.
    #[error("{0}")]
    Call(String),
    #[error(transparent)]
    Arrow(#[from] ArrowError),
}

/// A kernel, for particular types.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Call {
    pub name: String,
    pub args: Vec<Type>,
    pub returns: Type,
    pub lenient: bool,
}

impl Call {
    /// Each argument holds `rows` values, or one value that stands for all of them. The result
    /// holds `rows` values of exactly `self.returns.arrow()`.
    pub fn run(&self, args: &[ArrayRef], rows: usize) -> Result<ArrayRef> {
        unimplemented!()
    }
}
