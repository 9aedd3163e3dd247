//! Escapes text from files, hosts and other owners, so that it cannot drive the user's terminal.
//!
//! An escape is spelled as in Python: `\n`, `\x1b`, `\u202e` or `\U000e0001`.

use std::sync::LazyLock;

use regex::Regex;

/// Escapes every [control character](is_control), so the result is one line.
pub fn escape_controls(text: &str) -> String {
    escape_if(text, is_control)
}

/// Escapes every [control character](is_control) except the line feed.
pub fn escape_controls_in_lines(text: &str) -> String {
    escape_if(text, |c| c != '\n' && is_control(c))
}

/// Escapes control characters, and also every character that shows as nothing or as a blank, except
/// the space. This is for text that the user must read exactly before agreeing to it.
pub fn escape_invisible(text: &str) -> String {
    // U+2800 is the blank of Braille.
    const PATTERN: &str = r"[\p{Other}\p{Separator}\p{Default_Ignorable_Code_Point}\u2800]";
    static INVISIBLE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(PATTERN).expect("the pattern is valid"));
    escape_if(text, |c| !matches!(c, ' '..='~') && INVISIBLE.is_match(c.encode_utf8(&mut [0; 4])))
}

/// Returns whether `c` is a C0 or C1 control, or changes the direction of the text after it.
pub fn is_control(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn escape_if(text: &str, needs_escape: impl Fn(char) -> bool) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        match (c, u32::from(c)) {
            _ if !needs_escape(c) => escaped.push(c),
            ('\t' | '\n' | '\r', _) => escaped.extend(c.escape_default()),
            (_, code @ ..=0xff) => escaped += &format!("\\x{code:02x}"),
            (_, code @ ..=0xffff) => escaped += &format!("\\u{code:04x}"),
            (_, code) => escaped += &format!("\\U{code:08x}"),
        }
    }
    escaped
}
