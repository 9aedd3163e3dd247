//! Spark's grammar as a sqlparser dialect. The one that comes with sqlparser binds `||`, `~` and
//! the shifts differently from Spark, which would change answers.

use sqlparser::ast::{
    BinaryOperator, DateTimeField, Expr, ExtractSyntax, Ident, TrimWhereField, UnaryOperator, Value,
};
use sqlparser::dialect::{Dialect, Precedence};
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::Token;

type Result<T> = std::result::Result<T, ParserError>;

/// The precedence of the shifts, between that of `+` and that of `&`.
const SHIFT: u8 = 27;

#[derive(Debug)]
pub struct Spark;

macro_rules! enable {
    ($($feature:ident)*) => { $(fn $feature(&self) -> bool { true })* };
}

impl Dialect for Spark {
    enable! {
        supports_aliased_function_args supports_cross_join_constraint supports_cte_without_as
        supports_filter_during_aggregation supports_from_first_select supports_group_by_expr
        supports_group_by_with_modifier supports_interval_options supports_lambda_functions
        supports_map_literal_with_angle_brackets supports_nested_comments supports_order_by_all
        supports_parens_around_table_factor supports_pipe_operator
        supports_select_item_multi_column_alias supports_select_wildcard_except
        supports_string_literal_backslash_escape supports_struct_literal supports_table_versioning
        supports_values_as_table_factor supports_window_clause_named_window_reference
        supports_window_function_null_treatment_arg
    }

    fn is_delimited_identifier_start(&self, c: char) -> bool {
        c == '`'
    }

    fn is_identifier_start(&self, c: char) -> bool {
        c.is_ascii_alphabetic() || c == '_'
    }

    fn is_identifier_part(&self, c: char) -> bool {
        c.is_ascii_alphanumeric() || c == '_'
    }

    fn get_next_precedence(&self, parser: &Parser) -> Option<Result<u8>> {
        match parser.peek_tokens_ref().map(|next| &next.token) {
            [Token::StringConcat, _] => Some(Ok(self.prec_value(Precedence::PlusMinus))),
            [Token::ShiftLeft, _] | [Token::Gt, Token::Gt] => Some(Ok(SHIFT)),
            _ => None,
        }
    }

    fn parse_infix(
        &self,
        parser: &mut Parser,
        left: &Expr,
        precedence: u8,
    ) -> Option<Result<Expr>> {
        let operator = if parser.parse_keyword(Keyword::DIV) {
            "div"
        } else if parser.parse_one_of_keywords(&[Keyword::RLIKE, Keyword::REGEXP]).is_some() {
            "rlike"
        } else if parser.consume_token(&Token::ShiftLeft) {
            "<<"
        } else if parser.consume_tokens(&[Token::Gt, Token::Gt]) {
            if parser.consume_token(&Token::Gt) { ">>>" } else { ">>" }
        } else {
            return None;
        };
        Some(parser.parse_subexpr(precedence).map(|right| Expr::BinaryOp {
            left: left.clone().into(),
            op: BinaryOperator::Custom(operator.to_owned()),
            right: right.into(),
        }))
    }

    fn parse_prefix(&self, parser: &mut Parser) -> Option<Result<Expr>> {
        let [first, second, third] = parser.peek_tokens();
        let word = match &first {
            Token::Word(word) if word.quote_style.is_none() => word.value.to_lowercase(),
            _ => String::new(),
        };
        let opens_query = matches!(&third, Token::Word(word)
            if matches!(word.keyword, Keyword::SELECT | Keyword::WITH | Keyword::VALUES | Keyword::FROM));
        let rule: fn(&mut Parser, &str) -> Result<Expr> = match (&first, word.as_str(), &second) {
            (Token::Minus, _, Token::Number(..)) => negative_number,
            (Token::Tilde, ..) => complement,
            (
                _,
                "date" | "timestamp" | "timestamp_ltz" | "timestamp_ntz",
                Token::SingleQuotedString(_),
            ) => |parser, of| Ok(typed(of, parser.parse_literal_string()?)),
            (
                _,
                "interval",
                Token::SingleQuotedString(_) | Token::Number(..) | Token::Minus | Token::Plus,
            ) => interval,
            (_, "extract", Token::LParen) => extract,
            (_, "trim", Token::LParen) => trim,
            (_, "array" | "ceil" | "floor" | "struct", Token::LParen) => function,
            (_, "exists", Token::LParen) if !opens_query && third != Token::LParen => function,
            _ => return None,
        };
        parser.advance_token();
        Some(rule(parser, &word))
    }
}

/// Makes a literal such as `DATE '2020-01-02'`.
fn typed(of: &str, text: String) -> Expr {
    Expr::Prefixed {
        prefix: Ident::new(of),
        value: Expr::value(Value::SingleQuotedString(text)).into(),
    }
}

fn function(parser: &mut Parser, name: &str) -> Result<Expr> {
    parser.parse_function(Ident::new(name).into())
}

fn negative_number(parser: &mut Parser, _: &str) -> Result<Expr> {
    Ok(Expr::value(Value::Number(format!("-{}", parser.next_token().token), false)))
}

fn complement(parser: &mut Parser, _: &str) -> Result<Expr> {
    let operand = parser.parse_subexpr(Spark.prec_value(Precedence::MulDivModOp))?;
    Ok(Expr::UnaryOp { op: UnaryOperator::BitwiseNot, expr: operand.into() })
}

fn extract(parser: &mut Parser, _: &str) -> Result<Expr> {
    parser.expect_token(&Token::LParen)?;
    let field = DateTimeField::Custom(parser.parse_identifier()?);
    parser.expect_keyword(Keyword::FROM)?;
    let expr = parser.parse_expr()?.into();
    parser.expect_token(&Token::RParen)?;
    Ok(Expr::Extract { field, syntax: ExtractSyntax::From, expr })
}

/// Parses `TRIM([[BOTH | LEADING | TRAILING] [characters] FROM] text)` or `TRIM(characters, text)`.
fn trim(parser: &mut Parser, _: &str) -> Result<Expr> {
    parser.expect_token(&Token::LParen)?;
    let trim_where =
        match parser.parse_one_of_keywords(&[Keyword::BOTH, Keyword::LEADING, Keyword::TRAILING]) {
            Some(Keyword::LEADING) => Some(TrimWhereField::Leading),
            Some(Keyword::TRAILING) => Some(TrimWhereField::Trailing),
            _ => None,
        };
    let _ = parser.parse_keyword(Keyword::FROM);
    let (mut trim_what, mut expr) = (None, Box::new(parser.parse_expr()?));
    if parser.parse_keyword(Keyword::FROM) || parser.consume_token(&Token::Comma) {
        trim_what = Some(std::mem::replace(&mut expr, parser.parse_expr()?.into()));
    }
    parser.expect_token(&Token::RParen)?;
    Ok(Expr::Trim { trim_where, trim_what, expr, trim_characters: None })
}

/// Parses an interval: either amounts and units, as in `1 day -2 hours`, or text and a range of
/// units, as in `'1 2' day to hour`.
fn interval(parser: &mut Parser, _: &str) -> Result<Expr> {
    let mut text = String::new();
    while let Some((amount, unit)) = amount(parser) {
        if text.is_empty() && parser.parse_keyword(Keyword::TO) {
            return Ok(typed(
                &format!("interval {unit} to {}", parser.parse_identifier()?),
                amount,
            ));
        }
        text += &format!("{amount} {unit} ");
    }
    Ok(typed("interval", if text.is_empty() { parser.parse_literal_string()? } else { text }))
}

fn amount(parser: &mut Parser) -> Option<(String, String)> {
    let tokens = parser.peek_tokens::<3>();
    let signs = usize::from(matches!(tokens[0], Token::Minus | Token::Plus));
    let (Token::Number(amount, _) | Token::SingleQuotedString(amount), Token::Word(unit)) =
        (&tokens[signs], &tokens[signs + 1])
    else {
        return None;
    };
    super::interval::unit(&unit.value)?;
    (0..signs + 2).for_each(|_| parser.advance_token());
    let amount = match (&tokens[0], amount.strip_prefix('-')) {
        (Token::Minus, Some(positive)) => positive.to_owned(),
        (Token::Minus, None) => format!("-{amount}"),
        _ => amount.clone(),
    };
    Some((amount, unit.value.clone()))
}
