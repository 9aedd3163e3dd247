//! Recognises numbers with thousands separators, and digits that are better kept as text.

/// A double holds any whole number of this many digits exactly.
const EXACT_DIGITS: usize = 15;

/// Rewrites `1,234.5`, or with `comma` `1.234,5`, as `1234.5`. Groups must be of three digits.
pub fn plain(text: &str, comma: bool) -> Option<String> {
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

/// Returns whether `text` is a code such as `007` or a phone number such as `+442079460000`, which
/// a numeric type would spoil.
pub fn looks_like_code(text: &str) -> bool {
    match text.as_bytes() {
        [b'0', b'0'..=b'9', ..] => true,
        [b'+', digits @ ..] => digits.len() >= 7 && digits.iter().all(u8::is_ascii_digit),
        _ => false,
    }
}

/// Returns whether a double could change the digits before the point of this unsigned number.
pub fn is_too_long(digits: &str) -> bool {
    digits.as_bytes().get(..=EXACT_DIGITS).is_some_and(|start| start.iter().all(u8::is_ascii_digit))
}

pub fn is_not_finite(digits: &str) -> bool {
    matches!(digits, "NaN" | "Inf" | "inf" | "Infinity")
}

/// Counts the digits of a whole number. Returns `None` for zero, for other text, and for a number
/// that is too long for a decimal.
pub fn whole_digits(text: &str) -> Option<u8> {
    let digits = text.parse::<i128>().ok()?.unsigned_abs().checked_ilog10()? as u8 + 1;
    (digits <= davy_functions::MAX_DIGITS).then_some(digits)
}
