//! Intervals written as amounts of units, such as `1 day -2 hours`.

use arrow::datatypes::{DurationMicrosecondType, IntervalYearMonthType};
use davy_error::{Result, invalid, unsupported};
use davy_functions::{Type, Unit};

use crate::Literal;

const SECOND: i128 = 1_000_000;

/// Returns the field that a unit counts towards, and its length in months or microseconds.
pub fn unit(word: &str) -> Option<(Unit, i128)> {
    let word = word.to_lowercase();
    Some(match word.strip_suffix('s').unwrap_or(&word) {
        "year" => (Unit::Year, 12),
        "month" => (Unit::Month, 1),
        "week" => (Unit::Day, 7 * 86_400 * SECOND),
        "day" => (Unit::Day, 86_400 * SECOND),
        "hour" => (Unit::Hour, 3_600 * SECOND),
        "minute" => (Unit::Minute, 60 * SECOND),
        "second" => (Unit::Second, SECOND),
        "millisecond" => (Unit::Second, 1_000),
        "microsecond" => (Unit::Second, 1),
        _ => return None,
    })
}

/// Parses amounts of units. The type spans the largest and the smallest unit that is used.
pub fn parse_interval(text: &str) -> Result<Literal> {
    let words = text.split_whitespace().skip_while(|word| word.eq_ignore_ascii_case("interval"));
    let words: Vec<_> = words.collect();
    let parts: Option<Vec<_>> = words.chunks(2).map(part).collect();
    let parts = parts.unwrap_or_default();
    let fields = parts.iter().map(|(field, _)| *field);
    let (Some(from), Some(to)) = (fields.clone().min(), fields.max()) else {
        invalid!(
            class = "INVALID_TYPED_LITERAL",
            "'{}' is not an interval such as '1 day 2 hours'.",
            text.trim()
        );
    };
    let total: i128 = parts.iter().map(|(_, amount)| amount).sum();
    let literal = if to <= Unit::Month {
        let of = Type::Months(from, to);
        total.try_into().map(|months| Literal::primitive::<IntervalYearMonthType>(months, of))
    } else if from >= Unit::Day {
        let of = Type::Duration(from, to);
        total.try_into().map(|micros| Literal::primitive::<DurationMicrosecondType>(micros, of))
    } else {
        unsupported!("an interval that mixes months with days; add the two parts separately");
    };
    let Ok(literal) = literal else {
        invalid!(class = "INTERVAL_ARITHMETIC_OVERFLOW", "'{text}' is too long.")
    };
    Ok(literal)
}

/// Parses one amount and its unit. Only seconds may have a fraction.
fn part(words: &[&str]) -> Option<(Unit, i128)> {
    let [amount, word] = words else { return None };
    let (field, length) = unit(word)?;
    let micros = match amount.split_once('.') {
        Some((whole, fraction)) if length == SECOND => {
            format!("{whole}{fraction:0<6.6}").parse::<i64>().ok()?.into()
        }
        _ => i128::from(amount.parse::<i64>().ok()?) * length,
    };
    Some((field, micros))
}
