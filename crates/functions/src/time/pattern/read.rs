//! Reads a timestamp by a pattern: strictly, but in any letter case.

use davy_error::Result;

use super::zones::zero_offset;
use super::{Pattern, PatternPart};
use crate::scanner::Scanner;
use crate::time::calendar::{Civil, MONTHS, first_day};
use crate::time::zone_names::offset;
use crate::time::{combine, fraction, time_of_day};
use crate::{Zone, error};

/// The fields that have been read so far.
#[derive(Clone, Copy, Default)]
struct Fields<'a> {
    /// 0 for BC, and 1 for AD.
    era: Option<i64>,
    year: Option<i64>,
    month: Option<i64>,
    day: Option<i64>,
    day_of_year: Option<i64>,
    /// 0 for AM, and 1 for PM.
    half: Option<i64>,
    hour_of_half: Option<i64>,
    hour: Option<i64>,
    minute: Option<i64>,
    second: Option<i64>,
    micros: Option<i64>,
    offset: Option<i64>,
    zone: Option<Zone>,
    /// A word that stands where the name of a zone should, and is not known to be one.
    unknown_zone: Option<&'a str>,
}

impl Pattern {
    /// Returns the local time in `text`, and its zone if the text names one. Returns `None` if the
    /// text does not match.
    pub fn read(&self, text: &str) -> Result<Option<(i128, Option<Zone>)>> {
        let (mut text, mut fields) = (Scanner::new(text), Fields::default());
        if fields.read(&self.parts, &mut text).is_none() || !text.is_done() {
            return Ok(None);
        }
        if let Some(name) = fields.unknown_zone {
            return Err(error::unsupported(format!("Reading the zone name '{name:.100}'")));
        }
        let zone = fields.offset.map(Zone::Fixed).or(fields.zone);
        Ok(fields.date().zip(fields.time()).map(|(date, time)| (combine(date, time), zone)))
    }
}

impl<'a> Fields<'a> {
    fn read(&mut self, parts: &[PatternPart], text: &mut Scanner<'a>) -> Option<()> {
        for (place, part) in parts.iter().enumerate() {
            match part {
                PatternPart::Literal(literal) => text.eat_any_case(literal).then_some(())?,
                PatternPart::Optional(parts) => {
                    let (mut fields, mut rest) = (*self, *text);
                    if fields.read(parts, &mut rest).is_some() {
                        (*self, *text) = (fields, rest);
                    }
                }
                PatternPart::Field('V' | 'z', _) => self.read_zone(part, text)?,
                PatternPart::Field(letter, count) => {
                    let reserved = parts[place + 1..].iter().map_while(fixed_width).sum();
                    self.read_field(*letter, *count, reserved, text)?;
                }
            }
        }
        Some(())
    }

    /// Reads one field. A number of no fixed width leaves `reserved` digits for the fields that
    /// directly follow.
    fn read_field(
        &mut self,
        letter: char,
        count: usize,
        reserved: usize,
        text: &mut Scanner,
    ) -> Option<()> {
        let free = { *text }.digits().len().saturating_sub(reserved).max(count);
        let most = fixed_width(&PatternPart::Field(letter, count)).unwrap_or(free);
        let mut number = |low, high| text.number(count, most).filter(|n| (low..=high).contains(n));
        let (field, value) = match (letter, count) {
            ('y', 2) => (&mut self.year, 2000 + number(0, 99)?),
            ('y', _) => (&mut self.year, year(text, count, reserved)?),
            ('G', 4) => (&mut self.era, choice(text, ["Before Christ", "Anno Domini"])?),
            ('G', _) => (&mut self.era, choice(text, ["BC", "AD"])?),
            ('M' | 'L', 4) => (&mut self.month, 1 + choice(text, MONTHS)?),
            ('M' | 'L', 3) => (&mut self.month, 1 + choice(text, MONTHS.map(|name| &name[..3]))?),
            ('M' | 'L', _) => (&mut self.month, number(1, 12)?),
            ('d', _) => (&mut self.day, number(1, 31)?),
            ('D', _) => (&mut self.day_of_year, number(1, 366)?),
            ('a', _) => (&mut self.half, choice(text, ["AM", "PM"])?),
            ('h', _) => (&mut self.hour_of_half, number(1, 12)? % 12),
            ('K', _) => (&mut self.hour_of_half, number(0, 11)?),
            ('k', _) => (&mut self.hour, number(1, 24)? % 24),
            ('H', _) => (&mut self.hour, number(0, 23)?),
            ('m', _) => (&mut self.minute, number(0, 59)?),
            ('s', _) => (&mut self.second, number(0, 59)?),
            ('S', _) => {
                let start = text.rest;
                text.number(1, count)?;
                (&mut self.micros, fraction(&start[..start.len() - text.rest.len()]))
            }
            _ => (&mut self.offset, read_offset(text, letter, count)?),
        };
        (*field.get_or_insert(value) == value).then_some(())
    }

    fn read_zone(&mut self, part: &PatternPart, text: &mut Scanner<'a>) -> Option<()> {
        let by_name = matches!(part, PatternPart::Field('z', _));
        let word = text.take_while(|c| c.is_ascii_alphanumeric() || "/_+-:".contains(c));
        let abbreviated = word.len() > 1 && word.bytes().all(|byte| byte.is_ascii_alphabetic());
        self.zone = match word {
            "PST" | "PDT" if by_name => Zone::find("America/Los_Angeles"),
            "CST" | "CDT" if by_name => Zone::find("America/Chicago"),
            "EST" | "EDT" if by_name => Zone::find("America/New_York"),
            _ if abbreviated && word != "UTC" && word != "GMT" => {
                self.unknown_zone = Some(word);
                return Some(());
            }
            _ => Zone::find(word),
        };
        self.zone.map(drop)
    }

    fn date(&self) -> Option<i64> {
        let year = match (self.era, self.year) {
            (Some(_), Some(..=0)) => return None,
            (Some(0), Some(year)) => 1 - year,
            (_, year) => year.unwrap_or(1970),
        };
        let Some(day_of_year) = self.day_of_year else {
            return Civil { year, month: self.month.unwrap_or(1), day: self.day.unwrap_or(1) }
                .date();
        };
        let civil = Civil::from_date(first_day(year, 1) + day_of_year - 1);
        let agrees = civil.year == year && is(self.month, civil.month) && is(self.day, civil.day);
        civil.date().filter(|_| agrees)
    }

    fn time(&self) -> Option<i64> {
        let hour =
            self.hour.unwrap_or(12 * self.half.unwrap_or(0) + self.hour_of_half.unwrap_or(0));
        let agrees = is(self.half, hour / 12) && is(self.hour_of_half, hour % 12);
        let time = time_of_day(hour, self.minute.unwrap_or(0), self.second.unwrap_or(0))?;
        agrees.then(|| time + self.micros.unwrap_or(0))
    }
}

fn is(field: Option<i64>, value: i64) -> bool {
    field.is_none_or(|field| field == value)
}

fn fixed_width(part: &PatternPart) -> Option<usize> {
    match *part {
        PatternPart::Field('y' | 'M' | 'L' | 'd' | 'H' | 'h' | 'K' | 'k' | 'm' | 's', 2) => Some(2),
        PatternPart::Field('D', 3) => Some(3),
        PatternPart::Field('S', 1) => Some(1),
        _ => None,
    }
}

/// Consumes whichever of `names` comes next, and returns its index.
fn choice<const N: usize>(text: &mut Scanner, names: [&str; N]) -> Option<i64> {
    names.iter().position(|name| text.eat_any_case(name)).map(|place| place as i64)
}

/// Reads a year. With four or more letters in the pattern, it must have a plus sign exactly if it
/// has more digits than there are letters.
fn year(text: &mut Scanner, count: usize, reserved: usize) -> Option<i64> {
    let (plus, sign) = (text.peek() == Some('+'), text.sign());
    let digits = { *text }.digits().len().saturating_sub(reserved).max(count);
    let year = text.number(digits, digits).filter(|&year| year < 1_000_000_000)?;
    let signed_well = if sign < 0 { year > 0 } else { plus == (count >= 4 && digits > count) };
    signed_well.then_some(sign * year)
}

fn read_offset(text: &mut Scanner, letter: char, count: usize) -> Option<i64> {
    let zero = zero_offset(letter, count);
    let after_name = !zero.starts_with('+') && text.eat_any_case(zero);
    let signed = text.rest.starts_with(['+', '-']);
    match zero {
        "GMT" | "Z" if after_name && (zero == "Z" || !signed) => return Some(0),
        _ if !signed || (zero == "GMT" && !after_name) => return None,
        _ => {}
    }
    let (sign, hours) =
        (text.sign(), text.number(if (letter, count) == ('O', 1) { 1 } else { 2 }, 2)?);
    let colon = zero == "GMT" || count == 5 || (letter != 'Z' && count == 3);
    let mut part = || {
        let mut rest = *text;
        rest.expect(if colon { ":" } else { "" })?;
        rest.number(2, 2).inspect(|_| *text = rest)
    };
    let minutes = part().or((count == 1 && letter != 'Z').then_some(0))?;
    let seconds = if count >= 4 || letter == 'O' { part().unwrap_or(0) } else { 0 };
    offset(sign, hours, minutes, seconds)
}
