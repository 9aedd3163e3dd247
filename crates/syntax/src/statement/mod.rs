//! SQL statements, a file for each.
//!
//! Each is parsed word by word, so that a clause which Davy would not honour is refused.

mod create;
mod delete;
mod drop;
mod insert;
mod set;
mod words;

use davy_error::{Result, unsupported};
use sqlparser::keywords::Keyword::{self, *};
use sqlparser::parser::Parser;
use sqlparser::tokenizer::Token;

pub use self::create::{CreateTable, CreateView};
pub use self::delete::Delete;
pub use self::drop::DropObject;
pub use self::insert::Insert;
pub use self::set::{TIME_ZONE_KEY, ZoneChoice};
use self::words::{end, name, refuse};
use crate::Plan;
use crate::parser::{Parsed, parse};

#[derive(Debug)]
pub enum Statement {
    Query(Plan),
    Write(Write),
    CreateView(CreateView),
    Drop(DropObject),
    Cache(String),
    Uncache(String),
    Refresh(String),
    History(String),
    ShowTables,
    Describe(String),
    TimeZone(ZoneChoice),
}

/// A statement that gives a table a new version.
#[derive(Debug)]
pub enum Write {
    CreateTable(CreateTable),
    Insert(Insert),
    Delete(Delete),
}

/// The first words of the statements that Spark has and Davy lacks.
const UNSUPPORTED: &[Keyword] = &[
    ADD, ALTER, ANALYZE, BEGIN, CALL, COMMENT, DECLARE, EXECUTE, EXPLAIN, LOAD, MERGE, MSCK,
    REPLACE, RESET, SET, UPDATE, USE,
];

impl Statement {
    pub fn parse(text: &str) -> Result<Self> {
        if text.split_once("${").is_some_and(|(_, rest)| rest.contains('}')) {
            unsupported!("substituting variables such as ${{name}}; pass parameters instead");
        }
        parse(text, statement)
    }
}

fn statement(parser: &mut Parser) -> Parsed<Statement> {
    let write = Statement::Write;
    if let Some(tables) = parser.maybe_parse(insert::leading_with)? {
        return Ok(write(Write::Insert(insert::parse(parser, &tables)?)));
    }
    if let Some(choice) = set::time_zone(parser)? {
        return Ok(Statement::TimeZone(choice));
    }
    let first = parser.parse_one_of_keywords(&[
        CREATE, INSERT, DELETE, TRUNCATE, DROP, SHOW, DESCRIBE, DESC, CACHE, UNCACHE, REFRESH,
    ]);
    Ok(match first {
        Some(CREATE) => create::parse(parser)?,
        Some(INSERT) => write(Write::Insert(insert::parse(parser, &[])?)),
        Some(DELETE | TRUNCATE) => write(Write::Delete(delete::parse(parser)?)),
        Some(DROP) => Statement::Drop(drop::parse(parser)?),
        Some(SHOW) if parser.parse_keyword(TABLES) => end(parser, Statement::ShowTables)?,
        Some(SHOW) => refuse(parser, "SHOW")?,
        Some(CACHE) => Statement::Cache(table(parser)?),
        Some(UNCACHE) => Statement::Uncache(table(parser)?),
        Some(REFRESH) => Statement::Refresh(table(parser)?),
        Some(_) => describe(parser)?,
        None if parser.peek_one_of_keywords(UNSUPPORTED).is_some() => {
            refuse(parser, "the statement")?
        }
        None => Statement::Query(words::query(parser)?),
    })
}

fn describe(parser: &mut Parser) -> Parsed<Statement> {
    // With no word after it, `history` is a table's name.
    if matches!(parser.peek_nth_token(1).token, Token::Word(_)) && parser.parse_keyword(HISTORY) {
        let table = name(parser)?;
        return end(parser, Statement::History(table));
    }
    table(parser).map(Statement::Describe)
}

/// Parses `[TABLE] name`, which must end the statement.
fn table(parser: &mut Parser) -> Parsed<String> {
    let _ = parser.parse_keyword(TABLE);
    let table = name(parser)?;
    end(parser, table)
}
