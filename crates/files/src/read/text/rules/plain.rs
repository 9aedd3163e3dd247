//! Parses values in the form that programs usually write, quickly. All rules agree on these, and no
//! such value widens a column that can hold it. Any other form is `None`, and is left to the rules.

use davy_functions::scalar::{Civil, SECOND};

/// A double holds any number of this many digits closely enough to give them back.
pub const EXACT_DIGITS: usize = 15;
const TENS: [i64; 19] = {
    let (mut tens, mut power) = ([1; 19], 1);
    while power < tens.len() {
        tens[power] = tens[power - 1] * 10;
        power += 1;
    }
    tens
};

/// A number with no exponent, and no zero or plus sign in front.
#[derive(Clone, Copy)]
pub struct Number {
    is_negative: bool,
    digits: i64,
    /// How many digits there are before the decimal mark, and after it.
    pub whole: u8,
    pub scale: u8,
}

impl Number {
    #[inline]
    pub fn parse(text: &str, mark: Option<u8>) -> Option<Self> {
        let (is_negative, bytes) = match text.as_bytes() {
            [b'-', rest @ ..] => (true, rest),
            bytes => (false, bytes),
        };
        if !(1..TENS.len()).contains(&bytes.len()) {
            return None;
        }
        let (mut digits, mut whole) = (0_i64, bytes.len());
        for (at, byte) in bytes.iter().enumerate() {
            match byte.wrapping_sub(b'0') {
                digit @ ..10 => digits = digits.wrapping_mul(10).wrapping_add(digit.into()),
                _ if Some(*byte) == mark && whole == bytes.len() && at + 1 < whole => whole = at,
                _ => return None,
            }
        }
        let scale = (bytes.len() - whole).saturating_sub(1) as u8;
        (whole == 1 || whole > 1 && bytes[0] != b'0').then_some(Self {
            is_negative,
            digits,
            whole: whole as u8,
            scale,
        })
    }

    #[inline]
    pub fn integer(self) -> Option<i64> {
        (self.scale == 0).then_some(if self.is_negative { -self.digits } else { self.digits })
    }

    /// Both operands of the division are exact, so it is rounded once.
    #[inline]
    pub fn double(self) -> Option<f64> {
        let size = self.digits as f64 / TENS[usize::from(self.scale)] as f64;
        (usize::from(self.whole + self.scale) <= EXACT_DIGITS).then_some(if self.is_negative {
            -size
        } else {
            size
        })
    }

    #[inline]
    pub fn decimal(self, precision: u8, scale: u8) -> Option<i128> {
        let zeros = TENS.get(usize::from(scale.checked_sub(self.scale)?))?;
        let size = i128::from(self.digits) * i128::from(*zeros);
        (self.whole <= precision - scale).then_some(if self.is_negative { -size } else { size })
    }
}

/// Parses `yyyy-mm-dd`, as days since 1970.
#[inline]
pub fn date(text: &[u8]) -> Option<i32> {
    let [_, _, _, _, b'-', _, _, b'-', _, _] = text else { return None };
    let civil =
        Civil { year: number(&text[..4])?, month: number(&text[5..7])?, day: number(&text[8..])? };
    civil.date().map(|date| date as i32)
}

/// Parses `yyyy-mm-dd hh:mm:ss`, with up to six decimals and an optional offset. Returns the local
/// time and the offset, both in microseconds.
#[inline]
pub fn time(text: &[u8]) -> Option<(i64, Option<i64>)> {
    let (day, rest) = text.split_at_checked(10)?;
    let ([b' ' | b'T', _, _, b':', _, _, b':', _, _], mut rest) = (rest.get(..9)?, &rest[9..])
    else {
        return None;
    };
    let part = |digits: &[u8], end: i64| number(digits).filter(|number| *number < end);
    let seconds =
        part(&text[11..13], 24)? * 3600 + part(&text[14..16], 60)? * 60 + part(&text[17..19], 60)?;
    let mut local = (i64::from(date(day)?) * 86_400 + seconds) * SECOND;
    if let [b'.', after @ ..] = rest {
        let len = after.iter().take_while(|byte| byte.is_ascii_digit()).count();
        local += number(after.get(..len).filter(|_| (1..=6).contains(&len))?)? * TENS[6 - len];
        rest = &after[len..];
    }
    let offset = match rest {
        [] => None,
        [b'Z'] => Some(0),
        [sign @ (b'+' | b'-'), _, _, b':', _, _] => {
            let minutes = part(&rest[1..3], 18)? * 60 + part(&rest[4..], 60)?;
            Some(minutes * 60 * SECOND * if *sign == b'-' { -1 } else { 1 })
        }
        _ => return None,
    };
    Some((local, offset))
}

/// Parses a few digits, with no sign.
#[inline]
pub fn number(digits: &[u8]) -> Option<i64> {
    digits.iter().try_fold(0, |sum, digit| {
        digit.is_ascii_digit().then(|| sum * 10 + i64::from(digit - b'0'))
    })
}
