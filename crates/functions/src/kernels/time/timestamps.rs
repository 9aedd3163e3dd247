//! Functions of timestamps, in the local time of the call's zone.

use arrow::array::ArrayRef;
use davy_error::Result;

use super::dates::{make_date, truncate};
use crate::numbers::{Rounding, fit, overflow, scale};
use crate::rows::{Args, Kernels, Memo};
use crate::time::Zone;
use crate::time::calendar::{Civil, plus_months};
use crate::time::{DAY, HOUR, MINUTE, SECOND, combine, time_of_day};
use crate::value::Value;
use crate::{Type, error};

pub const KERNELS: Kernels = &[
    ("hour", |args| map_time_of_day(args, |micros| micros / HOUR)),
    ("minute", |args| map_time_of_day(args, |micros| micros % HOUR / MINUTE)),
    ("second", |args| map_time_of_day(args, |micros| micros % MINUTE / SECOND)),
    ("seconds", |args| map_time_of_day(args, |micros| micros % MINUTE)),
    ("count_of", |args| args.map(|(time, unit): (i64, i64)| time.checked_div_euclid(unit))),
    ("from_count", |args| args.map(|(count, unit): (i64, i64)| count as i128 * unit as i128)),
    ("timestamp_seconds", timestamp_seconds),
    ("date_trunc", date_trunc),
    ("plus_interval", plus_interval),
    ("timestamp_difference", |args| {
        let zone = args.zone();
        args.map(|(end, start): (i128, i128)| zone.local(end) - zone.local(start))
    }),
    ("timestampadd", timestampadd),
    ("timestampdiff", timestampdiff),
    ("months_between", |args| args.map(|input| months_between(input, args.zone()))),
    ("make_timestamp", |args| {
        args.try_map(|parts| Ok(args.zone().instant(make_timestamp(parts)?)))
    }),
    ("from_utc_timestamp", |args| in_zone(args, Zone::local)),
    ("to_utc_timestamp", |args| in_zone(args, Zone::instant)),
    ("time_windows", time_windows),
];

enum UnitLength {
    Months(i64),
    Days(i64),
    Micros(i64),
}

impl UnitLength {
    fn named(unit: &str) -> Result<Self> {
        Ok(match unit.to_uppercase().as_str() {
            "YEAR" => Self::Months(12),
            "QUARTER" => Self::Months(3),
            "MONTH" => Self::Months(1),
            "WEEK" => Self::Days(7),
            "DAY" | "DAYOFYEAR" => Self::Days(1),
            other => Self::Micros(clock_unit(other).ok_or_else(|| {
                let message = format!("'{unit:.100}' is not a unit of time");
                error::bad_call("INVALID_PARAMETER_VALUE.DATETIME_UNIT", message)
            })?),
        })
    }
}

fn clock_unit(name: &str) -> Option<i64> {
    Some(match name {
        "DAY" | "DD" => DAY,
        "HOUR" => HOUR,
        "MINUTE" => MINUTE,
        "SECOND" => SECOND,
        "MILLISECOND" => 1000,
        "MICROSECOND" => 1,
        _ => return None,
    })
}

fn map_time_of_day(args: &Args, field: impl Fn(i64) -> i64) -> Result<ArrayRef> {
    match args.zone() {
        Zone::UTC => args.map(|time: i64| field(time.rem_euclid(DAY))),
        zone => args.map(|time: i64| field(zone.split(time).1)),
    }
}

fn timestamp_seconds(args: &Args) -> Result<ArrayRef> {
    if !args.arg_type(0).is_numeric() && *args.arg_type(0) != Type::Void {
        let message = format!("timestamp_seconds takes a number, not {}", args.arg_type(0));
        return Err(error::bad_call("DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE", message));
    }
    let shift = 6 - i32::from(scale(args.arg_type(0)));
    args.try_map(|seconds: Value| match seconds {
        Value::Whole(digits) => {
            let [low, high] =
                [Rounding::Floor, Rounding::Ceiling].map(|r| r.quotient(digits, shift, 1));
            if low != high {
                let message = "A timestamp holds no fraction of a microsecond. Round the seconds";
                return Err(error::bad_value("ROUNDING_NECESSARY", message));
            }
            low.map(Some).ok_or_else(|| overflow(args.returns()))
        }
        other => {
            let seconds = other.as_real().filter(|seconds| seconds.is_finite());
            Ok(seconds.map(|seconds| i128::from((seconds * SECOND as f64) as i64)))
        }
    })
}

/// Truncates timestamps to a unit. If the local time of the result occurs twice, the one with the
/// timestamp's own offset is chosen.
fn date_trunc(args: &Args) -> Result<ArrayRef> {
    let (mut units, zone) = (Memo::new(), args.zone());
    args.try_map(|(unit, time): (&str, i64)| {
        let unit = units.get(unit, |unit| Ok(unit.to_uppercase()))?;
        let offset = zone.offset(time.into());
        let (date, micros) = Zone::Fixed(offset).split(time);
        Ok(match clock_unit(unit) {
            Some(length) => {
                let start = combine(date, micros - micros % length);
                Some(zone.instant_at(start, offset).unwrap_or_else(|| zone.instant(start)))
            }
            None => truncate(date, unit).map(|date| {
                zone.instant_at(combine(date, 0), offset).unwrap_or_else(|| zone.start_of_day(date))
            }),
        })
    })
}

fn plus_interval(args: &Args) -> Result<ArrayRef> {
    let zone = args.zone();
    match (args.arg_type(0), args.arg_type(1)) {
        (Type::Date, Type::Months(..)) => args.map(|(date, months)| plus_months(date, months)),
        (Type::Date, _) => Err(error::mistyped()),
        (_, Type::Months(..)) => args.map(|(time, months)| zone.plus(time, months, 0)),
        _ => args.map(|(time, micros)| zone.plus_duration(time, micros)),
    }
}

fn timestampadd(args: &Args) -> Result<ArrayRef> {
    let (mut steps, zone) = (Memo::new(), args.zone());
    let small = |count| i32::try_from(count).map(i64::from).map_err(|_| overflow(args.returns()));
    args.try_map(|(unit, count, time): (&str, i64, i64)| {
        match *steps.get(unit, UnitLength::named)? {
            UnitLength::Micros(length) => {
                Ok(i128::from(time) + i128::from(count) * i128::from(length))
            }
            UnitLength::Days(length) => Ok(zone.plus(time, 0, small(count)? * length)),
            UnitLength::Months(length) => Ok(zone.plus(time, small(count)? * length, 0)),
        }
    })
}

/// Counts the whole units between two timestamps. It compares local times, so an hour that the zone
/// skips counts too.
fn timestampdiff(args: &Args) -> Result<ArrayRef> {
    let (mut steps, zone) = (Memo::new(), args.zone());
    args.try_map(|(unit, start, end): (&str, i64, i64)| {
        let micros = || zone.local(end.into()) - zone.local(start.into());
        Ok(match *steps.get(unit, UnitLength::named)? {
            UnitLength::Micros(length) => micros() / i128::from(length),
            UnitLength::Days(length) => micros() / i128::from(length * DAY),
            UnitLength::Months(length) => {
                (whole_months(zone.split(start), zone.split(end)) / length).into()
            }
        })
    })
}

fn whole_months((start_date, start_time): (i64, i64), (mut end_date, end_time): (i64, i64)) -> i64 {
    // The last day counts only if it is whole.
    if end_date > start_date && end_time < start_time {
        end_date -= 1;
    } else if end_date < start_date && end_time > start_time {
        end_date += 1;
    }
    let place = |date| Civil::from_date(date).months() * 32 + Civil::from_date(date).day;
    (place(end_date) - place(start_date)) / 32
}

/// Returns the months from `start` to `end`. A fraction of a month is counted in months of 31 days.
fn months_between((end, start, round): (i64, i64, bool), zone: Zone) -> f64 {
    let [(end, end_time), (start, start_time)] = [end, start].map(|time| {
        let (date, _) = zone.split(time);
        (Civil::from_date(date), (i128::from(time) - zone.start_of_day(date)) as i64 / SECOND)
    });
    let months = (end.months() - start.months()) as f64;
    if end.day == start.day || [end, start].iter().all(|date| date.day == date.month_length()) {
        return months;
    }
    let seconds = (end.day - start.day) * (DAY / SECOND) + end_time - start_time;
    let exact = months + seconds as f64 / (31 * DAY / SECOND) as f64;
    if round { (exact * 1e8 + 0.5).floor() / 1e8 } else { exact }
}

fn make_timestamp(parts: (i64, i64, i64, i64, i64, i128)) -> Result<i128> {
    let (year, month, day, hour, minute, micros) = parts;
    // A second of exactly 60, a leap second, means the start of the next minute.
    let start = time_of_day(hour, minute, 0).filter(|_| (0..=MINUTE.into()).contains(&micros));
    let start = start.ok_or_else(|| {
        error::bad_value(
            "DATETIME_FIELD_OUT_OF_BOUNDS",
            "The hour, minute or second is out of range",
        )
    })?;
    Ok(combine(make_date(year, month, day)?, start) + micros)
}

fn in_zone(args: &Args, convert: fn(Zone, i128) -> i128) -> Result<ArrayRef> {
    let mut zones = Memo::new();
    args.try_map(|(time, zone): (i128, &str)| Ok(convert(*zones.get(zone, Zone::named)?, time)))
}

/// Returns the windows that contain each time, from the latest to the earliest.
fn time_windows(args: &Args) -> Result<ArrayRef> {
    args.try_map(|(time, width, slide, offset): (i128, i128, i128, i128)| {
        if width <= 0 || slide <= 0 {
            let message = "A window's duration and slide must be positive";
            return Err(error::bad_call("DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE", message));
        }
        args.reserve((width / slide) as usize, 3 * size_of::<Value>())?;
        let bound = |time| fit(time, &Type::Timestamp).map(Value::Whole);
        let latest = time - (time - offset).rem_euclid(slide);
        let starts = (0..).map(|n| latest - n * slide).take_while(|start| time < start + width);
        starts
            .map(|start| Ok(Value::List(vec![bound(start)?, bound(start + width)?])))
            .collect::<Result<Vec<_>>>()
    })
}
