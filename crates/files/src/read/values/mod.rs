//! Parses a field's text as a number, a date, a timestamp or a Boolean.

mod clocks;
mod columns;
mod dates;
mod numbers;
mod survey;

use arrow::datatypes::{DataType, Date32Type, Field};
use davy_error::Error;

pub use self::clocks::Clocks;
pub use self::columns::Column;
use self::dates::Time;
use self::numbers::{is_not_finite, is_too_long, looks_like_code, plain, whole_digits};
pub use self::survey::{Choice, Survey};
use super::{Dates, ReadOptions};

/// How people write "no value" in a column of numbers or dates.
const MISSING: &[&str] = &[
    "", "NA", "na", "N/A", "n/a", "N.A.", "n.a.", "#N/A", "<NA>", "NULL", "Null", "null", "None",
    "nan", "NaT", "\\N", "-", ".", "?",
];

/// The narrowest type that holds a value, or all the values of a column.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum ValueKind {
    #[default]
    Empty,
    Int,
    Long,
    /// A `bigint` that a double would round.
    Identifier,
    /// A whole number of this many digits, too long for a `bigint`. Only Spark's rules have it.
    Decimal(u8),
    Double,
    Date,
    Timestamp,
    Boolean,
    Text,
}

/// The conventions by which text is parsed.
#[derive(Debug, Clone, PartialEq)]
pub struct Rules {
    null: Option<String>,
    spark: bool,
    /// Whether the file is JSON, which has its own `null` and only one way to write a number.
    json: bool,
    /// Whether text stays text if a number would lose its leading zero or a digit. This is off when
    /// the column's type is declared.
    keep_digits: bool,
    /// Whether the decimal mark is a comma. While this or `dates` is `None`, only text that means
    /// the same under both conventions is parsed.
    comma: Option<bool>,
    dates: Option<Dates>,
    clocks: Clocks,
}

impl ValueKind {
    /// Returns the narrowest kind that holds the values of both.
    pub fn join(self, other: Self) -> Self {
        match (self.min(other), self.max(other)) {
            (Self::Empty, wider)
            | (Self::Int | Self::Long, wider @ (Self::Long | Self::Identifier | Self::Double)) => {
                wider
            }
            (
                Self::Int | Self::Long | Self::Decimal(_),
                wider @ (Self::Decimal(_) | Self::Double),
            ) => wider,
            (Self::Date, Self::Timestamp) => Self::Timestamp,
            (narrower, wider) if narrower == wider => wider,
            _ => Self::Text,
        }
    }

    pub fn is_number(self) -> bool {
        (Self::Int..=Self::Double).contains(&self)
    }

    pub fn data_type(self) -> DataType {
        match self {
            Self::Int => DataType::Int32,
            Self::Long | Self::Identifier => DataType::Int64,
            Self::Decimal(digits) => DataType::Decimal128(digits, 0),
            Self::Double => DataType::Float64,
            Self::Date => DataType::Date32,
            Self::Timestamp => davy_tables::schema::timestamp(),
            Self::Boolean => DataType::Boolean,
            Self::Empty | Self::Text => DataType::Utf8View,
        }
    }
}

impl Rules {
    pub fn new(options: &ReadOptions, inferred: bool) -> Self {
        Self {
            null: options.null.clone(),
            spark: options.spark_rules,
            json: false,
            keep_digits: inferred && !options.spark_rules,
            comma: options.decimal_comma,
            dates: options.dates.clone(),
            clocks: options.clocks.clone(),
        }
    }

    pub fn for_json(self) -> Self {
        Self { json: true, ..self }
    }

    /// Fills in the conventions that are not set: a decimal comma and day-first dates if
    /// `european`, or else a decimal point and month-first dates.
    pub fn assuming(&self, european: bool) -> Self {
        let order = if european { Dates::DayFirst } else { Dates::MonthFirst };
        Self {
            comma: self.comma.or(Some(european)),
            dates: self.dates.clone().or(Some(order)),
            ..self.clone()
        }
    }

    /// Returns the error for text that is not a value of its column's type.
    pub fn misfit(&self, text: &str, column: &Field) -> Error {
        let shown: String = text.chars().take(40).collect();
        let option = if self.spark {
            "nullValue. Turning bad values into NULL is not supported"
        } else {
            "--null"
        };
        Error::query(format!(
            "{shown:?} in the column {} is not a valid {}; if it means NULL, say so with {option}",
            column.name(),
            davy_tables::schema::name(column.data_type())
        ))
    }

    /// Returns whether `text` means NULL in a column of any type.
    pub fn is_null(&self, text: &str) -> bool {
        text.is_empty() && !self.json || self.null.as_deref() == Some(text)
    }

    /// Returns whether `text` means NULL in a column that is not text, as `N/A` does.
    pub fn is_missing(&self, text: &str) -> bool {
        let usual =
            || text.trim().is_empty() || self.null.is_none() && MISSING.contains(&text.trim());
        self.is_null(text) || !self.spark && usual()
    }

    /// Returns the narrowest kind that holds `text`.
    pub fn kind(&self, text: &str) -> ValueKind {
        if self.is_missing(text) {
            return ValueKind::Empty;
        }
        match self.integer(text) {
            Some(number) if i32::try_from(number).is_ok() => ValueKind::Int,
            Some(_) if self.double(text).is_some() => ValueKind::Long,
            Some(_) => ValueKind::Identifier,
            None if self.spark
                && let Some(digits) = whole_digits(text) =>
            {
                ValueKind::Decimal(digits)
            }
            None if self.double(text).is_some() => ValueKind::Double,
            None if self.date(text).is_some() => ValueKind::Date,
            None if self.time(text).is_some() => ValueKind::Timestamp,
            None if self.boolean(text).is_some() => ValueKind::Boolean,
            None => ValueKind::Text,
        }
    }

    fn is_inferring(&self) -> bool {
        self.keep_digits
    }

    /// Returns the kind of a JSON string. It may be a date or a timestamp, but a number only if it
    /// is NaN or an infinity, which JSON cannot write otherwise.
    fn kind_of_string(&self, text: &str) -> ValueKind {
        match self.kind(text) {
            kind @ (ValueKind::Empty | ValueKind::Date | ValueKind::Timestamp) => kind,
            ValueKind::Double if is_not_finite(text.trim_start_matches('-')) => ValueKind::Double,
            _ => ValueKind::Text,
        }
    }

    /// Calls `parse` on the number, rewritten with a decimal point and no thousands separators.
    fn number<T>(&self, text: &str, parse: impl Fn(&str) -> Option<T>) -> Option<T> {
        match self.comma {
            _ if self.spark || self.json => parse(text),
            Some(false) => parse(text).or_else(|| parse(&plain(text, false)?)),
            _ if !text.contains(['.', ',']) => parse(text).or_else(|| parse(&plain(text, false)?)),
            Some(true) => parse(&plain(text, true)?),
            None => None,
        }
    }

    fn integer(&self, text: &str) -> Option<i64> {
        let text = self.trim(text);
        if self.keep_digits && looks_like_code(text) {
            return None;
        }
        // pandas writes 12.0 in a column of whole numbers that has gaps.
        let is_declared = !self.keep_digits && !self.spark;
        let whole = |text: &str| match text.split_once('.') {
            Some((whole, zeros)) if is_declared && zeros.bytes().all(|byte| byte == b'0') => {
                whole.parse().ok()
            }
            _ => text.parse().ok(),
        };
        text.parse().ok().or_else(|| self.number(text, whole))
    }

    fn double(&self, text: &str) -> Option<f64> {
        self.number(text.trim_ascii(), |text| self.plain_double(text))
    }

    fn float(&self, text: &str) -> Option<f32> {
        self.number(text.trim_ascii(), |text| {
            let (wide, narrow) = (self.plain_double(text)?, text.parse::<f32>().ok()?);
            (self.spark || wide.is_finite() == narrow.is_finite()).then_some(narrow)
        })
    }

    fn plain_double(&self, text: &str) -> Option<f64> {
        let (digits, value) = (text.trim_start_matches(['+', '-']), text.parse::<f64>().ok()?);
        if !digits.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
            return is_not_finite(digits).then_some(value);
        }
        let spoiled = self.keep_digits && (looks_like_code(text) || is_too_long(digits));
        (!spoiled && (value.is_finite() || self.spark)).then_some(value)
    }

    /// Parses a date, as days since 1970.
    fn date(&self, text: &str) -> Option<i32> {
        let text = self.trim(text);
        let date = match &self.dates {
            _ if self.spark => dates::iso_date(text),
            Some(Dates::Pattern(pattern)) => {
                dates::patterned_date(text, pattern).or_else(|| dates::iso_date(text))
            }
            _ => dates::iso_date(text).or_else(|| dates::date(text, self.day_first())),
        };
        date.map(Date32Type::from_naive_date)
    }

    /// Parses a timestamp, as microseconds since 1970.
    fn timestamp(&self, text: &str) -> Option<i64> {
        match self.time(text)? {
            Time::Instant(utc) => Some(utc.and_utc().timestamp_micros()),
            Time::Local(local) => self.clocks.instant(local.and_utc().timestamp_micros()),
        }
    }

    fn timestamp_ntz(&self, text: &str) -> Option<i64> {
        Some(self.time(text)?.reading().and_utc().timestamp_micros())
    }

    /// Parses a date and a time. Only Spark's rules accept digits finer than a microsecond.
    fn time(&self, text: &str) -> Option<Time> {
        let text = self.trim(text);
        let time = match &self.dates {
            _ if self.spark => dates::iso_time(text),
            Some(Dates::Pattern(pattern)) => {
                dates::patterned_time(text, pattern).or_else(|| dates::iso_time(text))
            }
            _ => dates::iso_time(text).or_else(|| dates::time(text, self.day_first())),
        }?;
        (self.spark || time.reading().and_utc().timestamp_subsec_nanos() % 1000 == 0)
            .then_some(time)
    }

    fn day_first(&self) -> Option<bool> {
        self.dates.as_ref().map(|order| *order == Dates::DayFirst)
    }

    fn boolean(&self, text: &str) -> Option<bool> {
        [("true", true), ("false", false)]
            .into_iter()
            .find(|(word, _)| self.trim(text).eq_ignore_ascii_case(word))
            .map(|(_, value)| value)
    }

    fn trim<'a>(&self, text: &'a str) -> &'a str {
        if self.spark { text } else { text.trim_ascii() }
    }
}
