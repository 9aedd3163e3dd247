//! Dates and timestamps as casts read and write them.

use davy_error::Result;

use super::calendar::Civil;
use super::zone_names::write_offset;
use super::zones::Zone;
use super::{HOUR, MINUTE, SECOND, combine, fraction, time_of_day, write_fraction};
use crate::error;
use crate::scanner::Scanner;

pub fn write_date(date: i64) -> String {
    let Civil { year, month, day } = Civil::from_date(date);
    match year {
        0..=9999 => {
            // Writers call this for every date, so it avoids the padding of `format!`.
            let digit = |number: i64, place: i64| char::from(b'0' + (number / place % 10) as u8);
            let mut text = String::with_capacity(32);
            text.extend([1000, 100, 10, 1].map(|place| digit(year, place)));
            for part in [month, day] {
                text.extend(['-', digit(part, 10), digit(part, 1)]);
            }
            text
        }
        _ => format!("{year:+05}-{month:02}-{day:02}"),
    }
}

pub fn write_timestamp(timestamp: i64, zone: Zone) -> String {
    write_to_second(timestamp, zone, ' ') + &write_fraction(timestamp.rem_euclid(SECOND))
}

/// Writes a timestamp with its offset. ISO 8601 has no seconds in an offset, so a time whose offset
/// has some is written in UTC.
pub fn write_with_offset(timestamp: i64, zone: Zone) -> String {
    let offset = Some(zone.offset(timestamp.into())).filter(|offset| offset % MINUTE == 0);
    let offset = offset.unwrap_or(0);
    write_timestamp(timestamp, Zone::Fixed(offset)) + &write_offset(offset)
}

/// Writes the date, `between`, and the time without its fraction.
pub fn write_to_second(timestamp: i64, zone: Zone, between: char) -> String {
    let (date, time) = zone.split(timestamp);
    let (hour, minute, second) = (time / HOUR, time / MINUTE % 60, time / SECOND % 60);
    format!("{}{between}{hour:02}:{minute:02}:{second:02}", write_date(date))
}

/// Reads a date. Any text may follow a whole date and a space or a `T`.
pub fn parse_date(text: &str) -> Option<i64> {
    date(&mut Scanner::trimmed(text), 7).map(|(date, _)| date)
}

/// Reads a timestamp as an instant in `zone`, unless the text names another zone. If `zone` is
/// `None` it reads a local time, and a zone in the text must be valid but has no effect.
pub fn parse_timestamp(text: &str, zone: Option<Zone>) -> Result<Option<i128>> {
    let (mut text, zoned) = (Scanner::trimmed(text), zone.is_some());
    let mut bare_time = text;
    if zoned && (bare_time.eat("T") || text.rest.contains(':')) && time(&mut bare_time).is_some() {
        return Err(error::unsupported("Casting a time of day with no date to a timestamp"));
    }
    Ok(date(&mut text, 6).and_then(|(date, has_time)| {
        let (micros, named) = if has_time { time(&mut text)? } else { (0, None) };
        let local = combine(date, micros);
        Some(zone.map_or(local, |zone| named.unwrap_or(zone).instant(local)))
    }))
}

/// Reads `yyyy[-m[-d]]` to the end, or a whole date and the separator before its time.
fn date(text: &mut Scanner, year_digits: usize) -> Option<(i64, bool)> {
    let mut civil = Civil { year: text.sign() * text.number(4, year_digits)?, month: 1, day: 1 };
    for part in [&mut civil.month, &mut civil.day] {
        if !text.is_done() {
            text.expect("-")?;
            *part = text.number(1, 2)?;
        }
    }
    let has_time = text.eat(" ") || text.eat("T");
    Some((civil.date().filter(|_| has_time || text.is_done())?, has_time))
}

/// Reads `h[:m[:s[.fraction][zone]]]` to the end.
fn time(text: &mut Scanner) -> Option<(i64, Option<Zone>)> {
    let mut parts = [text.number(1, 2)?, 0, 0];
    for part in &mut parts[1..] {
        if !text.is_done() {
            text.expect(":")?;
            *part = text.number(1, 2)?;
        }
    }
    let micros = if text.eat(".") { fraction(text.digits()) } else { 0 };
    let zone = if text.is_done() { None } else { Some(Zone::find(text.rest.trim_ascii())?) };
    Some((time_of_day(parts[0], parts[1], parts[2])? + micros, zone))
}
