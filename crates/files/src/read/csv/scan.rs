//! Finds where rows and lines end, without parsing them.

#[derive(Debug, PartialEq)]
pub struct Scan {
    /// The offset just after the last line break that is not within quotes.
    pub last_row_end: Option<usize>,
    /// The offset of a quote that is still open at the end of the text.
    pub open_quote: Option<usize>,
}

/// Follows quoting as the parser will: a quote opens only at the start of a field, and within
/// quotes two of them stand for one.
pub fn scan(text: &[u8], separator: u8) -> Scan {
    let row_end = |from: usize, to: usize| {
        memchr::memrchr2(b'\n', b'\r', &text[from..to]).map(|at| from + at + 1)
    };
    let mut found = Scan { last_row_end: None, open_quote: None };
    let (mut unquoted_from, mut last_open) = (0, 0);
    for at in memchr::memchr_iter(b'"', text) {
        if found.open_quote.take().is_some() {
            unquoted_from = at + 1;
        } else if at > 0 && at == unquoted_from {
            found.open_quote = Some(last_open);
        } else if at == 0 || text[at - 1] == separator || is_line_end(text[at - 1]) {
            found = Scan {
                last_row_end: row_end(unquoted_from, at).or(found.last_row_end),
                open_quote: Some(at),
            };
            last_open = at;
        }
    }
    if found.open_quote.is_none() {
        found.last_row_end = row_end(unquoted_from, text.len()).or(found.last_row_end);
    }
    found
}

pub fn is_line_end(byte: u8) -> bool {
    byte == b'\n' || byte == b'\r'
}

/// Counts line feeds, or carriage returns if there are none.
pub fn lines(text: &[u8]) -> usize {
    match memchr::memchr_iter(b'\n', text).count() {
        0 => memchr::memchr_iter(b'\r', text).count(),
        lines => lines,
    }
}
