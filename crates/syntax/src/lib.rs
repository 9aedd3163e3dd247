//! Spark SQL text as unresolved plans, expressions and statements.

#![forbid(unsafe_code)]

mod dialect;
mod interval;
mod tokens;
mod types;

pub use self::types::{ddl, parse_schema, parse_type, parse_widths};

/// Joins the items with commas.
fn listed<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// Applies `f` to each item, and stops at the first error.
pub fn each<T, U>(
    items: impl IntoIterator<Item = T>,
    f: impl FnMut(T) -> davy_error::Result<U>,
) -> davy_error::Result<Vec<U>> {
    items.into_iter().map(f).collect()
}
