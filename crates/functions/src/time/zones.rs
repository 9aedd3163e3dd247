//! Time zones, by the names that Java knows.

use arrow::array::timezone::Tz;
use chrono::{DateTime, Offset, TimeZone};

use super::calendar::{Civil, first_day};
use super::{DAY, SECOND, split, time_of_day};
use crate::scanner::Scanner;
use crate::{Error, Result};

/// The last year for which the database lists changes of the clocks.
const LAST_YEAR: i64 = 2099;

#[rustfmt::skip]
const SHORT_NAMES: [(&str, &str); 28] = [
    ("ACT", "Australia/Darwin"), ("AET", "Australia/Sydney"),
    ("AGT", "America/Argentina/Buenos_Aires"), ("ART", "Africa/Cairo"),
    ("AST", "America/Anchorage"), ("BET", "America/Sao_Paulo"), ("BST", "Asia/Dhaka"),
    ("CAT", "Africa/Harare"), ("CNT", "America/St_Johns"), ("CST", "America/Chicago"),
    ("CTT", "Asia/Shanghai"), ("EAT", "Africa/Addis_Ababa"), ("ECT", "Europe/Paris"),
    ("EST", "-05:00"), ("HST", "-10:00"), ("IET", "America/Indiana/Indianapolis"),
    ("IST", "Asia/Kolkata"), ("JST", "Asia/Tokyo"), ("MIT", "Pacific/Apia"), ("MST", "-07:00"),
    ("NET", "Asia/Yerevan"), ("NST", "Pacific/Auckland"), ("PLT", "Asia/Karachi"),
    ("PNT", "America/Phoenix"), ("PRT", "America/Puerto_Rico"), ("PST", "America/Los_Angeles"),
    ("SST", "Pacific/Guadalcanal"), ("VST", "Asia/Ho_Chi_Minh"),
];

#[derive(Clone, Copy)]
pub enum Zone {
    /// Microseconds ahead of UTC.
    Fixed(i64),
    Region(Tz),
}

impl Zone {
    pub const UTC: Self = Self::Fixed(0);

    pub fn find(name: &str) -> Option<Self> {
        let name = SHORT_NAMES.iter().find(|(short, _)| *short == name).map_or(name, |pair| pair.1);
        let bare = ["UTC", "GMT", "UT"].iter().find_map(|prefix| name.strip_prefix(prefix));
        match bare.unwrap_or(name) {
            _ if name == "Z" || bare == Some("") => Some(Self::UTC),
            offset if offset.starts_with(['+', '-']) => parse_offset(offset).map(Self::Fixed),
            _ => name.parse().ok().map(Self::Region),
        }
    }

    pub fn named(name: &str) -> Result<Self> {
        Self::find(name).ok_or_else(|| {
            let remedy = "Give a region such as 'Europe/Paris', or an offset such as '+01:00'";
            Error::call("INVALID_TIMEZONE", format!("There is no zone '{name:.100}'. {remedy}"))
        })
    }

    /// What the zone's clocks show at an instant.
    pub fn local(self, instant: i128) -> i128 {
        instant + self.offset(instant)
    }

    /// When the zone's clocks show a time. One that they repeat or skip takes the earlier offset.
    pub fn instant(self, local: i128) -> i128 {
        let [before, after] = [-DAY, DAY].map(|step| self.offset(local + i128::from(step)));
        let holds = |offset| self.offset(local - offset) == offset;
        local - if before == after || holds(before) || !holds(after) { before } else { after }
    }

    fn offset(self, instant: i128) -> i128 {
        let region = match self {
            Self::Fixed(offset) => return offset.into(),
            Self::Region(region) => region,
        };
        let (date, micros) = split(instant.clamp(i64::MIN.into(), i64::MAX.into()) as i64);
        let listed = DateTime::from_timestamp_micros(listed_date(date) * DAY + micros);
        let offset = region.offset_from_utc_datetime(&listed.unwrap_or_default().naive_utc());
        (i64::from(offset.fix().local_minus_utc()) * SECOND).into()
    }
}

/// A date within the database on which the same rules hold. Its last rules go on for ever, so a
/// later year is like a listed one that has the same length and starts on the same weekday.
fn listed_date(date: i64) -> i64 {
    let year = Civil::of(date).year;
    if year <= LAST_YEAR {
        return date.max(first_day(1, 1));
    }
    let shape = |year| (first_day(year, 1).rem_euclid(7), first_day(year, 3).rem_euclid(7));
    let twin = (LAST_YEAR - 28..=LAST_YEAR).rfind(|&twin| shape(twin) == shape(year));
    date - first_day(year, 1) + first_day(twin.unwrap_or(LAST_YEAR), 1)
}

/// Reads `+h`, `+hh`, `+hhmm`, `+hhmmss`, `+h:m`, `+hh:mm` or `+hh:mm:ss`.
fn parse_offset(text: &str) -> Option<i64> {
    let mut text = Scanner::new(text);
    let (sign, hours) = (text.sign(), text.number(1, 2)?);
    let (minutes, seconds) = if text.eat(":") {
        (text.number(1, 2)?, if text.eat(":") { text.number(2, 2)? } else { 0 })
    } else {
        (text.number(2, 2).unwrap_or(0), text.number(2, 2).unwrap_or(0))
    };
    offset(sign, hours, minutes, seconds).filter(|_| text.is_done())
}

pub fn offset(sign: i64, hours: i64, minutes: i64, seconds: i64) -> Option<i64> {
    time_of_day(hours, minutes, seconds)
        .filter(|&size| size <= 18 * super::HOUR)
        .map(|size| sign * size)
}
