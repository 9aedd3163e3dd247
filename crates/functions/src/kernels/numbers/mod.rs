//! Functions of numbers, other than arithmetic.

pub mod bits;
pub mod reals;
pub mod rounding;
