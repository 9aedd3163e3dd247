//! Recognises numbers with thousands separators, and digits that are better kept as text.

use super::kinds::{Need, ValueKind};
use crate::read::text::rules::plain::EXACT_DIGITS;

/// Rewrites `1,234.5`, or with `comma` `1.234,5`, as `1234.5`. Groups must be of three digits.
pub fn ungrouped(text: &str, comma: bool) -> Option<String> {
    let (mark, group) = if comma { (',', '.') } else { ('.', ',') };
    if !text.ends_with(|c: char| c.is_ascii_digit()) {
        return None;
    }
    let (sign, text) = text.strip_prefix(['-', '\u{2212}']).map_or(("", text), |rest| ("-", rest));
    let (whole, fraction) =
        text.split_once(mark).map_or((text, None), |(whole, rest)| (whole, Some(rest)));
    // Digits with plain spaces and no fraction are more often a telephone number.
    let is_gap = |c: char| {
        c == group
            || matches!(c, '\u{a0}' | '\u{202f}' | '\'' | '\u{2019}')
            || c == ' ' && fraction.is_some()
    };
    if let Some((first, rest)) = whole.split_once(is_gap) {
        let all_digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
        let starts_well =
            (1..=3).contains(&first.len()) && all_digits(first) && !first.starts_with('0');
        if !starts_well || !rest.split(is_gap).all(|group| group.len() == 3 && all_digits(group)) {
            return None;
        }
    }
    let mut plain = String::with_capacity(text.len() + 1);
    plain.push_str(sign);
    plain.extend(whole.split(is_gap));
    plain.extend(fraction.into_iter().flat_map(|fraction| [".", fraction]));
    Some(plain)
}

/// Returns what it takes to hold a number that has a decimal point and no groups. Returns `None` if
/// it is no number, or if no numeric type would keep it. A `literal` is known to be no code.
pub fn need(text: &str, is_literal: bool) -> Option<Need> {
    let (unsigned, value) = (text.trim_start_matches(['+', '-']), double(text)?);
    let (digits, exponent) =
        unsigned.split_once(['e', 'E']).map_or((unsigned, None), |(a, b)| (a, Some(b)));
    let (whole, fraction) = digits.split_once('.').map_or((digits, None), |(a, b)| (a, Some(b)));
    // Programs write an exponent with a sign or after a fraction. `12E45` is more often a code.
    let is_bare_exponent =
        fraction.is_none() && exponent.is_some_and(|power| !power.starts_with(['+', '-']));
    if !is_literal && (looks_like_code(text) || is_bare_exponent) {
        return None;
    }
    let count = |digits: &str| digits.len().try_into().unwrap_or(u8::MAX);
    let sized = |kind| Need { kind, whole: count(whole), scale: count(fraction.unwrap_or("")) };
    // No decimal holds such a value, whatever else its column has.
    let only_double = Need { kind: ValueKind::Double, whole: 0, scale: u8::MAX };
    match (fraction, exponent) {
        _ if !value.is_finite() => Some(only_double),
        (None, None) if text.parse::<i32>().is_ok() => Some(sized(ValueKind::Int)),
        (None, None) => text.parse::<i64>().ok().map(|_| sized(ValueKind::Long)),
        (_, Some(_)) => keeps_digits(digits, value).then_some(only_double),
        _ if whole.len() <= EXACT_DIGITS && keeps_digits(digits, value) => {
            Some(sized(ValueKind::Double))
        }
        _ => Some(sized(ValueKind::Decimal)),
    }
}

/// Parses a double. Only a word such as `NaN` may give one that is not finite.
pub fn double(text: &str) -> Option<f64> {
    let (unsigned, value) = (text.trim_start_matches(['+', '-']), text.parse::<f64>().ok()?);
    (value.is_finite() || matches!(unsigned, "NaN" | "Inf" | "inf" | "Infinity")).then_some(value)
}

/// Returns whether a float that was parsed from `text` gives back the digits that were written.
pub fn keeps_digits<F: ryu::Float + Into<f64>>(text: &str, value: F) -> bool {
    let (written, wide) = (significant(text), value.into());
    if !wide.is_finite() {
        return double(text).is_some_and(|exact| !exact.is_finite());
    }
    written == significant(ryu::Buffer::new().format_finite(value))
        || written.len() < 800
            && written == significant(&format!("{wide:.*e}", written.len().saturating_sub(1)))
}

/// Returns whether `text` is a code such as `007` or a phone number such as `+442079460000`, which
/// a numeric type would spoil.
fn looks_like_code(text: &str) -> bool {
    match text.as_bytes() {
        [b'0', b'0'..=b'9', ..] | [b'-' | b'+', b'0', b'0'..=b'9', ..] => true,
        [b'+', digits @ ..] => digits.len() >= 7 && digits.iter().all(u8::is_ascii_digit),
        _ => false,
    }
}

/// Returns a number's digits, without its exponent and the zeros at either end.
fn significant(text: &str) -> Vec<u8> {
    let digits = text.bytes().take_while(|byte| !b"eE".contains(byte)).filter(u8::is_ascii_digit);
    let mut kept = Vec::with_capacity(text.len());
    kept.extend(digits.skip_while(|digit| *digit == b'0'));
    while kept.pop_if(|digit| *digit == b'0').is_some() {}
    kept
}
