//! Time zones, by the names that Java knows.

use std::sync::{Arc, LazyLock};

use chrono_tz::Tz;
use davy_error::{Error, Result};
use serde::{Deserialize, Serialize};

use super::zones::Zone;
use super::{HOUR, MINUTE, SECOND, time_of_day};
use crate::error;
use crate::scanner::Scanner;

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

/// The regions outside `Etc/` whose offset has always been zero.
const LIKE_UTC: [&str; 5] = ["GMT0", "Greenwich", "UCT", "Universal", "Zulu"];

/// A session's time zone, and the name by which it was chosen. The default is UTC.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct NamedZone {
    name: Arc<str>,
    zone: Zone,
}

impl NamedZone {
    pub fn new(name: &str) -> Result<Self> {
        Ok(Self { zone: Zone::named(name)?, name: name.into() })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn zone(&self) -> Zone {
        self.zone
    }

    pub fn is_default(&self) -> bool {
        self.name() == "UTC"
    }

    /// Returns the name in Java's normal form, such as `GMT+01:00` for `GMT+1`.
    pub fn id(&self) -> String {
        let name = long_name(&self.name);
        match (self.zone, split_offset(name)) {
            (Zone::Fixed(0), Some(("", _))) => "Z".to_owned(),
            (Zone::Fixed(0), Some((prefix, _))) => prefix.to_owned(),
            (Zone::Fixed(offset), Some((prefix, _))) => prefix.to_owned() + &write_offset(offset),
            _ => name.to_owned(),
        }
    }
}

impl Default for NamedZone {
    fn default() -> Self {
        static UTC: LazyLock<Arc<str>> = LazyLock::new(|| "UTC".into());
        Self { name: UTC.clone(), zone: Zone::UTC }
    }
}

impl TryFrom<String> for NamedZone {
    type Error = Error;

    fn try_from(name: String) -> Result<Self> {
        Self::new(&name)
    }
}

impl From<NamedZone> for String {
    fn from(zone: NamedZone) -> Self {
        zone.name().to_owned()
    }
}

impl Zone {
    pub fn find(name: &str) -> Option<Self> {
        let name = long_name(name);
        match split_offset(name) {
            Some((_, offset)) => parse_offset(offset).map(Self::Fixed),
            None if matches!(name, "Z" | "UT" | "UTC" | "GMT") => Some(Self::UTC),
            None => Self::region(name),
        }
    }

    /// Finds a zone of the IANA database by its name.
    pub fn region(name: &str) -> Option<Self> {
        let region = Self::Region(name.parse::<Tz>().ok()?);
        let is_fixed = name.starts_with("Etc/") || LIKE_UTC.contains(&name);
        Some(if is_fixed { Self::Fixed(region.offset(0)) } else { region })
    }

    pub fn named(name: &str) -> Result<Self> {
        Self::find(name).ok_or_else(|| {
            let remedy = "Give a region such as 'Europe/Paris', or an offset such as '+01:00'";
            let name = name.escape_debug().to_string();
            error::bad_call("INVALID_TIMEZONE", format!("There is no zone '{name:.100}'. {remedy}"))
        })
    }
}

/// Writes an offset as `+hh:mm`, with `:ss` if it has seconds.
pub fn write_offset(offset: i64) -> String {
    let (sign, size) = (if offset < 0 { '-' } else { '+' }, offset.abs());
    let minutes = format!("{sign}{:02}:{:02}", size / HOUR, size / MINUTE % 60);
    match size / SECOND % 60 {
        0 => minutes,
        seconds => format!("{minutes}:{seconds:02}"),
    }
}

fn long_name(name: &str) -> &str {
    SHORT_NAMES.iter().find(|(short, _)| *short == name).map_or(name, |pair| pair.1)
}

/// Splits a name such as `+1` or `GMT+1` into its prefix and its offset.
fn split_offset(name: &str) -> Option<(&str, &str)> {
    let parts = name.split_at(name.find(['+', '-'])?);
    matches!(parts.0, "" | "UT" | "UTC" | "GMT").then_some(parts)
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
    time_of_day(hours, minutes, seconds).filter(|&size| size <= 18 * HOUR).map(|size| sign * size)
}
