//! Rewrites Java's regular expressions in the syntax of `fancy_regex`. The result sets no flag
//! beyond one atom: what each flag means is spelled out, since the two dialects differ on it.

use super::classes::{Atom, LINE_BREAKS};
use crate::scanner::Scanner;

pub enum Fault {
    Invalid,
    Unsupported(&'static str),
}

pub type Outcome<T> = Result<T, Fault>;

pub struct Translator<'a> {
    pub text: Scanner<'a>,
    /// The letters of the flags that are set.
    flags: String,
    names: Vec<String>,
    depth: usize,
    unbroken: bool,
}

/// Returns the translated pattern and the name of each group. With `unbroken`, `$` needs no
/// backtracking, but the pattern is right only for text that does not end in a line break.
pub fn translate(pattern: &str, unbroken: bool) -> Outcome<(String, Vec<String>)> {
    let pattern = unquote(pattern);
    let text = Scanner::new(&pattern);
    let mut translator =
        Translator { text, flags: String::new(), names: Vec::new(), depth: 0, unbroken };
    let translated = translator.alternatives()?;
    if translator.text.is_done() { Ok((translated, translator.names)) } else { Err(Fault::Invalid) }
}

/// Reads a group's number: one digit, and more for as long as the number is at most `groups`.
pub fn group_number(text: &mut Scanner, groups: usize) -> Option<i64> {
    let mut number = text.number(1, 1)?;
    while let Some(longer) = { *text }.number(1, 1).map(|digit| number * 10 + digit) {
        if longer > groups as i64 {
            break;
        }
        number = longer;
        text.next();
    }
    Some(number)
}

/// Escapes each character between `\Q` and `\E`.
fn unquote(pattern: &str) -> String {
    let (mut text, mut plain) = (Scanner::new(pattern), String::new());
    while let Some(before) = text.until("\\") {
        plain += before;
        if text.eat("Q") {
            let quoted = text.until("\\E").unwrap_or_else(|| text.take_while(|_| true));
            plain.extend(quoted.chars().map(|c| format!("\\x{{{:x}}}", u32::from(c))));
        } else {
            plain.extend(['\\'].into_iter().chain(text.next()));
        }
    }
    plain + text.rest
}

impl Translator<'_> {
    pub fn has(&self, flag: char) -> bool {
        self.flags.contains(flag)
    }

    /// Runs `inner` one level of brackets deeper.
    pub fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        if self.depth == 50 {
            return Err(Fault::Unsupported("Such deep nesting"));
        }
        self.depth += 1;
        let outcome = inner(self);
        self.depth -= 1;
        outcome
    }

    pub fn skip_comments(&mut self) {
        while self.has('x') && self.text.peek().is_some_and(|c| " \t\n\x0b\x0c\r#".contains(c)) {
            if self.text.next() == Some('#') {
                self.text.take_while(|c| c != '\n');
            }
        }
    }

    /// Reads up to a closing parenthesis or the end.
    fn alternatives(&mut self) -> Outcome<String> {
        let mut pattern = String::new();
        loop {
            self.skip_comments();
            match self.text.next_if(|c| c != ')') {
                None => return Ok(pattern),
                Some('|') => pattern.push('|'),
                Some(first) => pattern += &(self.atom(first)? + &self.quantifier()?),
            }
        }
    }

    fn atom(&mut self, first: char) -> Outcome<String> {
        let breaks = if self.has('d') { r"\n" } else { LINE_BREAKS };
        Ok(match first {
            '*' | '+' | '?' | '{' => return Err(Fault::Invalid),
            '(' => self.nested(Self::group)?,
            '[' => self.nested(Self::class).map(|class| self.any_case(class))?,
            '.' if self.has('s') => "(?s:.)".into(),
            '.' => format!("[^{breaks}]"),
            '^' if self.has('m') => {
                format!(r"(?:(?:\A|(?<=[{breaks}]){})(?!\z))", self.not_in_crlf())
            }
            '^' => r"\A".into(),
            '$' if self.has('m') => format!(r"(?:\z|(?=[{breaks}]){})", self.not_in_crlf()),
            '$' => self.last_line_end(),
            '\\' => self.escape()?,
            other => self.single(Atom::Char(other)),
        })
    }

    fn not_in_crlf(&self) -> &'static str {
        if self.has('d') { "" } else { r"(?!(?<=\r)\n)" }
    }

    fn last_line_end(&self) -> String {
        match self.has('d') {
            _ if self.unbroken => r"\z".into(),
            true => r"(?=\n?\z)".into(),
            false => format!(r"(?:(?=(?:\r\n|[{LINE_BREAKS}])?\z){})", self.not_in_crlf()),
        }
    }

    fn quantifier(&mut self) -> Outcome<String> {
        self.skip_comments();
        let mut quantifier = match self.text.next_if(|c| "*+?{".contains(c)) {
            None => return Ok(String::new()),
            Some('{') => {
                let fewest = self.text.number(1, 9).ok_or(Fault::Invalid)?;
                let most = if self.text.eat(",") { self.text.number(1, 9) } else { Some(fewest) };
                if !self.text.eat("}") || most.is_some_and(|most| most < fewest) {
                    return Err(Fault::Invalid);
                }
                format!("{{{fewest},{}}}", most.map_or(String::new(), |most| most.to_string()))
            }
            Some(other) => other.into(),
        };
        quantifier.extend(self.text.next_if(|c| c == '?' || c == '+'));
        match self.text.peek() {
            Some('{') => Err(Fault::Unsupported("A count after a quantifier")),
            _ => Ok(quantifier),
        }
    }

    fn group(&mut self) -> Outcome<String> {
        let outer_flags = self.flags.clone();
        let kind = match ["?:", "?=", "?!", "?>", "?<=", "?<!"].iter().find(|k| self.text.eat(k)) {
            Some(kind) => kind,
            None if self.text.eat("?<") => {
                let name = self.name().filter(|name| !self.names.contains(name));
                self.names.push(name.ok_or(Fault::Invalid)?);
                ""
            }
            None if self.text.eat("?") => {
                self.read_flags();
                if self.text.eat(")") {
                    return Ok(String::new());
                }
                self.text.expect(":").map(|()| "?:").ok_or(Fault::Invalid)?
            }
            None => {
                self.names.push(String::new());
                ""
            }
        };
        let inside = self.alternatives()?;
        self.flags = outer_flags;
        self.text.expect(")").map(|()| format!("({kind}{inside})")).ok_or(Fault::Invalid)
    }

    fn read_flags(&mut self) {
        let letters =
            |text: &mut Scanner| text.take_while(|c| "idmsuxU".contains(c)).replace('U', "Uu");
        self.flags += &letters(&mut self.text);
        if self.text.eat("-") {
            let cleared = letters(&mut self.text);
            self.flags.retain(|flag| !cleared.contains(flag));
        }
    }

    /// Reads a group's name and the `>` after it.
    fn name(&mut self) -> Option<String> {
        let name = self.text.take_while(|c| c.is_ascii_alphanumeric());
        (name.starts_with(char::is_alphabetic) && self.text.eat(">")).then(|| name.into())
    }

    fn escape(&mut self) -> Outcome<String> {
        if self.text.peek().is_some_and(|c| ('1'..='9').contains(&c)) {
            let number = group_number(&mut self.text, self.names.len());
            return number.map(|number| self.reference(number as usize)).ok_or(Fault::Invalid);
        }
        Ok(match self.text.next_if(|c| "AbBzZRkGX".contains(c)) {
            Some('G' | 'X') => return Err(Fault::Unsupported(r"\G or \X")),
            Some('Z') => self.last_line_end(),
            Some('R') => format!(r"(?:\r\n|[\x0b\x0c{LINE_BREAKS}])"),
            Some('k') => {
                let name = self.text.expect("<").and_then(|()| self.name());
                let place = self.names.iter().position(|other| Some(other) == name.as_ref());
                self.reference(place.ok_or(Fault::Invalid)? + 1)
            }
            Some(same) => format!("\\{same}"),
            None => self.escaped_atom().map(|atom| self.single(atom))?,
        })
    }

    fn reference(&self, group: usize) -> String {
        format!("(?{}:\\{group})", if self.has('i') { "i" } else { "" })
    }
}
