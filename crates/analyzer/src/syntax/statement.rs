//! Statements. Each is read word by word, so that a clause which Davy would not honour is refused.

use davy_error::{Result, unsupported};
use davy_functions::{Member, Type};

use super::{Node, Parsed, ZoneChoice, identifier, node, parse, settings, types};
use crate::sqlparser::ast::helpers::attached_token::AttachedToken;
use crate::sqlparser::ast::{Ident, ObjectName, Query, SetExpr, With};
use crate::sqlparser::keywords::Keyword::{self, *};
use crate::sqlparser::parser::{IsOptional, Parser};
use crate::sqlparser::tokenizer::Token;
use crate::{each, same};

pub enum Statement {
    Query(Box<Query>),
    CreateTable {
        name: String,
        replace: bool,
        if_missing: bool,
        source: Source,
    },
    CreateView {
        name: String,
        replace: bool,
        columns: Vec<String>,
        query: Box<Query>,
    },
    /// With no `columns`, values fill all of the table's: in order, unless `by_name`.
    Insert {
        table: String,
        overwrite: bool,
        by_name: bool,
        columns: Vec<String>,
        query: Box<Query>,
    },
    Drop {
        name: String,
        view: bool,
        if_exists: bool,
    },
    Cache(String),
    Uncache(String),
    Refresh(String),
    /// `kept` holds for the rows that stay.
    Delete {
        table: String,
        kept: Node,
    },
    History(String),
    ShowTables,
    Describe(String),
    TimeZone(ZoneChoice),
}

pub enum Source {
    Columns(Vec<Member>),
    Query(Box<Query>),
}

impl Statement {
    pub fn parse(text: &str) -> Result<Self> {
        if text.split_once("${").is_some_and(|(_, rest)| rest.contains('}')) {
            unsupported!("substituting variables such as ${{name}}; pass parameters instead");
        }
        parse(text, |parser| {
            if let Some(with) = parser.maybe_parse(with_before_insert)? {
                return insert(parser, Some(with));
            }
            if let Some(choice) = settings::time_zone(parser)? {
                return Ok(Self::TimeZone(choice));
            }
            match parser.parse_one_of_keywords(&[
                CREATE, INSERT, DELETE, TRUNCATE, DROP, SHOW, DESCRIBE, DESC, CACHE, UNCACHE,
                REFRESH,
            ]) {
                Some(CREATE) => create(parser),
                Some(INSERT) => insert(parser, None),
                Some(DROP) => drop(parser),
                Some(DELETE | TRUNCATE) => delete(parser),
                Some(DESCRIBE | DESC)
                    if matches!(parser.peek_nth_token(1).token, Token::Word(_))
                        && parser.parse_keyword(HISTORY) =>
                {
                    let table = name(parser)?;
                    end(parser, Self::History(table))
                }
                Some(SHOW) if parser.parse_keyword(TABLES) => end(parser, Self::ShowTables),
                Some(SHOW) => refuse(parser, "SHOW"),
                Some(command) => {
                    let _ = parser.parse_keyword(TABLE);
                    let table = name(parser)?;
                    let statement = match command {
                        CACHE => Self::Cache(table),
                        UNCACHE => Self::Uncache(table),
                        REFRESH => Self::Refresh(table),
                        _ => Self::Describe(table),
                    };
                    end(parser, statement)
                }
                None if parser.peek_one_of_keywords(COMMANDS).is_some() => {
                    refuse(parser, "the statement")
                }
                None => Ok(Self::Query(parser.parse_query()?)),
            }
        })
    }
}

const COMMANDS: &[Keyword] = &[
    ADD, ALTER, ANALYZE, BEGIN, CALL, COMMENT, DECLARE, EXECUTE, EXPLAIN, LOAD, MERGE, MSCK,
    REPLACE, RESET, SET, UPDATE, USE,
];

/// There is one database, and it has the name that Spark's first one has.
pub fn table_name(name: &ObjectName) -> Result<String> {
    let parts = each(name.0.iter().filter_map(|part| part.as_ident()), identifier)?;
    match parts.as_slice() {
        [table] => Ok(table.clone()),
        [database, table] if same(database, "default") => Ok(table.clone()),
        [catalog, database, table]
            if same(catalog, "spark_catalog") && same(database, "default") =>
        {
            Ok(table.clone())
        }
        _ => unsupported!("databases other than `default`, in {name}"),
    }
}

fn name(parser: &mut Parser) -> Parsed<String> {
    Ok(table_name(&parser.parse_object_name(false)?)?)
}

fn names(list: Vec<Ident>) -> Result<Vec<String>> {
    each(&list, identifier)
}

fn refuse<T>(parser: &Parser, before: &str) -> Parsed<T> {
    let refusal = || -> Result<T> { unsupported!("{before} {}", parser.peek_token()) };
    Ok(refusal()?)
}

fn end(parser: &Parser, statement: Statement) -> Parsed<Statement> {
    match parser.peek_token().token {
        Token::Word(_) => refuse(parser, "the clause"),
        _ => Ok(statement),
    }
}

fn create(parser: &mut Parser) -> Parsed<Statement> {
    let replace = parser.parse_keywords(&[OR, REPLACE]);
    if parser.parse_keywords(&[TEMP, VIEW]) || parser.parse_keywords(&[TEMPORARY, VIEW]) {
        let name = name(parser)?;
        let columns = names(parser.parse_parenthesized_column_list(IsOptional::Optional, false)?)?;
        parser.expect_keyword(AS)?;
        return Ok(Statement::CreateView { name, replace, columns, query: parser.parse_query()? });
    }
    if !parser.parse_keyword(TABLE) {
        return refuse(parser, "anything but a table or a TEMPORARY VIEW, in CREATE");
    }
    let if_missing = parser.parse_keywords(&[IF, NOT, EXISTS]);
    let (name, mut columns) = (name(parser)?, None);
    if parser.consume_token(&Token::LParen) {
        columns = Some(types::columns(parser)?);
        parser.expect_token(&Token::RParen)?;
    }
    if parser.parse_keyword(USING) && !parser.parse_keyword(PARQUET) {
        return refuse(parser, "tables USING");
    }
    let source = match columns {
        Some(columns) => Source::Columns(columns),
        None if parser.parse_keyword(AS) || parser.peek_keyword(SELECT) => {
            Source::Query(parser.parse_query()?)
        }
        None => return refuse(parser, "CREATE TABLE with"),
    };
    end(parser, Statement::CreateTable { name, replace, if_missing, source })
}

fn with_before_insert(
    parser: &mut Parser,
) -> std::result::Result<With, crate::sqlparser::parser::ParserError> {
    let with_token = AttachedToken(parser.expect_keyword(WITH)?);
    let cte_tables = parser.parse_comma_separated(Parser::parse_cte)?;
    parser.expect_keyword(INSERT)?;
    Ok(With { with_token, recursive: false, cte_tables })
}

fn insert(parser: &mut Parser, with: Option<With>) -> Parsed<Statement> {
    let overwrite = parser.expect_one_of_keywords(&[INTO, OVERWRITE])? == OVERWRITE;
    let _ = parser.parse_keyword(TABLE);
    let table = name(parser)?;
    if parser.peek_keyword(PARTITION) {
        return refuse(parser, "INSERT with");
    }
    let columns =
        parser.maybe_parse(|p| p.parse_parenthesized_column_list(IsOptional::Mandatory, false))?;
    let by_name = parser.parse_keywords(&[BY, NAME]);
    let mut query = parser.parse_query()?;
    if with.is_some() {
        let body = SetExpr::Query(query.clone()).into();
        *query = Query { with, body, order_by: None, limit_clause: None, ..*query };
    }
    Ok(Statement::Insert {
        table,
        overwrite,
        by_name,
        columns: names(columns.unwrap_or_default())?,
        query,
    })
}

fn delete(parser: &mut Parser) -> Parsed<Statement> {
    let has_filter = parser.expect_one_of_keywords(&[FROM, TABLE])? == FROM;
    let (table, always) = (name(parser)?, Node::Literal(true.into(), Type::Boolean));
    let deleted = if has_filter && parser.parse_keyword(WHERE) {
        node(&parser.parse_expr()?)?
    } else {
        always.clone()
    };
    // A row for which the condition is NULL stays.
    let kept =
        Node::Case([(deleted, Node::call("not", [always.clone()]))].into(), Some(always.into()));
    end(parser, Statement::Delete { table, kept })
}

fn drop(parser: &mut Parser) -> Parsed<Statement> {
    let Some(kind) = parser.parse_one_of_keywords(&[TABLE, VIEW]) else {
        return refuse(parser, "DROP");
    };
    let if_exists = parser.parse_keywords(&[IF, EXISTS]);
    let name = name(parser)?;
    end(parser, Statement::Drop { name, view: kind == VIEW, if_exists })
}
