//! Reads text from left to right. A method that finds nothing consumes nothing.

#[derive(Clone, Copy)]
pub struct Scanner<'a> {
    pub rest: &'a str,
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { rest: text }
    }

    /// Starts on `text` without the spaces and control characters that Spark's casts ignore at
    /// either end.
    pub fn trimmed(text: &'a str) -> Self {
        Self::new(text.trim_matches(|c: char| c == ' ' || c.is_ascii_control()))
    }

    pub fn is_done(&self) -> bool {
        self.rest.is_empty()
    }

    pub fn peek(&self) -> Option<char> {
        self.rest.chars().next()
    }

    pub fn next(&mut self) -> Option<char> {
        self.next_if(|_| true)
    }

    pub fn next_if(&mut self, test: impl FnOnce(char) -> bool) -> Option<char> {
        let next = self.peek().filter(|&c| test(c))?;
        self.advance(next.len_utf8());
        Some(next)
    }

    pub fn eat(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    pub fn eat_any_case(&mut self, text: &str) -> bool {
        let start = self.rest.get(..text.len()).filter(|start| start.eq_ignore_ascii_case(text));
        start.map(|start| self.advance(start.len())).is_some()
    }

    pub fn expect(&mut self, text: &str) -> Option<()> {
        self.eat(text).then_some(())
    }

    pub fn take_while(&mut self, test: impl Fn(char) -> bool) -> &'a str {
        self.advance(self.rest.find(|c| !test(c)).unwrap_or(self.rest.len()))
    }

    /// Consumes the text up to and including `end`, and returns the part before `end`.
    pub fn until(&mut self, end: &str) -> Option<&'a str> {
        let (before, rest) = self.rest.split_once(end)?;
        self.rest = rest;
        Some(before)
    }

    pub fn digits(&mut self) -> &'a str {
        self.take_while(|c| c.is_ascii_digit())
    }

    /// Reads a number of as many digits as follow, up to `most`. Returns `None` if there are fewer
    /// than `fewest`.
    pub fn number(&mut self, fewest: usize, most: usize) -> Option<i64> {
        let count = self.rest.bytes().take(most).take_while(u8::is_ascii_digit).count();
        let number = self.rest[..count].parse().ok().filter(|_| count >= fewest)?;
        self.advance(count);
        Some(number)
    }

    pub fn hexadecimal(&mut self, count: usize) -> Option<u32> {
        self.rest.get(..count).filter(|digits| digits.bytes().all(|b| b.is_ascii_hexdigit()))?;
        u32::from_str_radix(self.advance(count), 16).ok()
    }

    /// Reads the character after a `\u`, including the second escape of a surrogate pair.
    pub fn utf16_escape(&mut self) -> Option<char> {
        let mut text = *self;
        let first = text.hexadecimal(4)?;
        let second = if char::from_u32(first).is_none() && text.eat("\\u") {
            text.hexadecimal(4)?
        } else {
            0
        };
        let decoded = char::decode_utf16([first as u16, second as u16]).next()?.ok()?;
        *self = text;
        Some(decoded)
    }

    /// Consumes a sign if there is one, and returns -1 or 1.
    pub fn sign(&mut self) -> i64 {
        if self.next_if(|c| c == '+' || c == '-') == Some('-') { -1 } else { 1 }
    }

    fn advance(&mut self, bytes: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(bytes);
        self.rest = rest;
        taken
    }
}
