//! Detects text that a spreadsheet would run as a formula, as against text that only starts with a
//! sign.

/// Spreadsheets for East Asia take the full-width forms too.
const EQUALS: [char; 2] = ['=', '＝'];
const PLUS: [char; 2] = ['+', '＋'];
const OTHER_SIGNS: [char; 4] = ['-', '－', '@', '＠'];

const MIN_PHONE_DIGITS: usize = 6;

/// Returns whether `text` starts with a sign, followed by more than a number, a phone number or
/// plain words.
pub fn is_formula(text: &str) -> bool {
    let text = text.trim_start_matches(is_skipped);
    let Some(rest) = text.strip_prefix(is_sign) else { return false };
    let is_harmless = if text.starts_with(EQUALS) {
        !rest.contains(char::is_alphanumeric)
    } else {
        !rest.contains(char::is_alphanumeric)
            || rest.split_whitespace().all(is_plain)
            || text.starts_with(PLUS) && is_phone_number(rest)
    };
    !is_harmless
}

/// Puts an apostrophe before a formula, which makes a spreadsheet show it as text.
pub fn escape_formula(text: String) -> String {
    if is_formula(&text) { format!("'{text}") } else { text }
}

/// Returns whether a spreadsheet may ignore `c` at the start of a cell.
fn is_skipped(c: char) -> bool {
    c.is_whitespace() || c.is_control() || c == '\u{feff}'
}

fn is_sign(c: char) -> bool {
    EQUALS.contains(&c) || PLUS.contains(&c) || OTHER_SIGNS.contains(&c)
}

/// Returns whether `word` is a number, or has no operator, function call or cell reference.
fn is_plain(word: &str) -> bool {
    let word = word.trim_end_matches(['.', ',', ':', ';', '!', '?']);
    let is_allowed = |c: char| c.is_alphanumeric() || ".,:'’_%°$€£¥".contains(c);
    word.parse::<f64>().is_ok()
        || word.chars().all(is_allowed) && !word.split([':', '.', ',', '%']).any(is_cell)
}

/// Returns whether `word` is a cell reference, such as `B7` or `$AA$10`.
fn is_cell(word: &str) -> bool {
    let word = word.replace('$', "");
    let row = word.trim_start_matches(|c: char| c.is_ascii_alphabetic());
    (1..=3).contains(&(word.len() - row.len())) && row.parse::<u32>().is_ok()
}

/// Returns whether the text after a plus sign is a phone number, such as `1 (555) 010-4477 ext.
/// 12`.
fn is_phone_number(text: &str) -> bool {
    let number = ["ext", "x"]
        .iter()
        .fold(text.to_lowercase(), |text, extension| text.replacen(extension, " ", 1));
    text.trim_start().starts_with(|c: char| c.is_ascii_digit() || c == '(')
        && number.chars().all(|c| c.is_ascii_digit() || c.is_whitespace() || "().-/".contains(c))
        && number.matches(|c: char| c.is_ascii_digit()).count() >= MIN_PHONE_DIGITS
}
