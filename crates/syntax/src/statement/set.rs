//! `SET` and `RESET`, of the one setting that SQL can change: the session's time zone.

use davy_error::{Result, invalid};
use davy_functions::NamedZone;
use sqlparser::keywords::Keyword::{INTERVAL, LOCAL, RESET, SET, TIME, ZONE};
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::Token;

use crate::Node;
use crate::parser::{Parsed, node};

pub const TIME_ZONE_KEY: &str = "spark.sql.session.timeZone";

#[derive(Debug, Clone)]
pub enum ZoneChoice {
    Named(String),
    Machine,
    /// The zone that the session had before anything was set.
    Default,
    /// The statement only asks what the zone is.
    Unchanged,
}

/// Parses a statement about the time zone. For any other, returns `None` and consumes no token.
pub fn time_zone(parser: &mut Parser) -> Parsed<Option<ZoneChoice>> {
    if parser.parse_keywords(&[SET, TIME, ZONE]) {
        return Ok(Some(match parser.peek_one_of_keywords(&[LOCAL, INTERVAL]) {
            Some(LOCAL) => parser.expect_keyword(LOCAL).map(|_| ZoneChoice::Machine)?,
            Some(_) => ZoneChoice::Named(offset(&node(&parser.parse_expr()?)?)?),
            None => match parser.next_token().token {
                Token::SingleQuotedString(name) => ZoneChoice::Named(name),
                _ => parser
                    .expected("a zone in quotes, an INTERVAL or LOCAL", parser.peek_token())?,
            },
        }));
    }
    let about_zone = |parser: &mut Parser| {
        let command = parser.expect_one_of_keywords(&[SET, RESET])?;
        let is_zone = text_before(parser, &Token::Eq) == TIME_ZONE_KEY;
        is_zone.then_some(command).ok_or_else(|| ParserError::ParserError(String::new()))
    };
    Ok(parser.maybe_parse(about_zone)?.map(|command| match command {
        RESET => ZoneChoice::Default,
        _ if parser.consume_token(&Token::Eq) => {
            ZoneChoice::Named(text_before(parser, &Token::EOF))
        }
        _ => ZoneChoice::Unchanged,
    }))
}

/// Reads a key or a value, which may be several tokens. As in Spark, only backticks quote it.
fn text_before(parser: &mut Parser, end: &Token) -> String {
    let mut text = String::new();
    while ![end, &Token::SemiColon, &Token::EOF].contains(&&parser.peek_token().token) {
        match parser.next_token().token {
            Token::Word(word) => text += &word.value,
            other => text += &other.to_string(),
        }
    }
    text
}

/// Returns the name of the zone that is ahead of UTC by an interval.
fn offset(interval: &Node) -> Result<String> {
    if let Node::Literal(interval) = interval
        && let Some(micros) = interval.as_microseconds()
        && micros % 1_000_000 == 0
    {
        let (sign, size) = (if micros < 0 { '-' } else { '+' }, micros.unsigned_abs() / 1_000_000);
        let name = format!("{sign}{:02}:{:02}:{:02}", size / 3600, size / 60 % 60, size % 60);
        if let Ok(zone) = NamedZone::new(&name) {
            return Ok(zone.id());
        }
    }
    invalid!(
        class = "INVALID_INTERVAL_FORMAT",
        "A zone's offset is whole seconds, and at most 18 hours."
    )
}
