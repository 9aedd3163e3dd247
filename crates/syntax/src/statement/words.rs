//! The grammar rules that statements share.

use davy_error::Error;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::Token;

use crate::Plan;
use crate::parser::{self, Parsed, table_name};

/// Parses the name of a table or a view.
pub fn name(parser: &mut Parser) -> Parsed<String> {
    Ok(table_name(&parser.parse_object_name(false)?)?)
}

pub fn query(parser: &mut Parser) -> Parsed<Plan> {
    Ok(parser::query(&*parser.parse_query()?)?)
}

/// Refuses the next token by name. `context` comes before it in the message.
pub fn refuse<T>(parser: &Parser, context: &str) -> Parsed<T> {
    Err(Error::unsupported(format_args!("{context} {}", parser.peek_token())).into())
}

/// Returns `parsed`, unless another clause follows.
pub fn end<T>(parser: &Parser, parsed: T) -> Parsed<T> {
    match parser.peek_token().token {
        Token::Word(_) => refuse(parser, "the clause"),
        _ => Ok(parsed),
    }
}
