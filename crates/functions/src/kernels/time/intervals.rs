//! Functions that make intervals and take them apart.

use davy_error::Result;

use crate::rows::Kernels;
use crate::time::intervals::length;
use crate::time::{DAY, HOUR, MINUTE};
use crate::{Unit, error};

pub const KERNELS: Kernels = &[
    ("interval_part", |args| args.try_map(part)),
    ("interval_seconds", |args| args.map(|micros: i64| micros % MINUTE)),
    ("interval_sign", |args| args.map(|interval: i64| interval.signum() as f64)),
    ("make_ym_interval", |args| args.map(|(years, months): (i64, i64)| years * 12 + months)),
    ("make_dt_interval", |args| {
        args.map(|(days, hours, minutes, micros): (i128, i128, i128, i128)| {
            ((days * 24 + hours) * 60 + minutes) * length(Unit::Minute) + micros
        })
    }),
];

fn part((interval, unit): (i64, &str)) -> Result<i64> {
    Ok(match unit.to_ascii_lowercase().as_str() {
        "year" => interval / 12,
        "month" => interval % 12,
        "day" => interval / DAY,
        "hour" => interval % DAY / HOUR,
        "minute" => interval % HOUR / MINUTE,
        _ => {
            return Err(error::bad_call(
                "INVALID_EXTRACT_FIELD",
                format!("An interval has no {unit}"),
            ));
        }
    })
}
