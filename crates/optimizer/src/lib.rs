//! Rewrites the analyzer's logical plans to run faster, without changing an answer or an error.

#![forbid(unsafe_code)]

mod distinct;
mod failures;
mod joins;
mod rules;

pub use self::distinct::split_distinct;
pub use self::failures::{calls_user_code, may_fail};
pub use self::joins::{Estimate, LARGE};
pub use self::rules::{make_runnable, optimize, prune};
