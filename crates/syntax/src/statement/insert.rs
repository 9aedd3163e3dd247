//! `INSERT INTO` and `INSERT OVERWRITE`.

use sqlparser::ast::Cte;
use sqlparser::keywords::Keyword::*;
use sqlparser::parser::{IsOptional, Parser, ParserError};

use super::words::{name, query, refuse};
use crate::parser::{Parsed, identifier, with_tables};
use crate::{Plan, each};

#[derive(Debug)]
pub struct Insert {
    pub table: String,
    pub overwrite: bool,
    /// Whether each of the query's columns fills the table's column of the same name.
    pub by_name: bool,
    /// Unless `by_name`, the table's columns to fill, in order. An empty list means all.
    pub columns: Vec<String>,
    pub query: Plan,
}

/// Parses `WITH … INSERT`.
pub fn leading_with(parser: &mut Parser) -> Result<Vec<Cte>, ParserError> {
    parser.expect_keyword(WITH)?;
    let tables = parser.parse_comma_separated(Parser::parse_cte)?;
    parser.expect_keyword(INSERT)?;
    Ok(tables)
}

/// Parses what follows `INSERT`. The query may read the `tables` of a leading `WITH`.
pub fn parse(parser: &mut Parser, tables: &[Cte]) -> Parsed<Insert> {
    let overwrite = parser.expect_one_of_keywords(&[INTO, OVERWRITE])? == OVERWRITE;
    let _ = parser.parse_keyword(TABLE);
    let table = name(parser)?;
    if parser.peek_keyword(PARTITION) {
        return refuse(parser, "INSERT with");
    }
    let columns =
        parser.maybe_parse(|p| p.parse_parenthesized_column_list(IsOptional::Mandatory, false))?;
    let columns = each(columns.iter().flatten(), identifier)?;
    let by_name = parser.parse_keywords(&[BY, NAME]);
    Ok(Insert { table, overwrite, by_name, columns, query: with_tables(tables, query(parser)?)? })
}
