//! Infers the type of a column of CSV or JSON as Spark does.

use davy_functions::{MAX_DIGITS, Type};

use super::{SparkRules, boolean, java_double};
use crate::read::text::block::{Field, Kind};
use crate::read::text::rules::{Rules, plain};

impl SparkRules {
    /// Returns the type of a column that has had the type `so_far`, once it also has `field`.
    pub(super) fn widened(&self, so_far: &Type, field: Field) -> Type {
        let Some(text) =
            self.text(field).filter(|text| !text.is_empty() && *so_far != Type::String)
        else {
            return so_far.clone();
        };
        let own = match field.kind {
            Kind::Bare | Kind::Quoted => self.csv_type(so_far, text),
            Kind::String => self.string_type(text),
            _ if self.options.primitives_as_string => Type::String,
            Kind::Boolean => Type::Boolean,
            Kind::Number => self.number_type(text),
            _ => Type::String,
        };
        self.wider(so_far, &own)
    }

    /// Returns the type that Spark chooses for values of both.
    pub(super) fn wider(&self, a: &Type, b: &Type) -> Type {
        use Type::*;
        match (a, b) {
            _ if a == b => a.clone(),
            (Void, other) | (other, Void) => other.clone(),
            (Int, Long) | (Long, Int) => Long,
            (Double, other) | (other, Double) if other.is_numeric() => Double,
            (Date, Timestamp) | (Timestamp, Date)
                if self.options.patterns.of(&Timestamp).is_none()
                    && self.options.patterns.of(&Date).is_none() =>
            {
                Timestamp
            }
            _ => match a.digits().zip(b.digits()) {
                Some(((p, s), (q, t))) => {
                    decimal(i64::from((p - s).max(q - t) + s.max(t)), s.max(t).into())
                        .unwrap_or(Double)
                }
                None => String,
            },
        }
    }

    /// Tries the types in Spark's order, from the one that the column has so far.
    fn csv_type(&self, so_far: &Type, text: &str) -> Type {
        let start = match so_far {
            Type::Long => 1,
            Type::Decimal(..) => 2,
            Type::Double => 3,
            Type::Date => 4,
            Type::Timestamp => 5,
            Type::Boolean => 6,
            _ => 0,
        };
        let attempt = |step| match step {
            0 => text.parse::<i32>().is_ok().then_some(Type::Int),
            1 => text.parse::<i64>().is_ok().then_some(Type::Long),
            2 => big_decimal(text)
                .filter(|(_, scale)| *scale == 0)
                .and_then(|(digits, _)| decimal(digits, 0)),
            3 => (java_double(text).is_some()
                || self.options.not_finite.iter().any(|word| word == text))
            .then_some(Type::Double),
            4 => (self.options.prefers_date && self.is_date(text)).then_some(Type::Date),
            5 => self.time(text, &Type::Timestamp).map(|_| Type::Timestamp),
            _ => boolean(text).map(|_| Type::Boolean),
        };
        (start..=6).find_map(attempt).unwrap_or(Type::String)
    }

    fn is_date(&self, text: &str) -> bool {
        match self.options.patterns.of(&Type::Date) {
            Some(_) => self.time(text, &Type::Date).is_some(),
            None => plain::date(text.as_bytes()).is_some(),
        }
    }

    fn number_type(&self, text: &str) -> Type {
        let is_whole = text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-');
        match text.parse::<i64>() {
            Ok(_) => Type::Long,
            Err(_) if is_whole || self.options.prefers_decimal => big_decimal(text)
                .and_then(|(digits, scale)| decimal(digits.max(scale), scale))
                .unwrap_or(Type::Double),
            Err(_) => Type::Double,
        }
    }

    fn string_type(&self, text: &str) -> Type {
        let as_decimal = || {
            big_decimal(&text.replace(',', "")).and_then(|(digits, scale)| decimal(digits, scale))
        };
        match self.options.prefers_decimal.then(as_decimal).flatten() {
            Some(decimal) => decimal,
            None if self.options.infers_timestamps
                && self.time(text, &Type::Timestamp).is_some() =>
            {
                Type::Timestamp
            }
            None => Type::String,
        }
    }
}

fn decimal(digits: i64, scale: i64) -> Option<Type> {
    (digits <= MAX_DIGITS.into() && (0..=digits).contains(&scale))
        .then_some(Type::Decimal(digits as u8, scale as u8))
}

/// Returns the precision and the scale that Java's `BigDecimal` gives a number.
pub fn big_decimal(text: &str) -> Option<(i64, i64)> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (digits, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let all = || whole.bytes().chain(fraction.bytes());
    (all().next().is_some() && all().all(|byte| byte.is_ascii_digit())).then_some(())?;
    let precision = all().skip_while(|digit| *digit == b'0').count().max(1);
    Some((precision as i64, fraction.len() as i64 - i64::from(exponent.parse::<i32>().ok()?)))
}
