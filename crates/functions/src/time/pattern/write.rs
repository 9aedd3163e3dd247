//! Writes a timestamp by a pattern, in English.

use davy_error::Result;

use super::zones::{write_name, write_offset};
use super::{Pattern, PatternPart};
use crate::NamedZone;
use crate::time::calendar::{Civil, WEEKDAYS, day_of_year, weekday};
use crate::time::{HOUR, MINUTE, SECOND};

/// An instant, with its local date and time in a zone.
struct Moment<'a> {
    instant: i64,
    zone: &'a NamedZone,
    local: (i64, i64),
}

impl Pattern {
    pub fn write(&self, instant: i64, zone: &NamedZone) -> Result<String> {
        let moment = Moment { instant, zone, local: zone.zone().split(instant) };
        let mut text = String::new();
        self.write_parts(&self.parts, &moment, &mut text).map(|()| text)
    }

    fn write_parts(&self, parts: &[PatternPart], moment: &Moment, text: &mut String) -> Result<()> {
        let Moment { instant, zone, local } = *moment;
        for part in parts {
            match *part {
                PatternPart::Literal(ref literal) => *text += literal,
                PatternPart::Optional(ref parts) => self.write_parts(parts, moment, text)?,
                PatternPart::Field('V', _) => *text += &zone.id(),
                PatternPart::Field('z', count) => *text += &write_name(zone, instant, count == 4)?,
                PatternPart::Field(letter @ ('O' | 'X' | 'x' | 'Z'), count) => {
                    *text += &write_offset(letter, count, zone.zone().offset(instant.into()))
                }
                PatternPart::Field(letter, count) => *text += &self.field(letter, count, local),
            }
        }
        Ok(())
    }

    fn field(&self, letter: char, count: usize, (date, micros): (i64, i64)) -> String {
        let (civil, hour) = (Civil::from_date(date), micros / HOUR);
        let name = |name: &str| if count == 4 { name } else { &name[..3] }.to_owned();
        let number = match (letter, count) {
            ('y', _) if self.has_era && civil.year < 1 => return year(1 - civil.year, count),
            ('y', _) => return year(civil.year, count),
            ('G', 4) => {
                return ["Before Christ", "Anno Domini"][usize::from(civil.year > 0)].into();
            }
            ('G', _) => return ["BC", "AD"][usize::from(civil.year > 0)].into(),
            ('M' | 'L', 3..) => return name(civil.month_name()),
            ('E', _) => return name(WEEKDAYS[weekday(date) as usize]),
            ('Q' | 'q', 3) => return format!("Q{}", civil.quarter()),
            ('Q' | 'q', 4) => {
                return format!(
                    "{} quarter",
                    ["1st", "2nd", "3rd", "4th"][civil.quarter() as usize - 1]
                );
            }
            ('a', _) => return ["AM", "PM"][usize::from(hour >= 12)].into(),
            ('S', _) => return format!("{:06}000", micros % SECOND)[..count].into(),
            ('Q' | 'q', _) => civil.quarter(),
            ('M' | 'L', _) => civil.month,
            ('D', _) => day_of_year(date),
            ('d', _) => civil.day,
            ('F', _) => (civil.day - 1) % 7 + 1,
            ('H', _) => hour,
            ('K', _) => hour % 12,
            ('k', _) => (hour + 23) % 24 + 1,
            ('h', _) => (hour + 11) % 12 + 1,
            ('m', _) => micros / MINUTE % 60,
            _ => micros / SECOND % 60,
        };
        format!("{number:0count$}")
    }
}

fn year(year: i64, count: usize) -> String {
    let digits = format!("{:0count$}", year.abs());
    match count {
        2 => format!("{:02}", year.abs() % 100),
        _ if year < 0 => format!("-{digits}"),
        4.. if digits.len() > count => format!("+{digits}"),
        _ => digits,
    }
}
