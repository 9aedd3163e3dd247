//! From SQL text to the unresolved tree, by way of sqlparser's tree.

mod dialect;
mod expr;
mod from;
mod group;
mod interval;
mod literal;
mod query;
mod tokens;
mod types;

use davy_error::Result;

pub use self::expr::{identifier, node};
pub use self::from::table_name;
pub use self::interval::parse_interval;
pub use self::query::{query, with_tables};
pub use self::tokens::{Parsed, parse};
pub use self::types::{data_type, ddl, parse_schema, parse_type, parse_widths, table_columns};
use crate::Node;

/// Parses an expression, which may have an alias.
pub fn parse_expression(text: &str) -> Result<Node> {
    expr::select_item(&parse(text, |parser| Ok(parser.parse_select_item()?))?)
}

/// Returns whether two queries differ only in white space, comments and the case of keywords.
pub fn is_same_query(a: &str, b: &str) -> Result<bool> {
    let tree = |text| parse(text, |parser| Ok(parser.parse_query()?));
    Ok(tree(a)? == tree(b)?)
}
