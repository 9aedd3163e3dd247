//! Spark's lexical rules, applied to sqlparser's tokens.

use davy_error::{Error, Result, unsupported};
use sqlparser::keywords::{Keyword, RESERVED_FOR_TABLE_ALIAS};
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer};

use super::dialect::Spark;

/// The name of a function that this module inserts to guide sqlparser. A call means its argument.
pub const ITSELF: &str = "the value of";

const MAX_NESTING: usize = 1000;
/// The longest chain of operators. sqlparser nests a level for each without counting it, and its
/// trees are walked by recursion.
const MAX_OPERATORS: usize = 20_000;

/// A grammar rule's result. `?` turns both sqlparser's errors and Davy's into its error.
pub type Parsed<T> = std::result::Result<T, RuleError>;

pub struct RuleError(Error);

/// Runs `rule`, which must consume all of `text`.
pub fn parse<T>(text: &str, rule: impl FnOnce(&mut Parser) -> Parsed<T>) -> Result<T> {
    let whole = || {
        let tokens = tokens(text)?;
        check_operators(&tokens)?;
        let mut parser = parser(spell_out(tokens)?);
        let parsed = rule(&mut parser)?;
        while parser.consume_token(&Token::SemiColon) {}
        parser.expect_token(&Token::EOF)?;
        Ok(parsed)
    };
    whole().map_err(|RuleError(error)| error)
}

fn parser(tokens: Vec<TokenWithSpan>) -> Parser<'static> {
    Parser::new(&Spark).with_recursion_limit(MAX_NESTING).with_tokens_with_locations(tokens)
}

/// Returns the tokens without white space. Strings are unescaped, and a number keeps its suffix.
fn tokens(text: &str) -> Parsed<Vec<TokenWithSpan>> {
    let raw = Tokenizer::new(&Spark, text).with_unescape(false).tokenize_with_location();
    let mut raw = raw.map_err(ParserError::from)?.into_iter().peekable();
    let (mut tokens, mut markers) = (Vec::<TokenWithSpan>::new(), 0);
    while let Some(TokenWithSpan { token, span }) = raw.next() {
        let mut touching = |test: fn(&Token) -> bool| raw.next_if(|next| test(&next.token));
        let token = match token {
            Token::Whitespace(_) => continue,
            Token::SingleQuotedString(text) => Token::SingleQuotedString(unescape(&text, '\'')),
            Token::DoubleQuotedString(text) => Token::SingleQuotedString(unescape(&text, '"')),
            Token::Word(word) if word.quote_style.is_some() => {
                Token::make_word(&word.value.replace("``", "`"), word.quote_style)
            }
            Token::Word(word) if word.value.eq_ignore_ascii_case("r") => {
                touching(|next| quoted(next).is_some())
                    .and_then(|next| {
                        Some(Token::SingleQuotedString(quoted(&next.token)?.to_owned()))
                    })
                    .unwrap_or(Token::Word(word))
            }
            Token::Number(digits, long) => {
                let rest =
                    touching(|next| matches!(next, Token::Word(w) if w.quote_style.is_none()));
                let rest = rest.map(|rest| rest.token.to_string()).unwrap_or_default();
                number(digits, format!("{}{rest}", if long { "L" } else { "" }))
            }
            Token::ExclamationMark => {
                match touching(|next| matches!(next, Token::Lt | Token::Gt)) {
                    Some(next) if next.token == Token::Lt => Token::GtEq,
                    Some(_) => Token::LtEq,
                    None => Token::make_keyword("NOT"),
                }
            }
            // `>>` may close two types. The dialect puts shifts together again.
            Token::ShiftRight => {
                tokens.push(TokenWithSpan::new(Token::Gt, span));
                Token::Gt
            }
            Token::Placeholder(marker) if marker == "?" => {
                markers += 1;
                Token::Placeholder(format!(":{markers}"))
            }
            other => other,
        };
        match (tokens.last_mut().map(|last| &mut last.token), &token) {
            (Some(Token::SingleQuotedString(last)), Token::SingleQuotedString(next)) => {
                *last += next
            }
            _ => tokens.push(TokenWithSpan::new(token, span)),
        }
    }
    Ok(tokens)
}

/// Refuses a chain of more than [`MAX_OPERATORS`] operators.
fn check_operators(tokens: &[TokenWithSpan]) -> Result<()> {
    use Keyword::*;
    // An operator ends the chains of all higher ranks, which bind more tightly.
    let rank = |token: &Token| match token {
        Token::Word(word) => match word.keyword {
            UNION | EXCEPT | INTERSECT | MINUS => Some(0),
            AND | OR => Some(1),
            IS | IN | BETWEEN | LIKE | ILIKE | RLIKE | REGEXP | DIV => Some(2),
            _ => None,
        },
        Token::Number(..) | Token::SingleQuotedString(_) | Token::Period => None,
        _ => Some(2),
    };
    // The length of each rank's chain, here and outside each open bracket.
    let (mut chains, mut around) = ([0; 3], Vec::new());
    for TokenWithSpan { token, .. } in tokens {
        match token {
            Token::LParen => around.push(chains),
            Token::RParen => chains = around.pop().unwrap_or(chains),
            Token::Comma => chains[1..].copy_from_slice(&around.last().unwrap_or(&[0; 3])[1..]),
            _ if let Some(rank) = rank(token) => {
                chains[rank] += 1;
                chains[rank + 1..].copy_from_slice(&around.last().unwrap_or(&[0; 3])[rank + 1..]);
            }
            _ => {}
        }
        if chains.iter().sum::<usize>() > MAX_OPERATORS {
            unsupported!("over {MAX_OPERATORS} operators in a row; use IN, or a join with a table");
        }
    }
    Ok(())
}

/// Returns a string token's text, still escaped.
fn quoted(token: &Token) -> Option<&str> {
    match token {
        Token::SingleQuotedString(text) | Token::DoubleQuotedString(text) => Some(text),
        _ => None,
    }
}

/// Joins digits to the letters after them: `1L` is a number and `1st` is a name.
fn number(digits: String, suffix: String) -> Token {
    let is_suffix = ["", "Y", "S", "L", "F", "D", "BD"].contains(&&*suffix.to_uppercase());
    if is_suffix || digits.contains(['.', '+', '-']) {
        return Token::Number(digits + &suffix, false);
    }
    Token::make_word(&(digits + &suffix), None)
}

fn unescape(text: &str, quote: char) -> String {
    // `\u` escapes are UTF-16, so a character may take two.
    let (mut units, mut rest) = (Vec::new(), text);
    while let Some(c) = rest.chars().next() {
        rest = &rest[c.len_utf8()..];
        let (code, len) = match c {
            '\\' => escape(rest),
            _ => (c.into(), usize::from(c == quote && rest.starts_with(quote))),
        };
        rest = &rest[len..];
        match char::from_u32(code) {
            Some(c) => units.extend_from_slice(c.encode_utf16(&mut [0; 2])),
            None => units.push(code as u16),
        }
    }
    String::from_utf16_lossy(&units)
}

/// Returns the code that a backslash before `rest` stands for, and how many bytes of `rest` it takes.
fn escape(rest: &str) -> (u32, usize) {
    let code = |from: usize, to: usize, radix| {
        let digits =
            rest.get(from..to).filter(|digits| digits.chars().all(|c| c.is_digit(radix)))?;
        Some((u32::from_str_radix(digits, radix).ok()?, to))
    };
    let Some(first) = rest.chars().next() else { return ('\\'.into(), 0) };
    let coded = match first {
        'u' => code(1, 5, 16),
        'U' => code(1, 9, 16),
        '0' | '1' => code(0, 3, 8),
        // LIKE patterns need their backslash.
        '%' | '_' => Some(('\\'.into(), 0)),
        _ => None,
    };
    let letters = [('0', 0), ('b', 8), ('t', 9), ('n', 10), ('r', 13), ('Z', 26)];
    let letter = letters.iter().find(|(letter, _)| *letter == first);
    coded.unwrap_or((letter.map_or(first.into(), |(_, code)| *code), first.len_utf8()))
}

/// Rewrites forms that sqlparser lacks: `TABLE t`, `VALUES 1, 2` and `PIVOT (sum(x) + 1 FOR …)`.
fn spell_out(mut tokens: Vec<TokenWithSpan>) -> Parsed<Vec<TokenWithSpan>> {
    use Keyword::{
        ALL, DISTINCT, EXCEPT, FROM, INTERSECT, JOIN, MINUS, PIVOT, TABLE, UNION, VALUES,
    };
    let keyword = |token: &TokenWithSpan| match &token.token {
        Token::Word(word) => word.keyword,
        _ => Keyword::NoKeyword,
    };
    let mut at = 0;
    while at + 1 < tokens.len() {
        let before = at.checked_sub(1).map(|before| &tokens[before]);
        let starts_query = before.is_none_or(|before| {
            before.token == Token::LParen
                || [UNION, EXCEPT, INTERSECT, MINUS, ALL, DISTINCT, FROM, JOIN]
                    .contains(&keyword(before))
        });
        match (keyword(&tokens[at]), &tokens[at + 1].token) {
            (TABLE, Token::Word(_))
                if starts_query || before.is_some_and(|it| it.token == Token::RParen) =>
            {
                let spelled =
                    [Token::make_keyword("SELECT"), Token::Mul, Token::make_keyword("FROM")];
                tokens.splice(at..=at, spelled.map(TokenWithSpan::wrap));
            }
            (VALUES, Token::Number(..) | Token::SingleQuotedString(_) | Token::Minus)
                if starts_query =>
            {
                bracket(&mut tokens, at + 1, None)?
            }
            (VALUES, Token::Word(_)) if before.is_none_or(|before| keyword(before) == FROM) => {
                bracket(&mut tokens, at + 1, None)?
            }
            (Keyword::VIEW, _)
                if before.is_some_and(|before| keyword(before) == Keyword::LATERAL) =>
            {
                end_view(&mut tokens, at + 1)?
            }
            (Keyword::IN, Token::LParen) => mark_list(&mut tokens, at + 2),
            (PIVOT, Token::LParen) => {
                bracket(&mut tokens, at + 2, Some(Token::make_word(ITSELF, Some('`'))))?
            }
            _ => {}
        }
        at += 1;
    }
    Ok(tokens)
}

/// In `IN ((SELECT 1), 2)`, keeps the parser from taking the whole list for its first subquery.
fn mark_list(tokens: &mut Vec<TokenWithSpan>, start: usize) {
    use Keyword::{
        EXCEPT, FROM, INTERSECT, LIMIT, MINUS, OFFSET, ORDER, SELECT, UNION, VALUES, WITH,
    };
    let is_any = |at: usize, words: &[Keyword]| matches!(tokens.get(at).map(|it| &it.token), Some(Token::Word(word)) if words.contains(&word.keyword));
    let open = tokens[start..].iter().take_while(|it| it.token == Token::LParen).count();
    if open == 0 || !is_any(start + open, &[SELECT, WITH, VALUES, FROM]) {
        return;
    }
    let mut depth = 0;
    let closes = |it: &TokenWithSpan| {
        depth += i32::from(it.token == Token::LParen) - i32::from(it.token == Token::RParen);
        depth == 0
    };
    let Some(end) = tokens[start..].iter().position(closes).map(|len| start + len + 1) else {
        return;
    };
    let is_query = is_any(end, &[UNION, EXCEPT, INTERSECT, MINUS, ORDER, LIMIT, OFFSET]);
    if !is_query && tokens.get(end).is_some_and(|next| next.token != Token::RParen) {
        tokens.insert(end, TokenWithSpan::wrap(Token::RParen));
        tokens.splice(
            start..start,
            [Token::make_word(ITSELF, Some('`')), Token::LParen].map(TokenWithSpan::wrap),
        );
    }
}

/// Adds an empty column name to a lateral view that has none, so that sqlparser does not take the
/// next keyword for one.
fn end_view(tokens: &mut Vec<TokenWithSpan>, start: usize) -> Parsed<()> {
    let mut parser = parser(tokens[start..].to_vec());
    let _ = parser.parse_keyword(Keyword::OUTER);
    parser.parse_expr()?;
    if !parser.peek_keyword(Keyword::AS)
        && parser.parse_identifier().is_ok()
        && parser.peek_one_of_keywords(RESERVED_FOR_TABLE_ALIAS).is_some()
    {
        tokens.insert(start + parser.index(), TokenWithSpan::wrap(Token::make_word("", Some('`'))));
    }
    Ok(())
}

/// Puts each expression of a list in brackets, perhaps as the argument of a function.
fn bracket(tokens: &mut Vec<TokenWithSpan>, start: usize, function: Option<Token>) -> Parsed<()> {
    let mut parser = parser(tokens[start..].to_vec());
    let spans = parser.parse_comma_separated(|parser| {
        let from = parser.index();
        let span = parser.parse_expr().map(|_| (from, parser.index()))?;
        if function.is_some() && matches!(parser.peek_token().token, Token::Word(word) if word.keyword != Keyword::FOR) {
            let _ = parser.parse_keyword(Keyword::AS);
            parser.parse_identifier()?;
        }
        Ok(span)
    })?;
    for (from, to) in spans.into_iter().rev() {
        tokens.insert(tokens.len().min(start + to), TokenWithSpan::wrap(Token::RParen));
        let opening = function.clone().into_iter().chain([Token::LParen]);
        tokens.splice(start + from..start + from, opening.map(TokenWithSpan::wrap));
    }
    Ok(())
}

impl From<ParserError> for RuleError {
    fn from(error: ParserError) -> Self {
        let cause = match error {
            ParserError::TokenizerError(cause) | ParserError::ParserError(cause) => cause,
            ParserError::RecursionLimitExceeded => format!("Over {MAX_NESTING} levels of nesting"),
        };
        Self(Error::analysis(cause).with_class("PARSE_SYNTAX_ERROR"))
    }
}

impl From<Error> for RuleError {
    fn from(error: Error) -> Self {
        Self(error)
    }
}
