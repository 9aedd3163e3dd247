//! One analyzer under SQL and DataFrames: it resolves names, chooses types and names columns as
//! Spark 4 does in ANSI mode, and builds a DataFusion plan in which nothing is left to coerce.
//!
//! Text and DataFrame columns become [`syntax::Node`]s. A [`Scope`] resolves a node to a typed
//! value (`expr`), with the help of the function `library`. Values and [`Relation`]s make further
//! relations (`relation`), which is all that SQL's clauses do too (`sql`).

#![forbid(unsafe_code)]

mod limits;
pub mod logical;
mod resolve;
pub mod syntax;

use datafusion::sql::sqlparser;
use davy_error::Result;

pub use self::limits::{STACK_LEN, check_wanted, while_wanted};
pub use self::logical::Numbering;
pub use self::resolve::draws::DrawNode;
pub use self::resolve::expr::{Scope, UserFunction, UserFunctions, functions};
pub use self::resolve::relation::{
    Attribute, Combine, Group, JoinKind, Matching, Relation, Select,
};

/// Whether two names are the same to Spark.
fn same(a: &str, b: &str) -> bool {
    a.eq_ignore_ascii_case(b) || !a.is_ascii() && a.to_lowercase() == b.to_lowercase()
}

/// The items with commas between them.
fn listed<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// Applies `f` to each item, up to the first error.
fn each<T, U>(items: impl IntoIterator<Item = T>, f: impl FnMut(T) -> Result<U>) -> Result<Vec<U>> {
    items.into_iter().map(f).collect()
}
