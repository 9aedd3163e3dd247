//! The letters of a pattern that stand for an offset or a zone's name.

use chrono_tz::OffsetName;
use davy_error::Result;

use crate::time::calendar::first_day;
use crate::time::regions::rule;
use crate::time::{HOUR, MINUTE, combine, zone_names};
use crate::{NamedZone, Zone, error};

/// The abbreviations that Java shares with the IANA database, their offsets in minutes, and Java's
/// full names. Java takes the names of other zones from locale data that Davy does not have.
const NAMES: &[(&str, i64, &str)] = &[
    ("AKST", -540, "Alaska Standard Time"),
    ("AKDT", -480, "Alaska Daylight Time"),
    ("PST", -480, "Pacific Standard Time"),
    ("PDT", -420, "Pacific Daylight Time"),
    ("MST", -420, "Mountain Standard Time"),
    ("MDT", -360, "Mountain Daylight Time"),
    ("CST", -360, "Central Standard Time"),
    ("CDT", -300, "Central Daylight Time"),
    ("EST", -300, "Eastern Standard Time"),
    ("EDT", -240, "Eastern Daylight Time"),
    ("GMT", 0, "Greenwich Mean Time"),
    ("BST", 60, "British Summer Time"),
    ("WET", 0, "Western European Standard Time"),
    ("WEST", 60, "Western European Summer Time"),
    ("CET", 60, "Central European Standard Time"),
    ("CEST", 120, "Central European Summer Time"),
    ("EET", 120, "Eastern European Standard Time"),
    ("EEST", 180, "Eastern European Summer Time"),
    ("IST", 330, "India Standard Time"),
    ("JST", 540, "Japan Standard Time"),
    ("AEST", 600, "Australian Eastern Standard Time"),
    ("AEDT", 660, "Australian Eastern Daylight Time"),
    ("NZST", 720, "New Zealand Standard Time"),
    ("NZDT", 780, "New Zealand Daylight Time"),
];

/// The regions that have those abbreviations, but other full names in Java.
#[rustfmt::skip]
const NAMED_OTHERWISE: [&str; 8] = [
    "America/Hermosillo", "America/Mazatlan", "America/Santa_Isabel", "Asia/Famagusta", "CET",
    "EET", "Mexico/BajaSur", "WET",
];

/// Java names a region's whole history by the rules that hold in about this year.
const NAMING_YEAR: i64 = 2025;

/// Returns the text that `count` repeats of a letter write for an offset of zero.
pub fn zero_offset(letter: char, count: usize) -> &'static str {
    match (letter, count) {
        ('O', _) | ('Z', 4) => "GMT",
        ('X', _) | ('Z', 5) => "Z",
        ('x', 1) => "+00",
        ('x', 3 | 5) => "+00:00",
        _ => "+0000",
    }
}

pub fn write_offset(letter: char, count: usize, offset: i64) -> String {
    let has_seconds = letter == 'O' || count >= 4;
    let offset = if has_seconds { offset } else { offset - offset % MINUTE };
    if offset == 0 {
        return zero_offset(letter, count).into();
    }
    let full = zone_names::write_offset(offset);
    let short = if offset % HOUR == 0 { &full[..3] } else { &full };
    match (letter, count) {
        ('O', 1) => format!("GMT{}", short.replace("+0", "+").replace("-0", "-")),
        ('O' | 'Z', 4) => format!("GMT{full}"),
        ('X' | 'x', 1) => short.replace(':', ""),
        ('X' | 'x', 3) | (_, 5) => full,
        _ => full.replace(':', ""),
    }
}

/// Returns a zone's name at an instant, such as `CEST`.
pub fn write_name(zone: &NamedZone, instant: i64, in_full: bool) -> Result<String> {
    let id = zone.id();
    let names = match (zone.zone(), id.trim_start_matches("Etc/")) {
        (_, "UTC") => Some(("UTC", "Coordinated Universal Time")),
        (_, "GMT") => Some(("GMT", "Greenwich Mean Time")),
        (Zone::Fixed(_), _) => (id == "Z" || id.contains(':')).then_some((&*id, &*id)),
        _ if NAMED_OTHERWISE.contains(&&*id) => None,
        (Zone::Region(region), _) => {
            let at = |instant| rule(region, instant);
            let (then, offset) = (at(instant.into()), zone.zone().offset(instant.into()));
            let seasons = [1, 7].map(|month| at(combine(first_day(NAMING_YEAR, month), 0)));
            let known = NAMES.iter().find(|(short, minutes, _)| {
                minutes * MINUTE == offset && then.abbreviation() == Some(short)
            });
            known.filter(|_| seasons.contains(&then)).map(|(short, _, full)| (*short, *full))
        }
    };
    let (short, full) = names.ok_or_else(|| {
        error::unsupported(format!(
            "The pattern letter z, unlike VV and XXX, for this time in {id}"
        ))
    })?;
    Ok(if in_full { full } else { short }.to_owned())
}
