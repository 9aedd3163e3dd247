//! Moves old dates and times from Java's first calendar to the Gregorian one, keeping the day and the
//! hour that they are called.
//!
//! That calendar is Julian before 1582-10-15, and its time zones have their present standard offset
//! before 1900. ORC has it, and so has Parquet from Spark 2 or in Spark's legacy mode.

use davy_functions::Zone;
use davy_functions::scalar::{Civil, DAY};

/// 1582-10-15, the first Gregorian day.
pub const REFORM: i64 = -141_427;
/// 1900-01-01 in UTC. From then on, both kinds of zone agree.
pub const ZONES_AGREE: i64 = -25_567 * DAY;
/// The Julian first of March of the year 0. In years that start in March, the leap day comes last.
const JULIAN_ORIGIN: i64 = -719_470;

/// A Julian leap day that the Gregorian calendar lacks becomes the first of March, as in Spark.
pub fn date(date: i64) -> i64 {
    if date >= REFORM {
        return date;
    }
    let quarters = 4 * (date - JULIAN_ORIGIN) + 3;
    // From March on, every five months have 153 days.
    let months = 5 * (quarters.rem_euclid(1461) / 4) + 2;
    let (year, month, day) = (quarters.div_euclid(1461), months / 153 + 3, months % 153 / 5);
    let (year, month) = if month > 12 { (year + 1, month - 12) } else { (year, month) };
    Civil { year, month, day: 1 }.date().map_or(date, |first| first + day)
}

/// Returns the Gregorian reading of the clocks of `zone`, at an instant of the old calendar.
pub fn local_time(instant: i64, zone: Zone) -> i128 {
    if instant >= ZONES_AGREE {
        return zone.local(instant.into());
    }
    // Summer time is ahead of standard time, and one of these days in 2025 has none.
    let standard = [20_089, 20_270].map(|day| zone.offset(i128::from(day * DAY))).into_iter().min();
    let (local, day) = (i128::from(instant) + i128::from(standard.unwrap_or(0)), i128::from(DAY));
    i128::from(date(local.div_euclid(day) as i64)) * day + local.rem_euclid(day)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_julian_date_keeps_its_name() {
        let gregorian = |year, month, day| Civil { year, month, day }.date().unwrap();
        assert_eq!(date(-719_164), gregorian(1, 1, 1));
        assert_eq!(date(-171_595), gregorian(1500, 3, 1));
        assert_eq!(date(-171_596), gregorian(1500, 3, 1), "the leap day");
        assert_eq!(date(REFORM - 1), gregorian(1582, 10, 4));
        assert_eq!(date(REFORM), gregorian(1582, 10, 15));
    }
}
