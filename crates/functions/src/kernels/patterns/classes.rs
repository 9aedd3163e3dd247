//! The parts of Java's regular expressions that match one character.

use super::translate::{Fault, Outcome, Translator};

pub const LINE_BREAKS: &str = r"\n\r\x{85}\x{2028}\x{2029}";

/// The POSIX classes: each one's name, its ASCII members, and its members under the flag `U`.
const POSIX: [(&str, &str, &str); 14] = [
    ("ASCII", r"\x00-\x7f", r"\x00-\x7f"),
    ("Alnum", "a-zA-Z0-9", r"\p{Alphabetic}\d"),
    ("Alpha", "a-zA-Z", r"\p{Alphabetic}"),
    ("Blank", r"\x20\t", r"\p{Zs}\t"),
    ("Cntrl", r"\x00-\x1f\x7f", r"\p{Cc}"),
    ("Digit", "0-9", r"\d"),
    ("Graph", r"\x21-\x7e", r"[^\s\p{Cc}\p{Cn}]"),
    ("Lower", "a-z", r"\p{Lowercase}"),
    ("Print", r"\x20-\x7e", r"\p{Zs}[^\s\p{Cc}\p{Cn}]"),
    ("Punct", r"\x21-\x2f\x3a-\x40\x5b-\x60\x7b-\x7e", r"\p{P}"),
    ("Space", r"\x20\t-\r", r"\s"),
    ("Upper", "A-Z", r"\p{Uppercase}"),
    ("XDigit", "0-9a-fA-F", r"\d\p{Hex_Digit}"),
    ("Word", "a-zA-Z0-9_", r"\w"),
];

pub enum Atom {
    Char(char),
    /// A class, in brackets.
    Class(String),
}

impl Translator<'_> {
    /// Returns the pattern for an atom outside any class.
    pub fn single(&self, atom: Atom) -> String {
        match atom {
            Atom::Char(c) if self.has('i') => self.any_case(format!("[{}]", self.range(c, c))),
            Atom::Char(c) => literal(c),
            Atom::Class(class) => class,
        }
    }

    /// Makes a class ignore the case of letters outside ASCII, which Java does only with both the
    /// flags `i` and `u`.
    pub fn any_case(&self, class: String) -> String {
        if self.has('i') && self.has('u') { format!("(?i:{class})") } else { class }
    }

    /// Translates a class whose opening bracket has been read.
    pub fn class(&mut self) -> Outcome<String> {
        let mut class = String::from(if self.text.eat("^") { "[^" } else { "[" });
        let start = class.len();
        loop {
            self.skip_comments();
            if class.len() > start && self.text.eat("]") {
                return Ok(class + "]");
            }
            if self.text.eat("&&") {
                class += "&&";
            } else if self.text.eat("[") {
                class += &self.nested(Self::class)?;
            } else {
                class += &self.class_item()?;
            }
        }
    }

    fn class_item(&mut self) -> Outcome<String> {
        let first = match self.class_atom()? {
            Atom::Class(class) => return Ok(class),
            Atom::Char(first) => first,
        };
        if self.text.rest.starts_with("-]")
            || self.text.rest.starts_with("-[")
            || !self.text.eat("-")
        {
            return Ok(self.range(first, first));
        }
        match self.class_atom()? {
            Atom::Char(last) if first <= last => Ok(self.range(first, last)),
            _ => Err(Fault::Invalid),
        }
    }

    fn class_atom(&mut self) -> Outcome<Atom> {
        match self.text.next().ok_or(Fault::Invalid)? {
            '\\' => self.escaped_atom(),
            other => Ok(Atom::Char(other)),
        }
    }

    /// Returns a range for use inside a class. If case is ignored, the other case of its ASCII
    /// letters is added.
    fn range(&self, first: char, last: char) -> String {
        let letters = (first..=last.min('z')).filter(|c| self.has('i') && c.is_ascii_alphabetic());
        let others = String::from_iter(letters.map(|c| char::from(c as u8 ^ 0x20)));
        format!("{}-{}{others}", literal(first), literal(last))
    }

    /// Translates an escape whose backslash has been read.
    pub fn escaped_atom(&mut self) -> Outcome<Atom> {
        let letter = self.text.next().ok_or(Fault::Invalid)?;
        let members = match letter {
            'd' | 'D' => self.property("Digit")?,
            's' | 'S' => self.property("Space")?,
            'w' | 'W' => self.property("Word")?,
            'h' | 'H' => r"\p{Zs}\t\x{180e}".into(),
            'v' | 'V' => format!(r"\x0b\x0c{LINE_BREAKS}"),
            'p' | 'P' if self.text.eat("{") => {
                let name = self.text.until("}").ok_or(Fault::Invalid)?;
                self.property(name)?
            }
            'p' | 'P' => {
                self.text.next().map_or(Err(Fault::Invalid), |c| self.property(&c.to_string()))?
            }
            'N' => return Err(Fault::Unsupported(r"\N")),
            _ => return self.escaped_char(letter).map(Atom::Char).ok_or(Fault::Invalid),
        };
        Ok(Atom::Class(format!("[{}{members}]", if letter.is_uppercase() { "^" } else { "" })))
    }

    fn escaped_char(&mut self, letter: char) -> Option<char> {
        char::from_u32(match letter {
            'a' => 7,
            't' => 9,
            'n' => 10,
            'f' => 12,
            'r' => 13,
            'e' => 27,
            'c' => u32::from(self.text.next()?) ^ 64,
            '0' => {
                let most = if self.text.peek()? <= '3' { 3 } else { 2 };
                let digits = (0..most).map_while(|_| self.text.next_if(|c| c.is_digit(8)));
                u32::from_str_radix(&String::from_iter(digits), 8).ok()?
            }
            'x' if self.text.eat("{") => u32::from_str_radix(self.text.until("}")?, 16).ok()?,
            'x' => self.text.hexadecimal(2)?,
            'u' => return self.text.utf16_escape(),
            _ if letter.is_ascii_alphanumeric() => return None,
            _ => letter.into(),
        })
    }

    /// Returns the members of the class `\p{name}`, without brackets.
    fn property(&self, name: &str) -> Outcome<String> {
        let bare = name.strip_prefix("Is").unwrap_or(name);
        let unicode = self.has('U') || bare != name;
        Ok(match POSIX.iter().find(|(posix, ..)| *posix == bare) {
            Some(("Lower" | "Upper", ..)) if self.has('i') && !unicode => "a-zA-Z".into(),
            _ if self.has('i') && ["Lu", "Ll", "Lt"].contains(&bare) => {
                r"\p{Lu}\p{Ll}\p{Lt}".into()
            }
            Some((_, ascii, wide)) => if unicode { wide } else { ascii }.to_string(),
            None if name.starts_with("In") || name.starts_with("java") => {
                return Err(Fault::Unsupported(
                    "A Unicode block or a class of java.lang.Character",
                ));
            }
            None if bare != name || name.len() <= 2 || name.contains('=') => {
                format!(r"\p{{{bare}}}")
            }
            None => return Err(Fault::Invalid),
        })
    }
}

fn literal(c: char) -> String {
    if c.is_ascii_alphanumeric() { c.into() } else { format!("\\x{{{:x}}}", u32::from(c)) }
}
