//! Intervals written as amounts of units, such as `1 day -2 hours`.

use davy_functions::Unit;

const SECOND: i128 = 1_000_000;

/// The field that a unit counts towards, and its length in months or microseconds.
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
