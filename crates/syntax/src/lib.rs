//! Queries and statements as they were written, before any name is resolved.
//!
//! SQL text and DataFrame calls both become a [`Plan`], whose expressions are [`Node`]s. The
//! analyzer gives them their meaning. Only this crate sees `sqlparser`, and it has no DataFusion.

#![forbid(unsafe_code)]

mod parser;
pub mod signature;
pub mod statement;
mod tree;

pub use self::parser::{
    ddl, is_same_query, parse_expression, parse_interval, parse_schema, parse_type, parse_widths,
};
pub use self::statement::{Statement, TIME_ZONE_KEY, ZoneChoice};
pub use self::tree::*;

/// Returns whether two names are the same to Spark, which ignores letter case.
pub fn same(a: &str, b: &str) -> bool {
    a.eq_ignore_ascii_case(b) || !a.is_ascii() && a.to_lowercase() == b.to_lowercase()
}

/// Joins the items with commas.
pub fn listed<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// Applies `f` to each item, and stops at the first error.
pub fn each<T, U>(
    items: impl IntoIterator<Item = T>,
    f: impl FnMut(T) -> davy_error::Result<U>,
) -> davy_error::Result<Vec<U>> {
    items.into_iter().map(f).collect()
}
