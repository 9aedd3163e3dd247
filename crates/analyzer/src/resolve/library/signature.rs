//! One entry of the library: reading it, and calling it.

use davy_error::Result;
use davy_functions::Type;

use super::pattern::{Letters, Pattern};
use crate::resolve::expr::{Layer, Value, texts};
use crate::sqlparser::keywords::Keyword;
use crate::sqlparser::parser::Parser;
use crate::sqlparser::tokenizer::Token;
use crate::syntax::{Node, Parsed, node, parse};
use crate::{Scope, each, listed};

pub struct Signature {
    kernel: String,
    fixed: Vec<Parameter>,
    rest: Option<Parameter>,
    returns: Pattern,
    display: String,
    body: Option<Node>,
}

struct Parameter {
    name: String,
    constant: bool,
    pattern: Pattern,
    default: Option<Node>,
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

    pub fn takes(&self, count: usize) -> bool {
        let required = self.fixed.iter().filter(|parameter| parameter.default.is_none()).count();
        count >= required && (count <= self.fixed.len() || self.rest.is_some())
    }

    pub fn parameters(&self) -> String {
        let rest = self.rest.iter().map(|parameter| format!("{}...", parameter.pattern));
        listed(self.fixed.iter().map(|parameter| parameter.pattern.to_string()).chain(rest))
    }

    /// None if the arguments' types do not fit.
    pub fn call(&self, caller: &Scope, name: &str, given: &[Value]) -> Result<Option<Value>> {
        let scope =
            Scope { layers: vec![], outer: vec![], body_of: Some(&Type::Void), ..caller.clone() };
        let defaults =
            self.fixed.iter().skip(given.len()).filter_map(|parameter| parameter.default.as_ref());
        let args = [given.to_vec(), each(defaults, |default| scope.resolve(default))?].concat();
        let parameters = || self.fixed.iter().chain(self.rest.iter().cycle());
        let mut letters = Letters::default();
        if !parameters()
            .zip(&args)
            .all(|(parameter, arg)| parameter.pattern.accepts(&arg.of, &mut letters))
        {
            return Ok(None);
        }
        let text = self.text(name, &args);
        let args = each(parameters().zip(args), |(parameter, arg)| {
            let to = parameter.pattern.instance(&arg.of, &letters);
            let arg = scope.cast(arg, &to)?;
            if parameter.constant {
                arg.constant(&format!("In {name}, {}", parameter.name))?;
            }
            Ok(arg.alias(&parameter.name))
        })?;
        let returns = self.returns.instance(&Type::Void, &letters);
        let Some(body) = &self.body else {
            return Ok(Some(scope.kernel(&self.kernel, args, returns).written(text)));
        };
        let (fixed, rest) = args.split_at(self.fixed.len());
        let layers = self
            .rest
            .iter()
            .map(|parameter| Layer::Rest(&parameter.name, rest))
            .chain([Layer::Locals(fixed)]);
        let value = Scope { layers: layers.collect(), body_of: Some(&returns), ..scope.clone() }
            .resolve(body)?;
        let value =
            if let Pattern::Any = self.returns { value } else { scope.cast(value, &returns)? };
        Ok(Some(value.written(text)))
    }

    /// The display, with its gaps filled.
    fn text(&self, name: &str, args: &[Value]) -> String {
        let mut pieces = self.display.split('{');
        let first = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(first, |text, piece| {
            let (gap, after) = piece.split_once('}').unwrap_or_default();
            let filled = match gap.parse::<usize>() {
                Ok(at) => texts(args.get(at..=at).unwrap_or_default()),
                Err(_) if gap == "name" => name.to_owned(),
                Err(_) => texts(args),
            };
            text + &filled + after
        })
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
