//! The types in signatures, which may hold letters.

use std::collections::HashMap;
use std::fmt;

use davy_functions::{Member, Type};

use crate::resolve::expr::coerce::{Widening, implicit, wider};
use crate::sqlparser::keywords::Keyword;
use crate::sqlparser::parser::Parser;
use crate::sqlparser::tokenizer::Token;
use crate::syntax::{Parsed, data_type};

pub enum Pattern {
    Any,
    Letter(char),
    Implicit(Type),
    Strict(Type),
    Exact(Type),
    /// Either class of interval, whatever its units.
    Interval(Type),
    Array(Box<Pattern>),
    Map(Box<Pattern>, Box<Pattern>),
    Struct(Vec<(String, Pattern)>),
}

/// The type that each letter stands for in one call.
#[derive(Default)]
pub struct Letters(HashMap<char, Type>);

impl Pattern {
    pub fn parse(parser: &mut Parser) -> Parsed<Self> {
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

    /// Whether an argument fits. Its letters are widened to take it.
    pub fn accepts(&self, of: &Type, letters: &mut Letters) -> bool {
        match (self, of) {
            (Self::Exact(only), _) => of == only,
            (Self::Array(element), Type::Void) => !matches!(**element, Self::Letter('E')),
            (Self::Any, _) | (_, Type::Void) => true,
            (Self::Letter(letter), _) => letters.widen(*letter, of),
            (Self::Implicit(to), _) => implicit(of, to),
            (Self::Strict(to), _) => {
                of == to
                    || to.is_numeric() && wider(of, to, Widening::Decimals).as_ref() == Some(to)
            }
            (Self::Interval(class), _) => wider(of, class, Widening::Lossless).is_some(),
            (Self::Array(pattern), Type::Array(element)) => pattern.accepts(element, letters),
            (Self::Map(k, v), Type::Map(key, value)) => {
                k.accepts(key, letters) && v.accepts(value, letters)
            }
            (Self::Struct(patterns), Type::Struct(members)) => {
                patterns.len() == members.len()
                    && patterns.iter().zip(members).all(|((_, p), m)| p.accepts(&m.of, letters))
            }
            _ => false,
        }
    }

    /// The type that an argument of the type `given` is cast to.
    pub fn instance(&self, given: &Type, letters: &Letters) -> Type {
        match self {
            Self::Any => given.clone(),
            Self::Interval(_) if given.is_interval() => given.clone(),
            Self::Implicit(of) | Self::Strict(of) | Self::Exact(of) | Self::Interval(of) => {
                of.clone()
            }
            Self::Letter(letter) => letters.get(*letter),
            Self::Array(element) => {
                Type::array(element.instance(given.element().unwrap_or(&Type::Void), letters))
            }
            Self::Map(k, v) => {
                let (key, value) = if let Type::Map(key, value) = given {
                    (&**key, &**value)
                } else {
                    (&Type::Void, &Type::Void)
                };
                Type::map(k.instance(key, letters), v.instance(value, letters))
            }
            Self::Struct(patterns) => {
                let member = |(at, (name, pattern)): (usize, &(String, Self))| {
                    let given = given.members().map_or(&Type::Void, |members| &members[at].of);
                    Member::new(name, pattern.instance(given, letters))
                };
                Type::Struct(patterns.iter().enumerate().map(member).collect())
            }
        }
    }
}

impl Letters {
    fn widen(&mut self, letter: char, of: &Type) -> bool {
        let how = match letter {
            'E' => Widening::Lossless,
            'O' => Widening::Decimals,
            _ => Widening::Strings,
        };
        let Some(widened) = wider(self.0.get(&letter).unwrap_or(&Type::Void), of, how) else {
            return false;
        };
        let fits = match letter {
            'O' | 'E' => !widened.holds(&|part| matches!(part, Type::Map(..))),
            'N' => widened.is_numeric() || widened == Type::String,
            'I' => widened.is_integral() || widened == Type::String,
            _ => true,
        };
        self.0.insert(letter, widened);
        fits
    }

    fn get(&self, letter: char) -> Type {
        match (letter, self.0.get(&letter)) {
            ('N', None | Some(Type::String)) => Type::Double,
            ('I', Some(Type::String)) => Type::Long,
            ('I', None) => Type::Int,
            (_, of) => of.cloned().unwrap_or(Type::Void),
        }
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
