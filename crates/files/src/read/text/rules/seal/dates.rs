//! Parses dates and times in their common written forms.

use arrow::compute::kernels::cast_utils::string_to_datetime;
use chrono::{DateTime, Month, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta, Utc};

use crate::read::text::rules::plain;

const LONGEST: usize = 64;
const CLOCKS: [&str; 4] = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f %p", "%I:%M %p"];

#[derive(Clone, Copy)]
pub enum Time {
    /// The text gave a zone or an offset, and this is the time in UTC.
    Instant(NaiveDateTime),
    Local(NaiveDateTime),
}

/// Whether a date has its day or its month first.
#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    /// Only dates in which that is clear are read.
    Open,
    DayFirst,
    MonthFirst,
    MonthFirstUnlessDotted,
}

impl Time {
    /// Returns the date and the time, without saying whether they are local or in UTC.
    pub fn reading(self) -> NaiveDateTime {
        let (Self::Instant(time) | Self::Local(time)) = self;
        time
    }
}

/// Parses `yyyy-mm-dd`.
pub fn iso_date(text: &str) -> Option<NaiveDate> {
    match text.as_bytes() {
        date @ [_, _, _, _, b'-', _, _, b'-', _, _] => NaiveDate::from_ymd_opt(
            number(&date[..4])? as i32,
            number(&date[5..7])?,
            number(&date[8..])?,
        ),
        _ => None,
    }
}

/// Parses an ISO 8601 date and time.
pub fn iso_time(text: &str) -> Option<Time> {
    iso_date(text.get(..10)?)?;
    // Arrow cannot parse an offset with seconds, which Spark writes for historical local mean
    // times.
    if let [_, .., sign @ (b'+' | b'-'), _, _, b':', _, _, b':', tens, ones] = text.as_bytes()[10..]
    {
        let seconds = number(&[tens, ones]).filter(|seconds| *seconds < 60)?;
        let ahead = TimeDelta::seconds(i64::from(seconds) * if sign == b'+' { 1 } else { -1 });
        let time = string_to_datetime(&Utc, &text[..text.len() - 3]).ok()?.naive_utc();
        return time.checked_sub_signed(ahead).map(Time::Instant);
    }
    let time =
        string_to_datetime(&Utc, text).or_else(|_| string_to_datetime(&Utc, &format!("{text}:00")));
    let is_local = text.bytes().skip(11).all(|byte| matches!(byte, b'0'..=b'9' | b':' | b'.'));
    time.ok().map(|time| time.naive_utc()).map(if is_local { Time::Local } else { Time::Instant })
}

/// Parses a date whose year has four digits.
pub fn date(text: &str, order: Order) -> Option<NaiveDate> {
    if text.len() > LONGEST {
        return None;
    }
    let mut parts = text.split(['/', '-', '.', ' ', ',']).filter(|part| !part.is_empty());
    let [Some(a), Some(b), Some(c), None] = std::array::from_fn(|_| parts.next()) else {
        return None;
    };
    let named = |name: &str| {
        let name = if name.eq_ignore_ascii_case("sept") { "sep" } else { name };
        name.parse::<Month>().ok().map(|month| month.number_from_month())
    };
    match (named(a), named(b)) {
        (Some(month), _) => return from_parts(c, month, b),
        (_, Some(month)) => return from_parts(c, month, a).or_else(|| from_parts(a, month, c)),
        _ => {}
    }
    let mark = ['/', '-', '.'].into_iter().find(|mark| text.split(*mark).eq([a, b, c]))?;
    let read = |year, month: &str, day| from_parts(year, short(month)?, day);
    match order {
        // 2024.1.3 is more often a version number than a date.
        _ if a.len() == 4 => read(a, b, c).filter(|_| mark != '.' || text.len() == 10),
        Order::MonthFirst => read(c, a, b),
        _ if mark == '.' || short(a) == short(b) => read(c, b, a),
        Order::DayFirst => read(c, b, a),
        Order::MonthFirstUnlessDotted => read(c, a, b),
        Order::Open => None,
    }
}

/// Parses a [`date`], with an optional time on the 12-hour or 24-hour clock and an optional zone.
pub fn time(text: &str, order: Order) -> Option<Time> {
    let Some(colon) = text.find(':') else {
        return Some(Time::Local(date(text, order)?.and_time(NaiveTime::MIN)));
    };
    let (day, time) = text.split_at(text[..colon].rfind([' ', 'T'])?);
    let (day, time) = (date(day, order)?, &time[1..]);
    match CLOCKS.iter().find_map(|clock| NaiveTime::parse_from_str(time, clock).ok()) {
        Some(time) => Some(Time::Local(day.and_time(time))),
        None => iso_time(&format!("{day} {time}")),
    }
}

/// Parses a date by `pattern`. Returns `None` if the pattern also reads a time, which would be
/// lost.
pub fn patterned_date(text: &str, pattern: &str) -> Option<NaiveDate> {
    let date = NaiveDate::parse_from_str(text, pattern).ok()?;
    NaiveDateTime::parse_from_str(text, pattern).is_err().then_some(date)
}

pub fn patterned_time(text: &str, pattern: &str) -> Option<Time> {
    let zoned =
        DateTime::parse_from_str(text, pattern).map(|instant| Time::Instant(instant.naive_utc()));
    let local = || NaiveDateTime::parse_from_str(text, pattern).ok();
    let midnight = || Some(patterned_date(text, pattern)?.and_time(NaiveTime::MIN));
    zoned.ok().or_else(|| local().or_else(midnight).map(Time::Local))
}

/// Builds a date whose year is from 1500 to 2500, or is 9999, which databases write for "never".
/// Other years are more often part of a code.
fn from_parts(year: &str, month: u32, day: &str) -> Option<NaiveDate> {
    let year = Some(year).filter(|year| year.len() == 4).and_then(|year| number(year.as_bytes()));
    let year = year.filter(|year| matches!(year, 1500..=2500 | 9999))?;
    NaiveDate::from_ymd_opt(year as i32, month, short(day)?)
}

fn short(digits: &str) -> Option<u32> {
    if digits.len() <= 2 { number(digits.as_bytes()) } else { None }
}

fn number(digits: &[u8]) -> Option<u32> {
    plain::number(digits)?.try_into().ok()
}
