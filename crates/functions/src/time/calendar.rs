//! The Gregorian calendar, extended to all years. Spark's dates reach further than chrono's.

pub const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
pub const WEEKDAYS: [&str; 7] =
    ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

const DAYS_IN_400_YEARS: i64 = 146_097;
/// The first of March of the year 0. In years that start in March, the leap day comes last.
const ORIGIN: i64 = -719_468;

/// A date as its year, month and day.
#[derive(Clone, Copy, PartialEq)]
pub struct Civil {
    pub year: i64,
    pub month: i64,
    pub day: i64,
}

impl Civil {
    pub fn from_date(date: i64) -> Self {
        let centuries = 4 * (date - ORIGIN) + 3;
        let years = centuries.rem_euclid(DAYS_IN_400_YEARS) | 3;
        let year = 100 * centuries.div_euclid(DAYS_IN_400_YEARS) + years / 1461;
        // From March on, every five months have 153 days.
        let months = 5 * (years % 1461 / 4) + 2;
        let (month, day) = (months / 153 + 3, months % 153 / 5 + 1);
        if month > 12 {
            Self { year: year + 1, month: month - 12, day }
        } else {
            Self { year, month, day }
        }
    }

    /// Returns the days since 1970, or `None` if there is no such date.
    #[inline]
    pub fn date(self) -> Option<i64> {
        let valid = self.year.abs() <= i32::MAX.into()
            && (1..=12).contains(&self.month)
            && self.day >= 1
            && (self.day <= 28 || self.day <= self.month_length());
        valid.then(|| first_day(self.year, self.month) + self.day - 1)
    }

    pub fn month_length(self) -> i64 {
        first_day(self.year, self.month + 1) - first_day(self.year, self.month)
    }

    pub fn quarter(self) -> i64 {
        (self.month + 2) / 3
    }

    pub fn month_name(self) -> &'static str {
        MONTHS[self.month as usize - 1]
    }

    /// Returns the months since the start of the year 0.
    pub fn months(self) -> i64 {
        self.year * 12 + self.month - 1
    }
}

/// Returns the date on which a month starts. A month outside 1 to 12 carries into the year.
#[inline]
pub fn first_day(year: i64, month: i64) -> i64 {
    let (year, month) = (year + (month - 3).div_euclid(12), (month - 3).rem_euclid(12));
    let leap_days = year.div_euclid(4) - year.div_euclid(100) + year.div_euclid(400);
    ORIGIN + 365 * year + leap_days + (153 * month + 2) / 5
}

/// Returns the day of the week, from 0 for Monday.
pub fn weekday(date: i64) -> i64 {
    (date + 3).rem_euclid(7)
}

/// Returns the day of the year, from 1.
pub fn day_of_year(date: i64) -> i64 {
    date - first_day(Civil::from_date(date).year, 1) + 1
}

/// Adds months to a date. If the new month is too short for the day, returns its last day.
pub fn plus_months(date: i64, months: i64) -> i64 {
    let Civil { year, month, day } = Civil::from_date(date);
    (first_day(year, month + months) + day).min(first_day(year, month + months + 1)) - 1
}

#[cfg(test)]
mod tests {
    use chrono::{Datelike, NaiveDate};

    use super::*;

    #[test]
    fn agrees_with_chrono() {
        for date in (-900_000..200_000).step_by(3) {
            let expected = NaiveDate::from_epoch_days(date).unwrap();
            let civil = Civil::from_date(date.into());
            let parts = (civil.year as i32, civil.month as u32, civil.day as u32);
            assert_eq!(parts, (expected.year(), expected.month(), expected.day()));
            assert_eq!(civil.date(), Some(date.into()));
        }
    }
}
