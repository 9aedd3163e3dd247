//! Dates, timestamps and intervals. A date counts days from 1970, and a timestamp microseconds.

pub mod calendar;
pub mod intervals;
pub mod iso;
pub mod pattern;
mod regions;
mod zone_names;
mod zones;

pub use self::zone_names::NamedZone;
pub use self::zones::Zone;

pub const SECOND: i64 = 1_000_000;
pub const MINUTE: i64 = 60 * SECOND;
pub const HOUR: i64 = 60 * MINUTE;
pub const DAY: i64 = 24 * HOUR;

/// Splits a timestamp into its day and the microseconds since that day's midnight.
pub fn split(timestamp: i64) -> (i64, i64) {
    (timestamp.div_euclid(DAY), timestamp.rem_euclid(DAY))
}

/// Inverts [`split`]. The result may be too large for a timestamp.
pub fn combine(day: i64, micros: i64) -> i128 {
    i128::from(day) * i128::from(DAY) + i128::from(micros)
}

/// Returns the microseconds since midnight, or `None` if a field is out of range.
pub fn time_of_day(hour: i64, minute: i64, second: i64) -> Option<i64> {
    ((0..24).contains(&hour) && (0..60).contains(&minute) && (0..60).contains(&second))
        .then(|| hour * HOUR + minute * MINUTE + second * SECOND)
}

/// Converts the digits after a second's point to microseconds. Further digits are dropped.
fn fraction(digits: &str) -> i64 {
    let padded = digits.bytes().chain(std::iter::repeat(b'0')).take(6);
    padded.fold(0, |micros, digit| micros * 10 + i64::from(digit - b'0'))
}

/// Writes microseconds as a fraction of a second, with its point and without trailing zeros.
fn write_fraction(micros: i64) -> String {
    format!(".{micros:06}").trim_end_matches('0').trim_end_matches('.').into()
}
