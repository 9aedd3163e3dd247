//! `format_number`, and Java's `printf`.

use arrow::array::ArrayRef;
use davy_error::{Error, Result};

use crate::numbers::{Digits, Rounding, scale};
use crate::rows::{Args, Kernels, Rest};
use crate::scanner::Scanner;
use crate::value::Value;
use crate::{Type, error, text};

pub const KERNELS: Kernels = &[("format_number", format_number), ("format_string", format_string)];

fn format_number(args: &Args) -> Result<ArrayRef> {
    args.map(|(number, places): (Value, i64)| {
        // Java shows no more places than these for a double or a long.
        let is_decimal = matches!(args.arg_type(0), Type::Decimal(..));
        let places = usize::try_from(places).ok()?.min(if is_decimal { 1 << 16 } else { 340 });
        let digits = match number {
            Value::Whole(digits) => Digits::from_decimal(digits, scale(args.arg_type(0))),
            other => match other.as_real()? {
                x if !x.is_finite() => {
                    return Some(text::real(x, &Type::Double).replace("Infinity", "∞"));
                }
                // A tie is judged by the double's exact value.
                x if Digits::from_double(x).places() > places => {
                    Digits::parse(&format!("{x:.places$}"))?
                }
                x => Digits::from_double(x),
            },
        };
        let digits = digits.rounded(places as i64, Rounding::HalfEven);
        Some(format!("{}{}", digits.sign(), grouped(&digits.plain(places))))
    })
}

/// Inserts commas between the thousands.
fn grouped(number: &str) -> String {
    let (whole, rest) = number.split_at(number.find('.').unwrap_or(number.len()));
    let groups =
        whole.as_bytes().rchunks(3).rev().map(|group| String::from_utf8_lossy(group).into());
    text::join(groups, ",") + rest
}

fn format_string(args: &Args) -> Result<ArrayRef> {
    args.try_map(|(template, Rest(values)): (&str, Rest<Value>)| {
        let (mut template, mut text, mut unnumbered, mut place) =
            (Scanner::new(template), String::new(), 0, 0);
        while let Some(literal) = template.until("%") {
            let spec = Spec::read(&mut template)
                .filter(Spec::is_legal)
                .ok_or_else(|| illegal("is malformed"))?;
            args.reserve(1, spec.width + spec.precision.unwrap_or(0))?;
            text += literal;
            if let Some(fixed) = [('%', "%"), ('n', "\n")].iter().find(|pair| pair.0 == spec.letter)
            {
                text += &spec.justify(fixed.1.into());
                continue;
            }
            if !spec.has('<') {
                unnumbered += usize::from(spec.place.is_none());
                place = spec.place.unwrap_or(unnumbered);
            }
            let value =
                values.get(place.wrapping_sub(1)).ok_or_else(|| illegal("has no argument"))?;
            text += &spec.justify(spec.write(value, args.arg_type(place))?);
        }
        Ok(text + template.rest)
    })
}

/// One format specifier: `%[place$][flags][width][.precision]letter`.
struct Spec<'a> {
    place: Option<usize>,
    flags: &'a str,
    width: usize,
    precision: Option<usize>,
    /// The conversion letter, in lower case.
    letter: char,
    capital: bool,
}

impl<'a> Spec<'a> {
    fn read(text: &mut Scanner<'a>) -> Option<Self> {
        let mut numbered = *text;
        let place = numbered.number(1, 9).filter(|_| numbered.eat("$")).map(|place| place as usize);
        if place.is_some() {
            *text = numbered;
        }
        let flags = text.take_while(|c| "-#+ 0,(<".contains(c));
        let width = text.number(1, 9).unwrap_or(0) as usize;
        let precision = if text.eat(".") { Some(text.number(1, 9)? as usize) } else { None };
        let letter = text.next_if(|c| "aAbBcCdeEfgGhHnosStTxX%".contains(c))?;
        Some(Self {
            place,
            flags,
            width,
            precision,
            letter: letter.to_ascii_lowercase(),
            capital: letter.is_uppercase(),
        })
    }

    fn is_legal(&self) -> bool {
        let allowed = match self.letter {
            'd' | 'g' => "<-+ 0,(",
            'o' | 'x' => "<-#0",
            'e' | 'a' => "<-#+ 0(",
            'f' => "<-#+ 0,(",
            _ => "<-",
        };
        let is_once = |flag| self.flags.matches(flag).count() == 1;
        self.flags.chars().all(|flag| allowed.contains(flag) && is_once(flag))
            && !(self.has('+') && self.has(' '))
            && !(self.has('-') && self.has('0'))
            && (self.width > 0 || !self.flags.contains(['-', '0']))
            && (self.precision.is_none() || !"cdoxn%".contains(self.letter))
    }

    fn has(&self, flag: char) -> bool {
        self.flags.contains(flag)
    }

    fn write(&self, value: &Value, ty: &Type) -> Result<String> {
        let cut = |text: &str| text.chars().take(self.precision.unwrap_or(usize::MAX)).collect();
        Ok(match (self.letter, value, ty) {
            ('a' | 'h' | 't', ..) => {
                return Err(error::unsupported(format!("The format %{}", self.letter)));
            }
            ('b', Value::Null | Value::Boolean(false), _) => cut("false"),
            ('b', ..) => cut("true"),
            (_, Value::Null, _) => cut("null"),
            ('s', Value::Whole(x), _) => cut(&text::big_decimal(*x, scale(ty))),
            ('s', Value::Bytes(_) | Value::List(_), _) => {
                return Err(error::unsupported(format!("Formatting a {} with %s", ty.sql())));
            }
            ('s', ..) => cut(&text::write(value, ty, text::Style::Cast, crate::Zone::UTC)),
            ('c', Value::Whole(x), Type::Byte | Type::Short | Type::Int) => {
                char::from_u32(*x as u32).ok_or_else(|| illegal("was given no character"))?.into()
            }
            ('d' | 'o' | 'x', Value::Whole(x), _) if !matches!(ty, Type::Decimal(..)) => {
                self.integer(*x, ty)
            }
            ('e' | 'f' | 'g', Value::Real(x), _) => self.real(x.0),
            _ => return Err(illegal(&format!("does not take a {}", ty.sql()))),
        })
    }

    fn integer(&self, x: i128, ty: &Type) -> String {
        let bits = 8 * ty.arrow().primitive_width().unwrap_or(8);
        let unsigned = x & ((1 << bits) - 1);
        match self.letter {
            'd' => self.signed(x < 0, &x.abs().to_string()),
            'o' => {
                self.zero_padded(if self.has('#') { "0" } else { "" }, &format!("{unsigned:o}"), "")
            }
            _ => self.zero_padded(
                if self.has('#') { "0x" } else { "" },
                &format!("{unsigned:x}"),
                "",
            ),
        }
    }

    fn real(&self, x: f64) -> String {
        if x.is_nan() {
            return "NaN".into();
        }
        if x.is_infinite() {
            let (before, after) = self.sign(x < 0.0);
            return format!("{before}Infinity{after}");
        }
        let precision = self.precision.unwrap_or(6) as i64;
        let digits = Digits::from_double(x);
        let (in_mantissa, exponent) = (
            if self.letter == 'g' { (precision - 1).max(0) } else { precision },
            digits.exponent(),
        );
        let digits = digits.rounded(
            if self.letter == 'f' { precision } else { in_mantissa - exponent },
            Rounding::HalfUp,
        );
        let exponent = digits.exponent();
        let plain = |digits: Digits, places: i64| {
            digits.plain(places as usize) + if places == 0 && self.has('#') { "." } else { "" }
        };
        let magnitude = match self.letter {
            'f' => plain(digits, precision),
            'g' if (-4..=in_mantissa).contains(&exponent) => plain(digits, in_mantissa - exponent),
            _ => format!("{}e{exponent:+03}", plain(digits.shifted(-exponent), in_mantissa)),
        };
        self.signed(x.is_sign_negative(), &magnitude)
    }

    /// Returns the texts that go before and after a magnitude to show its sign.
    fn sign(&self, negative: bool) -> (&'static str, &'static str) {
        match negative {
            true if self.has('(') => ("(", ")"),
            true => ("-", ""),
            false if self.has('+') => ("+", ""),
            false => (if self.has(' ') { " " } else { "" }, ""),
        }
    }

    fn signed(&self, negative: bool, magnitude: &str) -> String {
        let (before, after) = self.sign(negative);
        match self.has(',') && !magnitude.contains('e') {
            true => self.zero_padded(before, &grouped(magnitude), after),
            false => self.zero_padded(before, magnitude, after),
        }
    }

    fn zero_padded(&self, before: &str, digits: &str, after: &str) -> String {
        let missing = self.width.saturating_sub(before.len() + digits.len() + after.len());
        [before, &"0".repeat(if self.has('0') { missing } else { 0 }), digits, after].concat()
    }

    fn justify(&self, text: String) -> String {
        let text = if self.capital { text.to_uppercase() } else { text };
        let spaces = " ".repeat(self.width.saturating_sub(text.encode_utf16().count()));
        if self.has('-') { text + &spaces } else { spaces + &text }
    }
}

fn illegal(problem: &str) -> Error {
    error::bad_value("INVALID_PARAMETER_VALUE", format!("A % in the format {problem}"))
}
