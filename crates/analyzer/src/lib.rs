//! Resolves a query's names, types and column names as Spark 4 does in ANSI mode, and builds a
//! DataFusion plan in which nothing is left to coerce.
//!
//! SQL and DataFrames share one entry, [`Scope::relation`], which turns a [`davy_syntax::Plan`] into
//! a [`Relation`]. [`Scope::change`] does the same for a statement that writes a table.

#![forbid(unsafe_code)]

mod limits;
pub mod logical;
mod resolve;
mod statement;

pub use self::limits::{STACK_LEN, check_wanted, while_wanted};
pub use self::logical::Numbering;
pub use self::resolve::draws::DrawNode;
pub use self::resolve::expr::{Scope, UserFunction, UserFunctions, constant, functions};
pub use self::resolve::frame::{MAX_PIVOT_VALUES, crosstab_heading, pivot_values};
pub use self::resolve::relation::{Attribute, Relation};
pub use self::statement::Change;
