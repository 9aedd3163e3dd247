//! JSON as Spark reads it: strings may have single quotes, keys may repeat, and whatever follows
//! the first value is ignored.

use std::fmt;

use crate::scanner::Scanner;
use crate::{Type, text};

const MAX_DEPTH: usize = 1000;

pub enum Json<'a> {
    Null,
    Boolean(bool),
    Integer(&'a str),
    /// A number with a point or an exponent, or one that is not finite.
    Real(&'a str),
    Text(String),
    Array(Vec<Json<'a>>),
    Object(Vec<(String, Json<'a>)>),
}

/// An extension of JSON that only some of Spark's functions accept.
#[derive(Clone, Copy, PartialEq)]
pub enum Extra {
    /// Control characters, such as line breaks, inside strings.
    Controls,
    /// `NaN` and the infinities, without quotes.
    NonFinite,
}

pub const NON_FINITE: [&str; 6] = ["NaN", "Infinity", "+Infinity", "-Infinity", "+INF", "-INF"];

impl<'a> Json<'a> {
    pub fn parse(text: &'a str, extra: Extra) -> Option<Self> {
        Parser { text: Scanner::new(text), extra }.value(0)
    }

    /// Returns a string's own text, or any other value as JSON.
    pub fn unquoted(&self) -> String {
        if let Self::Text(text) = self { text.clone() } else { self.to_string() }
    }
}

/// Rewrites the value at the start of `text` without Spark's extensions to JSON, such as single
/// quotes. Numbers keep their digits, and whatever follows the value stays.
pub fn standard(text: &str) -> Option<String> {
    fn write(json: &Json) -> String {
        match json {
            Json::Real("+INF" | "+Infinity") => "Infinity".into(),
            Json::Real("-INF") => "-Infinity".into(),
            Json::Real(digits) => (*digits).into(),
            Json::Array(items) => array(items.iter().map(write)),
            Json::Object(members) => object(members.iter().map(|(key, value)| (key, write(value)))),
            other => other.to_string(),
        }
    }
    let mut parser = Parser { text: Scanner::new(text), extra: Extra::NonFinite };
    Some(write(&parser.value(0)?) + parser.text.rest)
}

struct Parser<'a> {
    text: Scanner<'a>,
    extra: Extra,
}

impl<'a> Parser<'a> {
    fn value(&mut self, depth: usize) -> Option<Json<'a>> {
        (depth <= MAX_DEPTH).then_some(())?;
        if self.eat("[") {
            return self.items("]", |parser| parser.value(depth + 1)).map(Json::Array);
        }
        if self.eat("{") {
            let member = |parser: &mut Self| {
                let key = parser.string().filter(|_| parser.eat(":"))?;
                Some((key, parser.value(depth + 1)?))
            };
            return self.items("}", member).map(Json::Object);
        }
        if self.text.rest.starts_with(['"', '\'']) {
            return self.string().map(Json::Text);
        }
        match self.text.take_while(|c| c.is_alphanumeric() || "+-.".contains(c)) {
            "null" => Some(Json::Null),
            "true" => Some(Json::Boolean(true)),
            "false" => Some(Json::Boolean(false)),
            word if self.extra == Extra::NonFinite && NON_FINITE.contains(&word) => {
                Some(Json::Real(word))
            }
            word => number(word),
        }
    }

    fn items<T>(&mut self, end: &str, item: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(end) {
            (items.is_empty() || self.eat(",")).then_some(())?;
            items.push(item(self)?);
        }
        Some(items)
    }

    fn string(&mut self) -> Option<String> {
        let quote = ["\"", "'"].into_iter().find(|quote| self.eat(quote))?;
        let mut string = String::new();
        while !self.text.eat(quote) {
            string.push(match self.text.next()? {
                '\\' => self.escape()?,
                ..' ' if self.extra != Extra::Controls => return None,
                other => other,
            });
        }
        Some(string)
    }

    fn escape(&mut self) -> Option<char> {
        Some(match self.text.next()? {
            'b' => '\x08',
            'f' => '\x0c',
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            // Half of a surrogate pair cannot be written in UTF-8, so it becomes `?`.
            'u' => self.text.utf16_escape().or_else(|| self.text.hexadecimal(4).map(|_| '?'))?,
            same @ ('"' | '\'' | '\\' | '/') => same,
            _ => return None,
        })
    }

    /// Skips white space, and then consumes `token` if it comes next.
    fn eat(&mut self, token: &str) -> bool {
        self.text.take_while(|c| matches!(c, ' ' | '\t' | '\n' | '\r'));
        self.text.eat(token)
    }
}

fn number(word: &str) -> Option<Json<'_>> {
    let mut text = Scanner::new(word.strip_prefix('-').unwrap_or(word));
    let whole = text.digits();
    if whole.is_empty() || (whole.len() > 1 && whole.starts_with('0')) {
        return None;
    }
    if text.is_done() {
        return Some(Json::Integer(if whole == "0" { whole } else { word }));
    }
    let bare_point = text.eat(".") && text.digits().is_empty();
    (!bare_point && word.parse::<f64>().is_ok()).then_some(Json::Real(word))
}

/// Writes JSON with no spaces, and each fraction as the nearest double.
impl fmt::Display for Json<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&match self {
            Self::Null => "null".into(),
            Self::Boolean(value) => value.to_string(),
            Self::Integer(digits) => digits.to_string(),
            Self::Real(digits) => real(digits.parse().unwrap_or(f64::NAN), &Type::Double),
            Self::Text(text) => quote(text),
            Self::Array(items) => array(items.iter().map(Self::to_string)),
            Self::Object(members) => {
                object(members.iter().map(|(key, value)| (key, value.to_string())))
            }
        })
    }
}

pub fn array(items: impl IntoIterator<Item = String>) -> String {
    format!("[{}]", text::join(items.into_iter(), ","))
}

pub fn object(members: impl Iterator<Item = (impl AsRef<str>, String)>) -> String {
    let members = members.map(|(key, value)| format!("{}:{value}", quote(key.as_ref())));
    format!("{{{}}}", text::join(members, ","))
}

pub fn real(value: f64, ty: &Type) -> String {
    if value.is_finite() { text::real(value, ty) } else { quote(&text::real(value, ty)) }
}

pub fn quote(text: &str) -> String {
    let mut quoted = String::from('"');
    for c in text.chars() {
        match "\"\\\x08\x0c\n\r\t".find(c) {
            Some(place) => quoted.extend(['\\', b"\"\\bfnrt"[place].into()]),
            None if c < ' ' => quoted += &format!("\\u{:04X}", u32::from(c)),
            None => quoted.push(c),
        }
    }
    quoted + "\""
}
