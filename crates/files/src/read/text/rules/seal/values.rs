//! Parses a field as a number, a date, a timestamp or a Boolean, under one set of conventions.

use arrow::datatypes::Date32Type;
use davy_functions::scalar::{self, Value};
use davy_functions::{Type, Unit, Zone};

use super::dates::{self, Order, Time};
use super::kinds::{Need, ValueKind};
use super::numbers;
use crate::read::clocks::Clocks;
use crate::read::text::block::{Field, Kind};
use crate::read::text::rules::boolean;
use crate::read::text::rules::plain::{self, Number};
use crate::read::{Dates, ReadOptions};

/// How people write "no value" in a column of numbers or dates.
const MISSING: &[&str] = &[
    "NA", "na", "N/A", "n/a", "N.A.", "n.a.", "#N/A", "<NA>", "NULL", "Null", "null", "None",
    "nan", "NaT", "\\N", "-", ".", "?",
];

#[derive(Clone)]
pub struct Conventions {
    null: Option<String>,
    /// Whether a type is being inferred, so that a code or a string is never a number.
    infers: bool,
    /// Whether a string is a date only in ISO 8601, since the format has its own cells for dates.
    wants_iso_strings: bool,
    /// Whether the decimal mark is a comma. While this or `dates` is `None`, only text that means
    /// the same either way is parsed.
    comma: Option<bool>,
    dates: Option<Dates>,
    /// Whether the user has said that the month is first, which then holds even for `01.02.2026`.
    is_month_first: bool,
    clocks: Clocks,
}

impl Conventions {
    pub fn new(options: &ReadOptions, infers: bool, is_sheet: bool) -> Self {
        Self {
            null: options.null.clone(),
            infers,
            wants_iso_strings: is_sheet && options.dates.is_none(),
            comma: options.decimal_comma,
            dates: options.dates.clone(),
            is_month_first: options.dates == Some(Dates::MonthFirst),
            clocks: options.clocks.clone(),
        }
    }

    /// Fills in what is not set: a decimal comma and day-first dates if `european`, or else a
    /// decimal point and month-first dates.
    pub fn assuming(&self, european: bool) -> Self {
        let order = if european { Dates::DayFirst } else { Dates::MonthFirst };
        Self {
            comma: self.comma.or(Some(european)),
            dates: self.dates.clone().or(Some(order)),
            ..self.clone()
        }
    }

    pub fn with_point(&self) -> Self {
        Self { comma: Some(false), ..self.clone() }
    }

    pub fn has_pattern(&self) -> bool {
        matches!(self.dates, Some(Dates::Pattern(_)))
    }

    pub fn decimal_mark(&self) -> Option<u8> {
        self.comma.map(|comma| if comma { b',' } else { b'.' })
    }

    /// Returns whether a field is NULL in a column of any type.
    #[inline]
    pub fn is_null(&self, Field { kind, text }: Field) -> bool {
        kind == Kind::Null
            || text.is_empty() && kind != Kind::String
            || self.null.as_deref() == Some(text)
    }

    /// Returns whether a field is NULL in a column that is not of strings, as `N/A` is.
    pub fn is_missing(&self, field: Field) -> bool {
        let text = field.text.trim();
        self.is_null(field) || text.is_empty() || self.null.is_none() && MISSING.contains(&text)
    }

    /// Returns what it takes to hold a field.
    pub fn need(&self, field: Field) -> Need {
        let text = field.text.trim_ascii();
        let is_string = field.kind == Kind::String && self.infers;
        match field.kind {
            _ if self.is_null(field) => ValueKind::Empty.into(),
            Kind::Array | Kind::Object => ValueKind::Text.into(),
            Kind::Duration => ValueKind::Duration.into(),
            _ if !is_string && let Some(need) = self.plain_need(field) => need,
            _ if plain::date(text.as_bytes()).is_some() && !self.has_pattern() => {
                ValueKind::Date.into()
            }
            _ if self.is_missing(field) => ValueKind::Empty.into(),
            // JSON and sheets can write NaN and the infinities only as strings.
            _ if let Some(need) = self.number(field, |number| self.number_need(field, number))
                && (!is_string
                    || numbers::double(text).is_some_and(|value| !value.is_finite())) =>
            {
                need
            }
            _ if is_string && self.wants_iso_strings && dates::iso_time(text).is_none() => {
                ValueKind::Text.into()
            }
            _ if self.date(text).is_some() => ValueKind::Date.into(),
            _ if self.time(text).is_some() => ValueKind::Timestamp.into(),
            _ if !is_string && boolean(text).is_some() => ValueKind::Boolean.into(),
            _ => ValueKind::Text.into(),
        }
    }

    /// Returns a field's value, or `None` if it has none of this type. Nothing is ever rounded but
    /// to a float.
    pub fn read(&self, field: Field, ty: &Type) -> Option<Value<'static>> {
        let (text, zone) = (field.text.trim_ascii(), Zone::UTC);
        let whole = |whole: Option<i64>| whole.map(|whole| Value::Whole(whole.into()));
        match *ty {
            Type::Boolean => boolean(text).map(Value::Boolean),
            Type::Double => self.number(field, numbers::double).map(Value::real),
            Type::Float => self.number(field, float).map(|value| Value::real(value.into())),
            Type::Decimal(precision, scale) => {
                self.number(field, |text| decimal(text, precision, scale)).map(Value::Whole)
            }
            _ if ty.is_integral() => {
                self.number(field, |text| scalar::cast(without_zeros(text), ty, zone).ok())
            }
            Type::Date => whole(self.date(text).map(i64::from)),
            Type::Timestamp => whole(match self.time(text)? {
                Time::Instant(utc) => Some(utc.and_utc().timestamp_micros()),
                Time::Local(local) => self.clocks.instant(local.and_utc().timestamp_micros()),
            }),
            Type::TimestampNtz => {
                whole(Some(self.time(text)?.reading().and_utc().timestamp_micros()))
            }
            Type::Duration(_, Unit::Second) if field.kind == Kind::Duration => {
                scalar::cast(text, &Type::Duration(Unit::Hour, Unit::Second), zone).ok()
            }
            _ if ty.is_interval() => scalar::cast(text, ty, zone).ok(),
            Type::Binary => bytes(text).map(|bytes| Value::Bytes(bytes.into())),
            _ => None,
        }
    }

    /// Returns whether `value`, which was read from a field, has lost something of it.
    pub fn spoils(&self, field: Field, ty: &Type, value: &Value) -> bool {
        let is_kept = |text: &str| {
            let is_whole = text.trim_start_matches('-').bytes().all(|byte| byte.is_ascii_digit());
            let is_long = is_whole
                && !text.trim_start_matches('-').starts_with('0')
                && matches!(ty, Type::Decimal(..));
            Some(
                (is_long || numbers::need(text, field.kind == Kind::Number).is_some())
                    && match (ty, value.as_real()) {
                        (Type::Float, Some(value)) => numbers::keeps_digits(text, value as f32),
                        (_, Some(value)) => numbers::keeps_digits(text, value),
                        _ => true,
                    },
            )
        };
        match ty {
            Type::TimestampNtz => {
                matches!(self.time(field.text.trim_ascii()), Some(Time::Instant(_)))
            }
            _ => {
                ty.is_numeric()
                    && self.number(field, |text| numbers::double(text).and(is_kept(text)))
                        != Some(true)
            }
        }
    }

    #[inline]
    fn plain_need(&self, field: Field) -> Option<Need> {
        let mark = if field.kind == Kind::Number { Some(b'.') } else { self.decimal_mark() };
        let number = Number::parse(field.text, mark)?;
        let kind = match number.integer() {
            Some(integer) if i32::try_from(integer).is_ok() => ValueKind::Int,
            Some(_) => ValueKind::Long,
            None => number.double().and(Some(ValueKind::Double))?,
        };
        Some(Need { kind, whole: number.whole, scale: number.scale })
    }

    fn number_need(&self, field: Field, number: &str) -> Option<Need> {
        let need = numbers::need(number, field.kind == Kind::Number);
        need.or_else(|| {
            numbers::double(number).filter(|_| !self.infers).and(Some(ValueKind::Double.into()))
        })
    }

    /// Calls `parse` on the number, rewritten with a decimal point and no thousands separators.
    fn number<T>(&self, field: Field, parse: impl Fn(&str) -> Option<T>) -> Option<T> {
        let text = field.text.trim_ascii();
        let ungrouped = |comma| parse(&numbers::ungrouped(text, comma)?);
        match self.comma {
            _ if field.kind == Kind::Number => parse(text),
            Some(false) => parse(text).or_else(|| ungrouped(false)),
            _ if !text.contains(['.', ',']) => parse(text).or_else(|| ungrouped(false)),
            Some(true) => ungrouped(true),
            None => None,
        }
    }

    /// Parses a date, as days since 1970.
    fn date(&self, text: &str) -> Option<i32> {
        let date = match &self.dates {
            Some(Dates::Pattern(pattern)) => {
                dates::patterned_date(text, pattern).or_else(|| dates::iso_date(text))
            }
            _ => dates::iso_date(text).or_else(|| dates::date(text, self.order())),
        };
        date.map(Date32Type::from_naive_date)
    }

    /// Parses a date and a time, which must have no digits finer than a microsecond.
    fn time(&self, text: &str) -> Option<Time> {
        let time = match &self.dates {
            Some(Dates::Pattern(pattern)) => {
                dates::patterned_time(text, pattern).or_else(|| dates::iso_time(text))
            }
            _ => dates::iso_time(text).or_else(|| dates::time(text, self.order())),
        }?;
        (time.reading().and_utc().timestamp_subsec_nanos() % 1000 == 0).then_some(time)
    }

    fn order(&self) -> Order {
        match self.dates {
            None => Order::Open,
            Some(Dates::DayFirst) => Order::DayFirst,
            Some(_) if self.is_month_first => Order::MonthFirst,
            Some(_) => Order::MonthFirstUnlessDotted,
        }
    }
}

/// pandas writes `12.0` in a column of whole numbers that has gaps.
fn without_zeros(text: &str) -> &str {
    text.split_once('.')
        .filter(|(_, zeros)| zeros.bytes().all(|byte| byte == b'0'))
        .map_or(text, |(whole, _)| whole)
}

fn float(text: &str) -> Option<f32> {
    let (wide, narrow) = (numbers::double(text)?, text.parse::<f32>().ok()?);
    (wide.is_finite() == narrow.is_finite()).then_some(narrow)
}

/// Returns `None` if the number has more digits than the scale.
fn decimal(text: &str, precision: u8, scale: u8) -> Option<i128> {
    let (digits, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let fraction =
        digits.split_once('.').map_or("", |(_, fraction)| fraction.trim_end_matches('0'));
    let is_zero = !digits.contains(|c| ('1'..='9').contains(&c));
    let places = fraction.len() as i64 - i64::from(exponent.parse::<i16>().ok()?);
    numbers::double(text)
        .filter(|value| value.is_finite() && (is_zero || places <= scale.into()))?;
    match scalar::cast(text, &Type::Decimal(precision, scale), Zone::UTC) {
        Ok(Value::Whole(digits)) => Some(digits),
        _ => None,
    }
}

/// Parses bytes as Spark shows them, such as `[61 62]`.
fn bytes(text: &str) -> Option<Vec<u8>> {
    let pairs = text.strip_prefix('[')?.strip_suffix(']')?.split_ascii_whitespace();
    pairs.map(|pair| u8::from_str_radix(pair, 16).ok().filter(|_| pair.len() == 2)).collect()
}
