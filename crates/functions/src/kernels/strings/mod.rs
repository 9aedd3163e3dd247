//! Functions of strings that work character by character, or join them.

pub mod encodings;
pub mod format;
pub mod search;
pub mod slices;
pub mod urls;

use std::sync::LazyLock;

use arrow::array::ArrayRef;
use davy_error::Result;
use regex::Regex;

use crate::rows::{Args, Kernels, Rest};
use crate::text::{self, Style};
use crate::value::Value;
use crate::{Type, error};

pub const KERNELS: Kernels = &[
    ("length", |args| args.map(|text: &str| text.chars().count())),
    ("octet_length", |args| args.map(<[u8]>::len)),
    ("upper", |args| args.map(str::to_uppercase)),
    ("lower", |args| args.map(str::to_lowercase)),
    ("initcap", |args| args.map(|text: &str| text::join(text.split(' ').map(capitalize), " "))),
    ("ascii", |args| args.map(|text: &str| text.chars().next().map_or(0, |c| c as i64))),
    ("chr", |args| {
        args.map(|code: i64| String::from_iter((code >= 0).then_some(code as u8 as char)))
    }),
    ("reverse", |args| args.map(|text: &str| String::from_iter(text.chars().rev()))),
    ("soundex", |args| args.map(soundex)),
    ("translate", |args| args.map(translate)),
    ("mask", |args| args.try_map(mask)),
    ("concat", |args| args.map(|Rest(parts): Rest<&[u8]>| parts.concat())),
    ("concat_ws", concat_ws),
    ("repeat", |args| {
        args.try_map(|(text, count): (&str, i64)| {
            args.reserve(count.max(0) as usize, text.len())?;
            Ok(text.repeat(count.max(0) as usize))
        })
    }),
];

fn capitalize(word: &str) -> String {
    let Some(first) = word.chars().next() else { return String::new() };
    // Lower the whole word, because the lower case of a sigma depends on whether it ends the word.
    let lower = word.to_lowercase();
    title_case(first).chars().chain(lower.chars().skip(first.to_lowercase().len())).collect()
}

fn title_case(letter: char) -> String {
    let title = match letter {
        'Ǆ'..='ǆ' => 'ǅ',
        'Ǉ'..='ǉ' => 'ǈ',
        'Ǌ'..='ǌ' => 'ǋ',
        'Ǳ'..='ǳ' => 'ǲ',
        'ა'..='ჿ' => letter,
        'ᾀ'..='ᾯ' => char::from_u32(letter as u32 | 8).unwrap_or(letter),
        'ᾳ' | 'ᾼ' => 'ᾼ',
        'ῃ' | 'ῌ' => 'ῌ',
        'ῳ' | 'ῼ' => 'ῼ',
        'ŉ' => return letter.to_uppercase().collect(),
        _ => {
            let mut upper = letter.to_uppercase();
            return upper.next().into_iter().chain(upper.flat_map(char::to_lowercase)).collect();
        }
    };
    title.into()
}

fn soundex(text: &str) -> String {
    // The code of each letter. A 0 separates two equal codes, and a 7 does not.
    const CODES: &[u8; 26] = b"01230127022455012623017202";
    let code = |byte: u8| {
        *CODES.get(byte.to_ascii_uppercase().wrapping_sub(b'A') as usize).unwrap_or(&b'0')
    };
    let Some(first) = text.bytes().next().filter(u8::is_ascii_alphabetic) else {
        return text.into();
    };
    let mut codes = vec![code(first)];
    codes.extend(text.bytes().skip(1).map(code).filter(|&code| code != b'7'));
    codes.dedup();
    let sounded = codes.into_iter().skip(1).filter(|&code| code != b'0').chain(*b"000").take(3);
    [first.to_ascii_uppercase()].into_iter().chain(sounded).map(char::from).collect()
}

fn translate((text, old, new): (&str, &str, &str)) -> String {
    let swap = |c| match old.chars().position(|old| old == c) {
        Some(place) => new.chars().nth(place).filter(|&new| new != '\0'),
        None => Some(c),
    };
    text.chars().filter_map(swap).collect()
}

/// Replaces capitals, small letters, digits and other characters with the four masks, in that
/// order. A NULL mask leaves its characters as they are.
fn mask((text, Rest(masks)): (&str, Rest<Option<&str>>)) -> Result<String> {
    static DIGIT: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"\d").ok());
    let is_digit = |c: char| {
        c.is_numeric()
            && DIGIT.as_ref().is_some_and(|digit| digit.is_match(c.encode_utf8(&mut [0; 4])))
    };
    let masks = masks.into_iter().map(|mask| mask.map(str::parse::<char>).transpose());
    let masks = masks.collect::<Result<Vec<_>, _>>().map_err(|_| {
        error::bad_call("DATATYPE_MISMATCH.INPUT_SIZE_NOT_ONE", "A mask must be one character")
    })?;
    let hide = |c: char| {
        let class = [c.is_uppercase(), c.is_lowercase(), is_digit(c), true];
        class.into_iter().zip(&masks).find(|(is, _)| *is).and_then(|(_, mask)| *mask).unwrap_or(c)
    };
    Ok(text.chars().map(hide).collect())
}

/// Joins values with a separator. Each argument after it is a simple value or an array of them.
fn concat_ws(args: &Args) -> Result<ArrayRef> {
    let types: Vec<&Type> =
        args.call.args.iter().skip(1).map(|ty| ty.element().unwrap_or(ty)).collect();
    if types.iter().any(|ty| ty.is_nested()) {
        let message = "concat_ws takes strings, and arrays of strings";
        return Err(error::bad_call("DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE", message));
    }
    args.try_map(|(separator, Rest(parts)): (&[u8], Rest<Value>)| {
        let mut texts = Vec::new();
        for (part, ty) in parts.iter().zip(&types) {
            let values =
                if let Value::List(values) = part { values } else { std::slice::from_ref(part) };
            texts.extend(values.iter().filter(|value| !value.is_null()).map(|value| {
                value.as_bytes().map_or_else(
                    || text::write(value, ty, Style::Cast, args.zone()).into(),
                    Vec::from,
                )
            }));
        }
        args.reserve(texts.len(), separator.len())?;
        Ok(texts.join(separator))
    })
}
