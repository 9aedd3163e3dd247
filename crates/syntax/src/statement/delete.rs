//! `DELETE FROM` and `TRUNCATE TABLE`.

use sqlparser::keywords::Keyword::{FROM, TABLE, WHERE};
use sqlparser::parser::Parser;

use super::words::{end, name};
use crate::Node;
use crate::parser::{Parsed, node};

#[derive(Debug)]
pub struct Delete {
    pub table: String,
    /// Which rows to delete. `None` deletes all.
    pub condition: Option<Node>,
}

/// Parses what follows `DELETE` or `TRUNCATE`.
pub fn parse(parser: &mut Parser) -> Parsed<Delete> {
    let may_filter = parser.expect_one_of_keywords(&[FROM, TABLE])? == FROM;
    let table = name(parser)?;
    let condition = match may_filter && parser.parse_keyword(WHERE) {
        true => Some(node(&parser.parse_expr()?)?),
        false => None,
    };
    end(parser, Delete { table, condition })
}
