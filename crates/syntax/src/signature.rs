//! The entries of the analyzer's function library. The library's `README.md` gives their format.

use std::fmt;

use davy_error::Result;
use davy_functions::Type;
use sqlparser::keywords::Keyword;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::Token;

use crate::parser::{Parsed, data_type, node, parse};
use crate::{Node, listed};

/// One overload of a function.
#[derive(Debug)]
pub struct Signature {
    /// The kernel that computes the function if it has no `body`.
    pub kernel: String,
    pub fixed: Vec<Parameter>,
    /// A last parameter that takes any number of arguments.
    pub rest: Option<Parameter>,
    pub returns: Pattern,
    /// The template for the name of a column that selects a call.
    pub display: String,
    pub body: Option<Node>,
}

#[derive(Debug)]
pub struct Parameter {
    pub name: String,
    pub constant: bool,
    pub pattern: Pattern,
    pub default: Option<Node>,
}

/// The types that a parameter accepts, or the type that a function returns.
#[derive(Debug)]
pub enum Pattern {
    Any,
    /// A type variable, which stands for one type throughout a call.
    Letter(char),
    /// Any type that Spark casts to this one implicitly.
    Implicit(Type),
    /// This type, or a number that widens to it.
    Strict(Type),
    Exact(Type),
    /// Either class of interval, whatever its units.
    Interval(Type),
    Array(Box<Pattern>),
    Map(Box<Pattern>, Box<Pattern>),
    Struct(Vec<(String, Pattern)>),
}

impl Signature {
    pub fn parse(entry: &str) -> Result<Self> {
        let (names, entry) = entry.split_once('(').unwrap_or_default();
        let kernel = names.split('|').next().unwrap_or_default().to_owned();
        parse(entry, |parser| {
            let (mut fixed, mut rest) = (Vec::new(), None);
            while !parser.consume_token(&Token::RParen) {
                let parameter = Parameter::parse(parser)?;
                match parser.consume_tokens(&[const { Token::Period }; 3]) {
                    true => rest = Some(parameter),
                    false => fixed.push(parameter),
                }
                let _ = parser.consume_token(&Token::Comma);
            }
            parser.expect_token(&Token::Arrow)?;
            let returns = Pattern::parse(parser)?;
            let display = if parser.parse_keyword(Keyword::AS) {
                parser.parse_literal_string()?
            } else {
                "{name}({})".to_owned()
            };
            Ok(Self {
                kernel,
                fixed,
                rest,
                returns,
                display,
                body: expression_after(parser, &Token::Assignment)?,
            })
        })
    }

    /// Returns whether a call may have `count` arguments.
    pub fn takes(&self, count: usize) -> bool {
        let required = self.fixed.iter().filter(|parameter| parameter.default.is_none()).count();
        count >= required && (count <= self.fixed.len() || self.rest.is_some())
    }

    /// Lists the parameters' types, for a message.
    pub fn parameters(&self) -> String {
        let rest = self.rest.iter().map(|parameter| format!("{}...", parameter.pattern));
        listed(self.fixed.iter().map(|parameter| parameter.pattern.to_string()).chain(rest))
    }
}

impl Parameter {
    fn parse(parser: &mut Parser) -> Parsed<Self> {
        let name = parser.parse_identifier()?.value;
        let constant = parser.peek_token().token.to_string() == "const";
        if constant {
            parser.advance_token();
        }
        Ok(Self {
            name,
            constant,
            pattern: Pattern::parse(parser)?,
            default: expression_after(parser, &Token::Eq)?,
        })
    }
}

fn expression_after(parser: &mut Parser, sign: &Token) -> Parsed<Option<Node>> {
    Ok(if parser.consume_token(sign) { Some(node(&parser.parse_expr()?)?) } else { None })
}

impl Pattern {
    fn parse(parser: &mut Parser) -> Parsed<Self> {
        // The tokenizer has turned `!` into NOT.
        if parser.parse_keyword(Keyword::NOT) {
            return Ok(Self::Strict(data_type(&parser.parse_data_type()?)?));
        }
        if parser.consume_token(&Token::Eq) {
            return Ok(Self::Exact(data_type(&parser.parse_data_type()?)?));
        }
        let word = parser.next_token().token.to_string();
        let mut parts = Vec::new();
        let mut more = parser.consume_token(&Token::Lt);
        while more {
            let name =
                if word == "struct" { parser.parse_identifier()?.value } else { String::new() };
            let _ = parser.consume_token(&Token::Colon);
            parts.push((name, Self::parse(parser)?));
            more = parser.next_token().token == Token::Comma;
        }
        let mut part = || Box::new(parts.remove(0).1);
        Ok(match word.as_str() {
            "any" => Self::Any,
            "months" => Self::Interval(Type::MONTHS),
            "duration" => Self::Interval(Type::DURATION),
            "array" => Self::Array(part()),
            "map" => Self::Map(part(), part()),
            "struct" => Self::Struct(parts),
            letter if letter.len() == 1 => Self::Letter(letter.as_bytes()[0].into()),
            _ => {
                parser.prev_token();
                Self::Implicit(data_type(&parser.parse_data_type()?)?)
            }
        })
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Letter('N') => f.write_str("a number"),
            Self::Letter('I') => f.write_str("an integer"),
            Self::Letter(letter) => letter.fmt(f),
            Self::Any => f.write_str("anything"),
            Self::Implicit(of) | Self::Strict(of) | Self::Exact(of) | Self::Interval(of) => {
                of.fmt(f)
            }
            Self::Array(element) => write!(f, "array<{element}>"),
            Self::Map(key, value) => write!(f, "map<{key},{value}>"),
            Self::Struct(_) => f.write_str("a struct"),
        }
    }
}
