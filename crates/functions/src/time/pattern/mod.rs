//! Spark's patterns for dates and times, such as `yyyy-MM-dd`.

mod read;
mod write;
mod zones;

use davy_error::Result;

pub use self::zones::write_offset;
use crate::error;
use crate::scanner::Scanner;

const MAX_NESTING: usize = 32;

enum PatternPart {
    Literal(String),
    /// A letter, and how many times it is repeated.
    Field(char, usize),
    Optional(Vec<PatternPart>),
}

pub struct Pattern {
    parts: Vec<PatternPart>,
    /// Whether the pattern has an era. If so, years count from the era's start.
    has_era: bool,
}

impl Pattern {
    pub fn new(pattern: &str, reading: bool) -> Result<Self> {
        let has_era = pattern.split('\'').step_by(2).any(|unquoted| unquoted.contains('G'));
        let parts = parts(&mut Scanner::new(pattern), reading, 0).ok_or_else(|| {
            let task = if reading { "reading" } else { "writing" };
            let message = format!("'{pattern:.100}' is not a pattern for {task} dates and times");
            error::bad_call("INVALID_DATETIME_PATTERN", message)
        })?;
        Ok(Self { parts, has_era })
    }
}

fn parts(text: &mut Scanner, reading: bool, depth: usize) -> Option<Vec<PatternPart>> {
    let mut found = Vec::new();
    while let Some(next) = text.next() {
        found.push(match next {
            ']' if depth > 0 => break,
            '[' if depth < MAX_NESTING => PatternPart::Optional(parts(text, reading, depth + 1)?),
            '[' | ']' | '{' | '}' | '#' => return None,
            '\'' => PatternPart::Literal(quoted(text)?),
            letter if letter.is_ascii_alphabetic() => {
                let count = 1 + text.take_while(|c| c == letter).len();
                let allowed = allows(letter, count) && !(reading && "EFQq".contains(letter));
                allowed.then_some(PatternPart::Field(letter, count))?
            }
            other => PatternPart::Literal(other.into()),
        });
    }
    Some(found)
}

/// Reads a literal whose opening quote has been read. Two quotes in a row stand for one.
fn quoted(text: &mut Scanner) -> Option<String> {
    let mut literal = text.until("'")?.to_owned();
    while text.eat("'") {
        literal = literal + "'" + text.until("'")?;
    }
    Some(if literal.is_empty() { "'".into() } else { literal })
}

fn allows(letter: char, count: usize) -> bool {
    match letter {
        'a' | 'F' => count == 1,
        'd' | 'H' | 'h' | 'K' | 'k' | 'm' | 's' => count <= 2,
        'D' => count <= 3,
        'E' | 'G' | 'L' | 'M' | 'Q' | 'q' | 'z' => count <= 4,
        'X' | 'x' | 'Z' => count <= 5,
        'y' => count <= 6,
        'S' => count <= 9,
        'O' => count == 1 || count == 4,
        'V' => count == 2,
        _ => false,
    }
}
