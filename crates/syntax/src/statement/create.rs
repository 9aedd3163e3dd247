//! `CREATE TABLE` and `CREATE TEMPORARY VIEW`.

use sqlparser::keywords::Keyword::*;
use sqlparser::parser::{IsOptional, Parser};
use sqlparser::tokenizer::Token;

use super::words::{end, name, query, refuse};
use super::{Statement, Write};
use crate::parser::{Parsed, identifier, table_columns};
use crate::{Plan, each};

#[derive(Debug)]
pub struct CreateTable {
    pub name: String,
    pub replace: bool,
    pub if_missing: bool,
    /// [`Plan::Empty`] if the statement only lists columns.
    pub rows: Plan,
}

#[derive(Debug)]
pub struct CreateView {
    pub name: String,
    pub replace: bool,
    /// New names for the query's columns, or none to keep theirs.
    pub columns: Vec<String>,
    pub query: Plan,
}

/// Parses what follows `CREATE`.
pub fn parse(parser: &mut Parser) -> Parsed<Statement> {
    let replace = parser.parse_keywords(&[OR, REPLACE]);
    if parser.parse_keywords(&[TEMP, VIEW]) || parser.parse_keywords(&[TEMPORARY, VIEW]) {
        view(parser, replace).map(Statement::CreateView)
    } else if parser.parse_keyword(TABLE) {
        table(parser, replace).map(Write::CreateTable).map(Statement::Write)
    } else {
        refuse(parser, "anything but a table or a TEMPORARY VIEW, in CREATE")
    }
}

fn view(parser: &mut Parser, replace: bool) -> Parsed<CreateView> {
    let name = name(parser)?;
    let columns = parser.parse_parenthesized_column_list(IsOptional::Optional, false)?;
    let columns = each(&columns, identifier)?;
    parser.expect_keyword(AS)?;
    Ok(CreateView { name, replace, columns, query: query(parser)? })
}

fn table(parser: &mut Parser, replace: bool) -> Parsed<CreateTable> {
    let if_missing = parser.parse_keywords(&[IF, NOT, EXISTS]);
    let (name, mut columns) = (name(parser)?, None);
    if parser.consume_token(&Token::LParen) {
        columns = Some(table_columns(parser)?);
        parser.expect_token(&Token::RParen)?;
    }
    if parser.parse_keyword(USING) && !parser.parse_keyword(PARQUET) {
        return refuse(parser, "tables USING");
    }
    let rows = match columns {
        Some(columns) => Plan::Empty(columns),
        None if parser.parse_keyword(AS) || parser.peek_keyword(SELECT) => query(parser)?,
        None => return refuse(parser, "CREATE TABLE with"),
    };
    end(parser, CreateTable { name, replace, if_missing, rows })
}
