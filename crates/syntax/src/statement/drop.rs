//! `DROP TABLE` and `DROP VIEW`.

use sqlparser::keywords::Keyword::{EXISTS, IF, TABLE, VIEW};
use sqlparser::parser::Parser;

use super::words::{end, name, refuse};
use crate::parser::Parsed;

#[derive(Debug)]
pub struct DropObject {
    pub name: String,
    /// Whether the statement says `VIEW`. `DROP TABLE` drops a temporary view too.
    pub view: bool,
    pub if_exists: bool,
}

/// Parses what follows `DROP`.
pub fn parse(parser: &mut Parser) -> Parsed<DropObject> {
    let Some(kind) = parser.parse_one_of_keywords(&[TABLE, VIEW]) else {
        return refuse(parser, "DROP");
    };
    let if_exists = parser.parse_keywords(&[IF, EXISTS]);
    let name = name(parser)?;
    end(parser, DropObject { name, view: kind == VIEW, if_exists })
}
