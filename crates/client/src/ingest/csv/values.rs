//! What a field's text means.

use arrow::compute::kernels::cast_utils::string_to_datetime;
use arrow::datatypes::{DataType, Date32Type};
use chrono::{NaiveDate, Utc};

use super::CsvOptions;
use crate::types;

/// How people write "no value" in a column of numbers or dates.
const MISSING: &[&str] = &["", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", "\\N"];
/// A double holds any whole number of this many digits exactly.
const EXACT_DIGITS: usize = 15;

/// The narrowest type that holds a value, or all the values of a column.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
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

#[derive(Debug, Clone)]
pub struct Rules {
    null: Option<String>,
    spark: bool,
    /// Whether a number must not lose a leading zero or a digit. A declared type settles that.
    keep_digits: bool,
}

impl Kind {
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

    pub fn data_type(self) -> DataType {
        match self {
            Self::Int => DataType::Int32,
            Self::Long | Self::Identifier => DataType::Int64,
            Self::Decimal(digits) => DataType::Decimal128(digits, 0),
            Self::Double => DataType::Float64,
            Self::Date => DataType::Date32,
            Self::Timestamp => types::timestamp(),
            Self::Boolean => DataType::Boolean,
            Self::Empty | Self::Text => DataType::Utf8View,
        }
    }
}

impl Rules {
    pub fn new(options: &CsvOptions, inferred: bool) -> Self {
        Self {
            null: options.null.clone(),
            spark: options.spark_rules,
            keep_digits: inferred && !options.spark_rules,
        }
    }

    /// The option by which a user names the text that means NULL.
    pub fn null_option(&self) -> &str {
        if self.spark {
            "nullValue. Turning bad values into NULL is not supported"
        } else {
            "--null"
        }
    }

    /// NULL in a column of any type.
    pub fn is_null(&self, text: &str) -> bool {
        text.is_empty() || self.null.as_deref() == Some(text)
    }

    /// NULL in a column that is not text.
    pub fn is_missing(&self, text: &str) -> bool {
        self.is_null(text) || !self.spark && self.null.is_none() && MISSING.contains(&text.trim())
    }

    pub fn kind(&self, text: &str) -> Kind {
        if self.is_missing(text) {
            return Kind::Empty;
        }
        match self.integer(text) {
            Some(number) if i32::try_from(number).is_ok() => Kind::Int,
            Some(_) if self.double(text).is_some() => Kind::Long,
            Some(_) => Kind::Identifier,
            None if self.spark
                && let Some(digits) = whole_digits(text) =>
            {
                Kind::Decimal(digits)
            }
            None if self.double(text).is_some() => Kind::Double,
            None if self.date(text).is_some() => Kind::Date,
            None if self.timestamp(text).is_some() => Kind::Timestamp,
            None if self.boolean(text).is_some() => Kind::Boolean,
            None => Kind::Text,
        }
    }

    pub fn integer(&self, text: &str) -> Option<i64> {
        let text = self.trim(text);
        text.parse().ok().filter(|_| !(self.keep_digits && looks_like_code(text)))
    }

    pub fn double(&self, text: &str) -> Option<f64> {
        let text = text.trim_ascii();
        let digits = text.trim_start_matches(['+', '-']);
        let spelled = digits.starts_with(|c: char| c.is_ascii_digit() || c == '.')
            || matches!(digits, "NaN" | "Inf" | "inf" | "Infinity");
        let too_long =
            || digits.len() > EXACT_DIGITS && digits.bytes().all(|byte| byte.is_ascii_digit());
        text.parse()
            .ok()
            .filter(|_| spelled && !(self.keep_digits && (looks_like_code(text) || too_long())))
    }

    /// `yyyy-mm-dd`, as days since 1970.
    pub fn date(&self, text: &str) -> Option<i32> {
        let number = |digits: &[u8]| {
            digits
                .iter()
                .try_fold(0, |sum, digit| Some(sum * 10 + char::from(*digit).to_digit(10)?))
        };
        match self.trim(text).as_bytes() {
            date @ [_, _, _, _, b'-', _, _, b'-', _, _] => {
                let date = NaiveDate::from_ymd_opt(
                    number(&date[..4])? as i32,
                    number(&date[5..7])?,
                    number(&date[8..])?,
                );
                date.map(Date32Type::from_naive_date)
            }
            _ => None,
        }
    }

    /// ISO 8601, in UTC unless it says otherwise, as microseconds since 1970.
    pub fn timestamp(&self, text: &str) -> Option<i64> {
        let text = self.trim(text);
        self.date(text.get(..10)?)?;
        let instant = string_to_datetime(&Utc, text)
            .or_else(|_| string_to_datetime(&Utc, &format!("{text}:00")));
        Some(instant.ok()?.timestamp_micros())
    }

    pub fn boolean(&self, text: &str) -> Option<bool> {
        [("true", true), ("false", false)]
            .into_iter()
            .find(|(word, _)| self.trim(text).eq_ignore_ascii_case(word))
            .map(|(_, value)| value)
    }

    fn trim<'a>(&self, text: &'a str) -> &'a str {
        if self.spark { text } else { text.trim_ascii() }
    }
}

fn whole_digits(text: &str) -> Option<u8> {
    let digits = text.parse::<i128>().ok()?.unsigned_abs().checked_ilog10()? as u8 + 1;
    (digits <= davy_functions::MAX_DIGITS).then_some(digits)
}

/// `007` and `+4420` are a code and a telephone number, which a number type would spoil.
fn looks_like_code(text: &str) -> bool {
    match text.as_bytes() {
        [b'0', b'0'..=b'9', ..] => true,
        [b'+', digits @ ..] => digits.len() >= 7 && digits.iter().all(u8::is_ascii_digit),
        _ => false,
    }
}
