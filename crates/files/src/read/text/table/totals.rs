//! Finds the row of totals that a spreadsheet may have below its data.

use davy_error::Result;

use crate::input::Source;
use crate::read::ReadOptions;

const LABELS: [&str; 6] = ["total", "totals", "grand total", "sum", "summe", "gesamt"];
/// How many lines above the last are searched for a label too.
pub const NEIGHBOURS: usize = 1000;

/// Returns the offset of the last line that is not blank, if it is labelled as a total, and
/// there are lines above it that are not.
pub fn find(text: &[u8], separator: u8) -> Option<usize> {
    let is_filler = |byte: &u8| *byte == separator || *byte == b'"' || byte.is_ascii_whitespace();
    let is_labelled = |line: &[u8]| {
        let line = &line[line.iter().take_while(|byte| is_filler(byte)).count()..];
        let mut parts = line.split(|byte| [separator, b'"', b':'].contains(byte));
        let first = parts.next().unwrap_or_default().trim_ascii();
        LABELS.iter().any(|label| first.eq_ignore_ascii_case(label.as_bytes()))
            && parts.flatten().any(|byte| byte.is_ascii_digit())
    };
    let end = text.iter().rposition(|byte| !is_filler(byte))? + 1;
    let mut lines = text[..end].rsplit(|byte| matches!(byte, b'\n' | b'\r'));
    let last = lines.next().filter(|line| is_labelled(line))?;
    (!lines.take(NEIGHBOURS).any(is_labelled)).then_some(end - last.len()).filter(|at| *at > 0)
}

/// Returns whether to leave out the row of totals on `line`. Fails unless the user has said.
pub fn drops(source: &Source, line: usize, options: &ReadOptions) -> Result<bool> {
    let cause = "the last row looks like totals; give --totals drop or --totals keep";
    let keeps = options.keep_totals.ok_or_else(|| source.error_at(line, cause))?;
    if !keeps {
        options.notices.add(format!("{}: left out the row of totals", source.path().display()));
    }
    Ok(!keeps)
}
