//! Functions of dates.

use davy_error::Result;

use crate::error;
use crate::rows::Kernels;
use crate::time::calendar::{Civil, WEEKDAYS, day_of_year, first_day, plus_months, weekday};
use crate::time::combine;

pub const KERNELS: Kernels = &[
    ("year", |args| args.map(|date| Civil::from_date(date).year)),
    ("quarter", |args| args.map(|date| Civil::from_date(date).quarter())),
    ("month", |args| args.map(|date| Civil::from_date(date).month)),
    ("monthname", |args| args.map(|date| &Civil::from_date(date).month_name()[..3])),
    ("day", |args| args.map(|date| Civil::from_date(date).day)),
    ("dayofyear", |args| args.map(day_of_year)),
    ("weekday", |args| args.map(weekday)),
    ("dayofweek", |args| args.map(|date: i64| weekday(date + 1) + 1)),
    ("dayname", |args| args.map(|date| &WEEKDAYS[weekday(date) as usize][..3])),
    ("weekofyear", |args| args.map(|date| (day_of_year(thursday(date)) + 6) / 7)),
    ("yearofweek", |args| args.map(|date| Civil::from_date(thursday(date)).year)),
    ("date_add", |args| args.map(|(date, days): (i64, i64)| date + days)),
    ("date_sub", |args| args.map(|(date, days): (i64, i64)| date - days)),
    ("add_months", |args| args.map(|(date, months)| plus_months(date, months))),
    ("date_difference", |args| args.map(|(end, start): (i64, i64)| combine(end - start, 0))),
    ("last_day", |args| args.map(last_day)),
    ("next_day", |args| args.try_map(next_day)),
    ("trunc", |args| args.map(|(date, unit): (i64, &str)| truncate(date, &unit.to_uppercase()))),
    ("make_date", |args| args.try_map(|(year, month, day)| make_date(year, month, day))),
];

/// Returns the first day of the year, quarter, month or week that holds `date`. `unit` is in upper
/// case, and an unknown one gives `None`.
pub fn truncate(date: i64, unit: &str) -> Option<i64> {
    let civil = Civil::from_date(date);
    Some(match unit {
        "YEAR" | "YYYY" | "YY" => first_day(civil.year, 1),
        "QUARTER" => first_day(civil.year, civil.quarter() * 3 - 2),
        "MONTH" | "MON" | "MM" => date - civil.day + 1,
        "WEEK" => date - weekday(date),
        _ => return None,
    })
}

pub fn make_date(year: i64, month: i64, day: i64) -> Result<i64> {
    Civil { year, month, day }.date().ok_or_else(|| {
        let message = format!("There is no day {day} of month {month} in the year {year}");
        error::bad_value("DATETIME_FIELD_OUT_OF_BOUNDS", message)
    })
}

/// Returns the Thursday of the date's week. An ISO week belongs to the year of its Thursday.
fn thursday(date: i64) -> i64 {
    date - weekday(date) + 3
}

fn last_day(date: i64) -> i64 {
    let civil = Civil::from_date(date);
    date - civil.day + civil.month_length()
}

fn next_day((date, name): (i64, &str)) -> Result<i64> {
    let is_named =
        |day: &&str| [&day[..2], &day[..3], day].iter().any(|d| d.eq_ignore_ascii_case(name));
    let wanted = WEEKDAYS.iter().position(is_named).ok_or_else(|| {
        error::bad_value("ILLEGAL_DAY_OF_WEEK", format!("'{name:.100}' is not a day of the week"))
    })?;
    Ok(date + 1 + (wanted as i64 - weekday(date + 1)).rem_euclid(7))
}
